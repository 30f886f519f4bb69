"""Cross-validation. `evaluate` and `tune` both split and train here, so their metrics agree."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rsa_spark.accuracy import residue_terms
from rsa_spark.errors import UserError
from rsa_spark.evaluation.assessment import PARTS_WITH_IMPORTANCE, assess
from rsa_spark.features import Batch
from rsa_spark.model.recipe import Recipe
from rsa_spark.model.stage import run_stages
from rsa_spark.scales import Scale
from rsa_spark.training.folds import groups, split
from rsa_spark.training.grid import Point
from rsa_spark.training.runner import Runner
from rsa_spark.training.trainer import Trainer
from rsa_spark.training.training_set import TrainingProtein, TrainingSet


@dataclass(frozen=True)
class Split:
    """The proteins to train on and the proteins to test on, in one fold."""

    training: TrainingSet
    test: TrainingSet


def outer_folds(training_set: TrainingSet, count: int) -> list[Split]:
    """Return `count` folds, which depend only on the proteins, so all recipes get the same."""
    folds = split(training_set.proteins, count, seed=-1)
    return [
        Split(
            training_set.only(e for other in folds if other is not fold for e in other),
            training_set.only(fold),
        )
        for fold in folds
    ]


def single_split(training_set: TrainingSet, proteins: int) -> Split:
    """Return a split that trains on whole families, with at least this many proteins in all."""
    fitted: list[TrainingProtein] = []
    tested: list[TrainingProtein] = []
    for group in groups(training_set.proteins, seed=-1):
        (fitted if len(fitted) < proteins else tested).extend(group)
    if not tested:
        raise UserError(
            f"--fit-on {proteins} leaves none of the {len(fitted)} proteins to test on. Lower it."
        )
    return Split(training_set.only(fitted), training_set.only(tested))


def describe_folds(training_set: TrainingSet, count: int) -> dict[str, int]:
    """Return the numbers of folds, of unrelated groups, and of proteins that have a family."""
    return {
        "count": count,
        "groups": len(groups(training_set.proteins)),
        "proteins_with_family": sum(
            protein.family is not None for protein in training_set.proteins
        ),
    }


def assess_fold(recipe: Recipe, own_scale: Scale, fold: Split, report_scale: Scale) -> bytes:
    """Train on a fold, and return the assessment of its test proteins as Parquet bytes.

    `own_scale` is the scale that the model is trained on, and `report_scale` that of the result.
    """
    model = Trainer(recipe, own_scale, fold.training, Runner()).model()
    encoder = fold.test.embeddings
    frames = [
        assess(model, proteins, report_scale, encoder, number < PARTS_WITH_IMPORTANCE, known)
        for number, (proteins, known) in enumerate(fold.test.batches(recipe.blocks))
    ]
    return bytes(pd.concat(frames, ignore_index=True).to_parquet())


def try_points(points: Sequence[Point], scale: Scale, fold: Split) -> bytes:
    """Test grid points on one fold, and return their (points, 8) metric sums as .npy bytes.

    The points differ only in their number of trees. Only the last, which has the most, is fitted:
    the others use its first trees.
    """
    recipe = points[-1].recipe
    *earlier, last = Trainer(recipe, scale, fold.training, Runner()).predictors()
    learners = [point.recipe.stages[-1].learner for point in points]
    variants = [replace(last, stage=last.stage.model_copy(update={"learner": x})) for x in learners]
    totals = []
    for proteins, known in fold.test.batches(recipe.blocks):
        observed = np.concatenate([scale.rsa(protein.asa, protein.codes) for protein in proteins])
        batch, labelled = Batch(proteins, fold.test.embeddings, known), np.isfinite(observed)
        outputs = run_stages(earlier, batch)
        predicted = (variant.predict(batch, outputs)["rsa"][:, 0] for variant in variants)
        totals.append(
            [residue_terms(observed[labelled], rsa[labelled]).sum(axis=0) for rsa in predicted]
        )
    stream = io.BytesIO()
    np.save(stream, np.sum(totals, axis=0))
    return stream.getvalue()
