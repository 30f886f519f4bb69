"""evaluate: labelled proteins, and a model or a recipe -> metrics and a report."""

import logging
from collections.abc import Iterable, Sequence
from functools import partial

import pandas as pd

from rsa_spark.encoder.encoder import Embedder
from rsa_spark.encoder.store import EmbeddingStore
from rsa_spark.errors import UserError
from rsa_spark.evaluation.assessment import PARTS_WITH_IMPORTANCE, assess, join_assessments
from rsa_spark.evaluation.cross_validation import assess_fold, describe_folds, outer_folds
from rsa_spark.evaluation.report import report_files
from rsa_spark.formats.scale_table import load_scale
from rsa_spark.jobs.job import Job, commit, prepare_job
from rsa_spark.jobs.learning import locked_training_set
from rsa_spark.jobs.request import Request
from rsa_spark.learners.network import require_torch
from rsa_spark.model.model import Model, template_settings
from rsa_spark.model.recipe import load_recipe
from rsa_spark.model.requirements import EvaluationRequirements
from rsa_spark.model.saving import load_model
from rsa_spark.scales import Scale
from rsa_spark.spark.checking import InputStats, checked_proteins, validate
from rsa_spark.spark.encoders import send_encoder
from rsa_spark.spark.parts import Part, lock_and_plan, run_parts
from rsa_spark.spark.sharing import Shared, share
from rsa_spark.spark.tasks import run_resumable_tasks
from rsa_spark.spark.templates import with_templates
from rsa_spark.spark.training_set import shard_count
from rsa_spark.storage import locate
from rsa_spark.storage.manifest import REPORT, Json
from rsa_spark.training.trainer import sampling_notes

log = logging.getLogger(__name__)


def evaluate_models(request: Request, names: Sequence[str], scale_name: str | None = None) -> str:
    """Test models on the proteins that all of them can score, and compare each with the first."""
    models = [load_model(name) for name in names]
    if len({model.name for model in models}) < len(models):
        raise UserError("Two of the models have the same name. Rename one's folder.")
    scale = load_scale(scale_name) if scale_name else models[0].scale
    about = [
        {"model": m.name, "model_fingerprint": m.fingerprint, "scale": scale.name} for m in models
    ]
    settings = {
        **about[0],
        "maxima": scale.maxima,
        **({"compared": about[1:]} if names[1:] else {}),
        **(template_settings(models) if request.templates else {}),
    }
    requirements = EvaluationRequirements([model.required_inputs for model in models])
    specs = [spec for model in models for spec in model.recipe.encoders]
    job = prepare_job(
        "evaluate",
        request,
        REPORT,
        settings,
        encoders=specs,
        read_folders=names,
        read_files=[scale_name],
    )

    with job.session() as (reader, encoder):
        proteins = checked_proteins(reader, requirements)
        stats = validate(proteins, reader, request.max_rejects)
        proteins = with_templates(proteins, job.templates, hide_own=True)
        with lock_and_plan(job.output, stats, shard_count(stats)) as plan:
            sampled = plan.names[:PARTS_WITH_IMPORTANCE]
            encoder, kept = send_encoder(reader.spark, encoder), request.embeddings
            embedder = EmbeddingStore(locate(kept), encoder) if kept else encoder
            task = partial(_assess_part, share(reader.spark, models), scale, embedder, sampled)
            results = run_parts(proteins, plan, job.output, task)
            return _commit_report(job, stats, (result.read() for result in results), about)


def evaluate_recipe(
    request: Request, recipe_name: str, folds: int, scale_name: str | None = None
) -> str:
    """Cross-validate a recipe, with one task for each fold. Return a summary."""
    recipe = load_recipe(recipe_name)
    if recipe.has_network:
        require_torch()
    label_scale = load_scale(recipe.scale)
    scale = load_scale(scale_name) if scale_name else label_scale
    settings = {**recipe.identity(label_scale), "folds": folds, "report_scale": scale.model_dump()}
    job = prepare_job(
        "evaluate",
        request,
        REPORT,
        settings,
        encoders=recipe.encoders,
        read_files=[recipe_name, scale_name],
    )

    with (
        job.session() as (reader, encoder),
        locked_training_set(reader, job, encoder, [recipe]) as (labelled, stats),
    ):
        splits = outer_folds(labelled, folds)
        largest = max(sum(p.measured for p in split.training.proteins) for split in splits)
        notes = sampling_notes(recipe, round(largest * (1 - recipe.held_out)))
        for note in notes:
            log.info(note)
        tasks = {
            f"fold-{number}": partial(assess_fold, recipe, label_scale, split, scale)
            for number, split in enumerate(splits)
        }
        assessments = run_resumable_tasks(reader.spark, job.output, "folds", tasks)
        about = {"recipe": locate(recipe_name).name, "scale": scale.name, "sampling": notes}
        return _commit_report(
            job, stats, assessments, [about | {"folds": describe_folds(labelled, folds)}]
        )


def _assess_part(
    models: Shared[list[Model]],
    scale: Scale,
    encoder: Embedder,
    parts_with_importance: Sequence[str],
    part: Part,
) -> bytes:
    """Return each model's predictions beside the labels, as Parquet."""
    assessed, proteins = [], part.proteins
    for model in models.value:
        rows = assess(
            model, proteins, scale, encoder, with_importance=part.name in parts_with_importance
        )
        assessed.append(rows.assign(model=model.name))
    return bytes(pd.concat(assessed).to_parquet())


def _commit_report(
    job: Job, stats: InputStats, assessments: Iterable[bytes], about: list[Json]
) -> str:
    files, headline = report_files(join_assessments(assessments), about, len(stats.rejects))
    return f"{commit(job, stats, files=files, record={'scale': about[0]['scale']})}\n{headline}"
