"""The start of every job that learns from a recipe: train, tune and evaluate --recipe."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rsa_spark.encoder.encoder import Encoder
from rsa_spark.encoder.store import EmbeddingStore
from rsa_spark.jobs.job import Job
from rsa_spark.model.recipe import Recipe
from rsa_spark.spark.checking import InputStats, validate
from rsa_spark.spark.encoders import send_encoder
from rsa_spark.spark.parts import lock_and_plan
from rsa_spark.spark.reading import InputReader
from rsa_spark.spark.training_set import build_training_set, read_for_recipes, shard_count
from rsa_spark.storage import locate
from rsa_spark.training.training_set import TrainingSet


@contextmanager
def locked_training_set(
    reader: InputReader, job: Job, encoder: Encoder, recipes: Sequence[Recipe]
) -> Iterator[tuple[TrainingSet, InputStats]]:
    """Read and check the labelled proteins, lock the output, and store and embed them."""
    proteins, requirements = read_for_recipes(reader, recipes)
    stats = validate(proteins, reader, job.request.max_rejects)
    with lock_and_plan(job.output, stats, shard_count(stats)) as plan:
        named = job.request.embeddings
        folder = locate(named) if named else job.output.work / "embeddings"
        store = EmbeddingStore(folder, send_encoder(reader.spark, encoder))
        yield build_training_set(proteins, plan, requirements, job.inputs, job.output, store), stats
