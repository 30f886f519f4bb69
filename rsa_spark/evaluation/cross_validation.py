"""One fold's work. `evaluate` and `tune` split and train alike, so their figures agree."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rsa_spark.accuracy import terms
from rsa_spark.errors import UserError
from rsa_spark.evaluation.assessment import assess
from rsa_spark.model.corpus import Corpus, Entry
from rsa_spark.model.folds import groups, split
from rsa_spark.model.grid import Point
from rsa_spark.model.recipe import Recipe
from rsa_spark.model.stage import run_stages
from rsa_spark.model.training import Runner, Training
from rsa_spark.scales import Scale


@dataclass(frozen=True)
class Split:
    training: Corpus
    test: Corpus


def outer_folds(corpus: Corpus, count: int) -> list[Split]:
    """They follow from the proteins alone, so that every recipe meets the same folds."""
    folds = split(corpus.entries, count, seed=-1)
    return [
        Split(
            corpus.only(e for other in folds if other is not fold for e in other), corpus.only(fold)
        )
        for fold in folds
    ]


def single_split(corpus: Corpus, proteins: int) -> Split:
    """Whole families to fit on, until they have that many proteins, and the rest to test on."""
    fitted: list[Entry] = []
    tested: list[Entry] = []
    for group in groups(corpus.entries, seed=-1):
        (fitted if len(fitted) < proteins else tested).extend(group)
    if not tested:
        raise UserError(
            f"--fit-on {proteins} leaves none of the {len(fitted)} proteins to test on. Lower it."
        )
    return Split(corpus.only(fitted), corpus.only(tested))


def describe_folds(corpus: Corpus, count: int) -> dict[str, int]:
    return {
        "count": count,
        "groups": len(groups(corpus.entries)),
        "proteins_with_family": sum(entry.family is not None for entry in corpus.entries),
    }


def assess_fold(recipe: Recipe, own_scale: Scale, fold: Split, report_scale: Scale) -> bytes:
    model = Training(recipe, own_scale, fold.training, Runner()).model()
    frames = [assess(model, batch, report_scale) for batch in fold.test.batches(recipe.blocks)]
    return bytes(pd.concat(frames, ignore_index=True).to_parquet())


def try_points(points: Sequence[Point], scale: Scale, fold: Split) -> bytes:
    """Each point's sums for `accuracy`. The last is fitted, and the rest read off its trees."""
    recipe = points[-1].recipe
    *earlier, last = Training(recipe, scale, fold.training, Runner()).predictors()
    variants = [replace(last, stage=point.recipe.stages[-1]) for point in points]
    totals = []
    for batch in fold.test.batches(recipe.blocks):
        observed = np.concatenate([scale.rsa(protein.asa, protein.codes) for protein in batch])
        outputs, seen = run_stages(earlier, batch), np.isfinite(observed)
        predicted = (np.concatenate(variant.predict(batch, outputs)) for variant in variants)
        totals.append([terms(observed[seen], rsa[seen]).sum(axis=0) for rsa in predicted])
    stream = io.BytesIO()
    np.save(stream, np.sum(totals, axis=0))
    return stream.getvalue()
