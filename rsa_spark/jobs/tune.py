"""tune: labelled proteins, a recipe and a grid -> each point's accuracy, and the best recipe."""

import io
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial

import numpy as np
import tomli_w

from rsa_spark.accuracy import describe, from_sums
from rsa_spark.datasets.text import tsv
from rsa_spark.evaluation.cross_validation import (
    describe_folds,
    outer_folds,
    single_split,
    try_points,
)
from rsa_spark.evaluation.heat_map import heat_map
from rsa_spark.formats.scale_table import load_scale
from rsa_spark.iteration import batched
from rsa_spark.jobs.job import commit, prepare_job
from rsa_spark.jobs.learning import load_base, locked_training_set
from rsa_spark.jobs.request import Request
from rsa_spark.learners.network import require_torch
from rsa_spark.model.recipe import load_recipe
from rsa_spark.spark.tasks import run_resumable_tasks
from rsa_spark.spark.templates import for_template_stage
from rsa_spark.storage.manifest import REPORT, Json
from rsa_spark.training.grid import Point, grid_points, parse_axis, shared_fits


@dataclass(frozen=True)
class TuneOptions:
    """The options of `rsa-spark tune` that other jobs do not have."""

    grid: Sequence[str]
    folds: int
    fit_on: int | None
    metric: str


def tune(request: Request, recipe_name: str, options: TuneOptions, base_name: str | None) -> str:
    """Cross-validate every point of a grid, across the executors. Return a summary.

    With `base_name`, the recipe is a template stage for that trained model.
    """
    recipe, fit_on = load_recipe(recipe_name), options.fit_on
    base = load_base(base_name, recipe, request)
    axes = dict(map(parse_axis, options.grid)) or recipe.grid
    groups = shared_fits(grid_points(recipe, axes))
    recipes = [group[-1].recipe for group in groups]
    if any(point.has_network for point in recipes):
        require_torch()
    scales = [load_scale(point.scale) for point in recipes]
    settings = {**recipe.identity(scales[0]), **asdict(options), "grid": list(axes.items())}
    if base:
        recipes, settings = [base.recipe], settings | {"base": base.fingerprint}
    specs = [spec for point in recipes for spec in point.encoders]
    job = prepare_job(
        "tune",
        request,
        REPORT,
        settings,
        encoders=specs,
        read_folders=[base_name],
        read_files=[recipe_name],
    )

    with (
        job.session() as (reader, encoder),
        locked_training_set(reader, job, encoder, recipes) as (labelled, stats),
    ):
        if base:
            folder = job.output.work / "covered"
            labelled = for_template_stage(reader.spark, labelled, base, recipe, folder)
        splits = (
            [single_split(labelled, fit_on)] if fit_on else outer_folds(labelled, options.folds)
        )
        tasks = {
            f"points-{index}-fold-{number}": partial(try_points, group, scales[index], split)
            for index, group in enumerate(groups)
            for number, split in enumerate(splits)
        }
        results = _by_point(groups, run_resumable_tasks(reader.spark, job.output, "fits", tasks))
        best, best_metrics = min(results, key=lambda result: _loss(result[1], options.metric))
        rows = [{**point.values, **metrics} for point, metrics in results]
        record = {
            "best": {**best.values, **best_metrics},
            "fits": len(tasks),
            "folds": describe_folds(labelled, len(splits)),
        }
        summary = commit(job, stats, files=_files(rows, best, options.metric), record=record)
    values = ", ".join(f"{key} = {value}" for key, value in best.values.items())
    return f"{summary}\nBest, in best.toml: {values}. {describe(best_metrics)}."


def _by_point(groups: Sequence[Sequence[Point]], fits: list[bytes]) -> list[tuple[Point, Json]]:
    """Pool each point's folds. `fits` has each group's sums, fold after fold."""
    folds = batched((np.load(io.BytesIO(data)) for data in fits), len(fits) // len(groups))
    return [
        (point, from_sums(sums))
        for group, of_group in zip(groups, folds, strict=True)
        for point, sums in zip(group, np.sum(of_group, axis=0), strict=True)
    ]


def _loss(metrics: Json, metric: str) -> float:
    return float(-(metrics["pcc"] or 0) if metric == "pcc" else metrics[metric])


def _files(results: list[Json], best: Point, metric: str) -> dict[str, bytes]:
    chosen = best.recipe.model_dump(mode="json", exclude_unset=True, exclude_none=True)
    return {
        "results.tsv": tsv([list(results[0]), *(list(row.values()) for row in results)]),
        "heatmap.png": heat_map(results, list(best.values), metric),
        "best.toml": tomli_w.dumps(chosen).encode(),
    }
