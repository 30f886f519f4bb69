"""train: labelled proteins and a recipe -> a model."""

import logging
from dataclasses import replace

from rsa_spark.accuracy import describe
from rsa_spark.formats.scale_table import load_scale
from rsa_spark.jobs.job import commit, prepare_job
from rsa_spark.jobs.learning import locked_training_set
from rsa_spark.jobs.request import Request
from rsa_spark.jobs.validation_set import ValidationSet
from rsa_spark.learners.network import require_torch
from rsa_spark.model.recipe import load_recipe
from rsa_spark.model.saving import model_files
from rsa_spark.spark.distributed_xgboost import xgboost_workers
from rsa_spark.spark.java import FULL_JAVA
from rsa_spark.spark.runner import SparkRunner
from rsa_spark.spark.training_set import NO_FAMILIES
from rsa_spark.storage.manifest import MODEL
from rsa_spark.training.splits import joined
from rsa_spark.training.trainer import Trainer, check_beats_constant, sampling_notes

log = logging.getLogger(__name__)


def train(
    request: Request, recipe_name: str, workers: int | None = None, validation: str | None = None
) -> str:
    """Train a model and return a summary. `validation` is a FASTA file of proteins to hold out."""
    recipe = load_recipe(recipe_name)
    if recipe.has_network:
        require_torch()
    scale = load_scale(recipe.scale)
    held_out = ValidationSet.read(validation) if validation else None
    if held_out and held_out.is_missing_from(request):
        request = replace(request, inputs=[*request.inputs, held_out.fasta])
    settings = {**recipe.identity(scale), "validation": held_out and held_out.identity}
    if workers:  # each sees other rows, so their number changes the trees a little
        settings["workers"] = workers
    job = prepare_job(
        "train",
        request,
        MODEL,
        settings,
        encoders=recipe.encoders,
        read_files=[recipe_name, validation],
    )
    has_trees = any(stage.learner.kind == "trees" for stage in recipe.all_stages)

    with job.session(FULL_JAVA) as (reader, encoder):
        workers = xgboost_workers(reader.spark, workers) if has_trees else None
        with locked_training_set(reader, job, encoder, [recipe]) as (training_set, stats):
            runner = SparkRunner(reader.spark, job.output, workers)
            marked = held_out.marked_in(training_set) if held_out else training_set
            trainer = Trainer(recipe, scale, marked, runner)
            notes = _log_limits(trainer)
            model = trainer.model()
            check_beats_constant(model)
            record = {"scale": scale.name, "workers": workers, "sampling": notes}
            summary = commit(job, stats, files=model_files(model), record=record)
    accuracy = describe(model.summary["held_out"][recipe.stages[-1].name])
    caution = "" if any(p.family for p in training_set.proteins) else f"\n{NO_FAMILIES}"
    return f"{summary}\nOn the chains held out of the fit: {accuracy}.{caution}"


def _log_limits(trainer: Trainer) -> list[str]:
    """Say what the model will not learn, or not from everything. Return the notes on sampling."""
    if dropped := trainer.dropped_outputs:
        log.info("Too few labels, so the model will not predict: %s.", ", ".join(dropped))
    residues = sum(protein.measured for protein in joined(trainer.splits.training))
    notes = sampling_notes(trainer.recipe, residues)
    for note in notes:
        log.info(note)
    return notes
