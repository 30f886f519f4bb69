"""The start of every job that learns from a recipe: train, tune and evaluate --recipe."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from rsa_spark.encoder.encoder import Encoder
from rsa_spark.encoder.store import EmbeddingStore
from rsa_spark.errors import UserError
from rsa_spark.jobs.job import Job
from rsa_spark.jobs.request import Request
from rsa_spark.model.model import Model
from rsa_spark.model.recipe import Recipe
from rsa_spark.model.saving import load_model
from rsa_spark.protein import PREDICTION
from rsa_spark.spark.checking import InputStats, validate
from rsa_spark.spark.encoders import send_encoder
from rsa_spark.spark.parts import lock_and_plan
from rsa_spark.spark.reading import InputReader
from rsa_spark.spark.templates import with_templates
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
    proteins = with_templates(proteins, job.templates, hide_own=True)
    with lock_and_plan(job.output, stats, shard_count(stats)) as plan:
        named = job.request.embeddings
        folder = locate(named) if named else job.output.work / "embeddings"
        store = EmbeddingStore(folder, send_encoder(reader.spark, encoder))
        tabled = None if job.templates else job.inputs  # a feature table has no new templates
        yield build_training_set(proteins, plan, requirements, tabled, job.output, store), stats


def load_base(name: str | None, recipe: Recipe, request: Request) -> Model | None:
    """Return the trained model that `--base` names, for a recipe that reads its predictions."""
    if bool(name) != (PREDICTION in recipe.tracks) or (name and not request.templates):
        raise UserError(
            "A template stage needs all three of --base MODEL, --templates, and a recipe that has "
            "the block `prediction`, such as --recipe templates."
        )
    return replace(load_model(name), template_stage=None) if name else None
