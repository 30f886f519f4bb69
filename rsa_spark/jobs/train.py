"""train: labelled proteins and a recipe -> a model."""

import logging
from dataclasses import dataclass, replace

from rsa_spark.accuracy import describe
from rsa_spark.formats.scale_table import load_scale
from rsa_spark.jobs.job import commit, prepare_job
from rsa_spark.jobs.learning import load_base, locked_training_set
from rsa_spark.jobs.request import Request
from rsa_spark.jobs.validation_set import ValidationSet
from rsa_spark.learners.network import require_torch
from rsa_spark.model.model import Model
from rsa_spark.model.recipe import Recipe, load_recipe
from rsa_spark.model.saving import load_model, model_files
from rsa_spark.spark.distributed_xgboost import xgboost_workers
from rsa_spark.spark.java import FULL_JAVA
from rsa_spark.spark.runner import SparkRunner
from rsa_spark.spark.templates import for_template_stage
from rsa_spark.spark.training_set import NO_FAMILIES
from rsa_spark.storage.manifest import MODEL
from rsa_spark.training.fine_tuning import check_can_start_from
from rsa_spark.training.splits import joined
from rsa_spark.training.trainer import Trainer, check_beats_constant, sampling_notes
from rsa_spark.training.training_set import TrainingSet

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainOptions:
    """The options of `rsa-spark train` that other jobs do not have."""

    workers: int | None = None
    validation: str | None = None  # a FASTA file of proteins to hold out
    base: str | None = None  # a trained model, to which the recipe adds a template stage
    start_from: str | None = None  # a trained model, whose networks the recipe trains further


def train(request: Request, recipe_name: str, options: TrainOptions) -> str:
    """Train a model, or only a trained one's template stage. Return a summary."""
    recipe = load_recipe(recipe_name)
    if recipe.has_network:
        require_torch()
    scale, base = load_scale(recipe.scale), load_base(options.base, recipe, request)
    start = load_model(options.start_from) if options.start_from else None
    if start:
        check_can_start_from(start, recipe)
    held_out = ValidationSet.read(options.validation) if options.validation else None
    if held_out and held_out.is_missing_from(request):
        request = replace(request, inputs=[*request.inputs, held_out.fasta])
    settings = {
        **recipe.identity(scale),
        "validation": held_out and held_out.identity,
        # Each worker sees other rows, so their number changes the trees a little.
        **({"workers": options.workers} if options.workers else {}),
        **({"base": base.fingerprint} if base else {}),
        **({"start_from": start.fingerprint} if start else {}),
    }
    first = base.recipe if base else recipe  # which reads the proteins as they are given
    job = prepare_job(
        "train",
        request,
        MODEL,
        settings,
        encoders=first.encoders,
        read_folders=[options.base, options.start_from],
        read_files=[recipe_name, options.validation],
    )
    has_trees = any(stage.learner.kind == "trees" for stage in recipe.all_stages)

    with job.session(FULL_JAVA) as (reader, encoder):
        spark, notes = reader.spark, []
        workers = xgboost_workers(spark, options.workers) if has_trees else None
        with locked_training_set(reader, job, encoder, [first]) as (labelled, stats):
            runner = SparkRunner(spark, job.output, workers)
            if base:
                model = _with_template_stage(base, recipe, labelled, runner)
            else:
                marked = held_out.marked_in(labelled) if held_out else labelled
                trainer = Trainer(recipe, scale, marked, runner, start)
                notes = _log_limits(trainer)
                check_beats_constant(model := trainer.model())
                if job.templates and not model.reads_templates:
                    unseen = labelled.only(trainer.splits.unseen_by(recipe.stages[0]))
                    model = _with_template_stage(model, load_recipe("templates"), unseen, runner)
            record = {"scale": scale.name, "workers": workers, "sampling": notes}
            summary = commit(job, stats, files=model_files(model), record=record)
    caution = [] if any(protein.family for protein in labelled.proteins) else [NO_FAMILIES]
    return "\n".join([summary, *_accuracy_lines(model), *caution])


def _with_template_stage(
    base: Model, recipe: Recipe, labelled: TrainingSet, runner: SparkRunner
) -> Model:
    """Fit the stage on proteins that the model's own stages were not fitted on."""
    spark, output = runner.spark, runner.output
    covered = for_template_stage(spark, labelled, base, recipe, output.work / "covered")
    own_runner = SparkRunner(spark, output, runner.workers, name="templates-")
    stage = Trainer(recipe, load_scale(recipe.scale), covered, own_runner).model()
    return replace(base, template_stage=stage)


def _accuracy_lines(model: Model) -> list[str]:
    named = {"On the chains held out of the fit": model, "With templates": model.template_stage}
    return [
        f"{name}: {describe(each.summary['held_out'][each.recipe.stages[-1].name])}."
        for name, each in named.items()
        if each
    ]


def _log_limits(trainer: Trainer) -> list[str]:
    """Say what the model will not learn, or not from everything. Return the notes on sampling."""
    if dropped := trainer.dropped_outputs:
        log.info("Too few labels, so the model will not predict: %s.", ", ".join(dropped))
    residues = sum(protein.measured for protein in joined(trainer.splits.training))
    notes = sampling_notes(trainer.recipe, residues)
    for note in notes:
        log.info(note)
    return notes
