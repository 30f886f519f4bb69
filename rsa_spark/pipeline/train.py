"""train: labelled proteins and a recipe -> a model."""

import logging

from rsa_spark.accuracy import describe
from rsa_spark.model.recipe import load_recipe
from rsa_spark.model.saving import model_files
from rsa_spark.model.training import Training, check_beats_constant, sampling_notes
from rsa_spark.pipeline.corpus import labelled_corpus
from rsa_spark.pipeline.job import start_job
from rsa_spark.pipeline.request import Request
from rsa_spark.pipeline.runner import SparkRunner, checked_workers
from rsa_spark.pipeline.session import FULL_JAVA
from rsa_spark.scales import load_scale
from rsa_spark.storage.manifest import MODEL

log = logging.getLogger(__name__)


def train(request: Request, recipe_name: str, workers: int | None = None) -> str:
    recipe = load_recipe(recipe_name)
    scale = load_scale(recipe.scale)
    settings = recipe.identity(scale)
    with start_job("train", request, MODEL, settings, recipe.encoders, java=FULL_JAVA) as job:
        has_trees = any(stage.learner.kind == "trees" for stage in recipe.all_stages)
        runner = SparkRunner(job, checked_workers(job.spark, workers) if has_trees else 1)
        with labelled_corpus(job, [recipe]) as (run, corpus):
            training = Training(recipe, scale, corpus, runner)
            notes = sampling_notes(recipe, sum(entry.labelled for entry in training.fitted_on))
            for note in notes:
                log.info(note)
            model = training.model()
            check_beats_constant(model)
            record = {"scale": scale.name, "workers": runner.workers, "sampling": notes}
            summary = run.publish([], model_files(model), record)
    held_out = describe(model.summary["held_out"][recipe.stages[-1].name])
    return f"{summary}\nOn the chains held out of the fit: {held_out}."
