"""tune: labelled proteins, a recipe and a grid -> each point's accuracy, and the best recipe."""

import io
from collections.abc import Sequence
from functools import partial

import numpy as np
import tomli_w

from rsa_spark.accuracy import describe, from_sums
from rsa_spark.evaluation.cross_validation import describe_folds, outer_folds, try_points
from rsa_spark.evaluation.heat_map import heat_map
from rsa_spark.model.grid import grid_points, parse_axis, shared_fits
from rsa_spark.model.recipe import load_recipe
from rsa_spark.pipeline.corpus import labelled_corpus
from rsa_spark.pipeline.job import start_job
from rsa_spark.pipeline.request import Request
from rsa_spark.pipeline.tasks import run_tasks
from rsa_spark.scales import load_scale
from rsa_spark.storage.manifest import REPORT
from rsa_spark.tables.text import tsv


def tune(request: Request, recipe_name: str, grid: Sequence[str], folds: int, metric: str) -> str:
    recipe = load_recipe(recipe_name)
    axes = dict(map(parse_axis, grid)) or recipe.grid
    groups = shared_fits(grid_points(recipe, axes))
    recipes = [group[-1].recipe for group in groups]
    scales = [load_scale(own.scale) for own in recipes]
    settings = {
        **recipe.identity(scales[0]),
        **{"grid": list(axes.items()), "folds": folds, "metric": metric},
    }
    encoders = [spec for own in recipes for spec in own.encoders]
    with (
        start_job("tune", request, REPORT, settings, encoders) as job,
        labelled_corpus(job, recipes) as (run, corpus),
    ):
        splits = outer_folds(corpus, folds)
        tasks = {
            f"points-{index}-fold-{number}": partial(try_points, group, scales[index], split)
            for index, group in enumerate(groups)
            for number, split in enumerate(splits)
        }
        sums = iter([np.load(io.BytesIO(data)) for data in run_tasks(job, "fits", tasks)])
        totals = np.concatenate([sum(next(sums) for _ in splits) for _ in groups])
        points = [point for group in groups for point in group]
        results = [
            {**p.values, **from_sums(total)} for p, total in zip(points, totals, strict=True)
        ]
        losses = [-(r["pcc"] or 0) if metric == "pcc" else r[metric] for r in results]
        best = int(np.argmin(losses))
        chosen = points[best].recipe.model_dump(mode="json", exclude_unset=True, exclude_none=True)
        files = {
            "results.tsv": tsv([list(results[0]), *(list(row.values()) for row in results)]),
            "heatmap.png": heat_map(results, list(axes), metric),
            "best.toml": tomli_w.dumps(chosen).encode(),
        }
        record = {"best": results[best], "fits": len(tasks), "folds": describe_folds(corpus, folds)}
        summary = run.publish([], files, record)
    values = ", ".join(f"{key} = {value}" for key, value in points[best].values.items())
    return f"{summary}\nBest, in best.toml: {values}. {describe(results[best])}."
