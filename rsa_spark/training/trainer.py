"""Trains any recipe. Where the work runs is up to a Runner."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rsa_spark.accuracy import accuracy
from rsa_spark.errors import FitError
from rsa_spark.learners.svr import Svr
from rsa_spark.model.calibration import Calibration, ExposureCalibration
from rsa_spark.model.model import HASH_DIGITS, Model, calibrated_rsa, rsa_and_error_estimate
from rsa_spark.model.recipe import Recipe, Stage
from rsa_spark.model.stage import FittedStage, FoldModel, Outputs, join_stages, split_by_protein
from rsa_spark.protein import Array, Key, stable_random
from rsa_spark.scales import Scale
from rsa_spark.training.augmentation import with_imputed_labels
from rsa_spark.training.fine_tuning import starting_fits
from rsa_spark.training.folds import Group
from rsa_spark.training.rows import StageRows
from rsa_spark.training.runner import Arrays, FitTask, Runner
from rsa_spark.training.splits import Splits, joined, labelled_for
from rsa_spark.training.training_set import TrainingProtein, TrainingSet

# So that a model learns to do without optional tracks, some training proteins lose them.
_ALL_HIDDEN, _EACH_HIDDEN = 0.25, 0.1
_SHARDS_PER_TASK = 8
_MEMBER_SEED_STEP = 100  # more than there can be folds


class Trainer:
    """Fits stages in order, and holds each protein's outputs so far: a few numbers per residue."""

    def __init__(
        self,
        recipe: Recipe,
        scale: Scale,
        training_set: TrainingSet,
        runner: Runner,
        start: Model | None = None,
    ) -> None:
        """Prepare to fit a recipe.

        Args:
            recipe: The stages to fit.
            scale: Of the labels.
            training_set: The labelled proteins, some of which are held out.
            runner: Where the fits run.
            start: A trained model, whose networks' weights take the place of random ones.
        """
        self.scale, self.runner, self.start = scale, runner, start
        self.seen_before = start.trained_on if start else frozenset()
        seen = {
            p.key
            for p in training_set.proteins
            if p.sequence_hash[:HASH_DIGITS] in self.seen_before
        }
        self.training_set = training_set.only(_augmented(p, recipe) for p in training_set.proteins)
        self.splits = Splits.of(self.training_set.proteins, recipe, seen)
        self.dropped_outputs = self.splits.unlearnable_outputs(recipe)
        self.recipe = (
            recipe.without_outputs(self.dropped_outputs) if self.dropped_outputs else recipe
        )
        self.outputs: dict[Key, dict[str, Outputs]] = {p.key: {} for p in training_set.proteins}

    def predictors(self) -> list[FittedStage]:
        """Fit the stages exactly as `model` does, but cheaply: no error stage, no calibration."""
        stages = self.recipe.stages
        return [self._fit_stage(stage, _is_read(stage, stages)) for stage in stages]

    def model(self) -> Model:
        """Fit every stage and the estimate of the error, and calibrate the result."""
        recipe = self.recipe
        # Stages that are fitted beside the last are all judged out of fold, in the summary.
        judged = [stage for stage in recipe.stages if stage.fit_on == recipe.stages[-1].fit_on]
        stages = [
            self._fit_stage(stage, stage in judged or _is_read(stage, recipe.stages))
            for stage in recipe.all_stages
        ]
        observed, outputs = self._observed_and_outputs(
            self.splits.calibration, recipe.impute_disorder
        )
        calibration = Calibration.fit(*rsa_and_error_estimate(recipe, outputs), observed)
        rsa, _, _, error = calibrated_rsa(recipe, calibration, outputs)
        return Model(
            recipe,
            self.scale,
            dict(self.training_set.sources),
            tuple(stages),
            calibration,
            ExposureCalibration.fit(rsa, error, observed),
            self._summary(),
            self.seen_before | {p.sequence_hash[:HASH_DIGITS] for p in self.training_set.proteins},
        )

    def _fit_stage(self, stage: Stage, out_of_fold: bool) -> FittedStage:
        """Fit a stage, and record its outputs for unseen proteins and, if asked, for its folds."""
        rows = StageRows(self.recipe, stage, self.scale, self.training_set, self.outputs)
        folds = self.splits.folds_for(stage)
        # A fit's index in this list sets its seed, whichever of the others are made.
        all_but_one = [joined(folds[:i] + folds[i + 1 :]) for i in range(len(folds))]
        subsets = dict(enumerate([*all_but_one, joined(folds)] if folds[1:] else folds))
        whole = len(subsets) - 1
        fold_indices = list(range(len(folds)))  # with a single fold, that is the whole
        final_indices = fold_indices if stage.learner.averages_folds else [whole]
        needed = sorted({*final_indices, *(fold_indices if out_of_fold else ())})
        fits = self._fit_subsets(rows, {index: subsets[index] for index in needed})

        final = tuple(fit for index in final_indices for fit in fits[index])
        to_predict = [(self.splits.unseen_by(stage), final)]
        if out_of_fold:
            to_predict += [(fold, fits[index]) for index, fold in enumerate(folds)]
        self._record_outputs(rows, to_predict)
        return FittedStage(stage, final)

    def _fit_subsets(
        self, rows: StageRows, subsets: dict[int, Group]
    ) -> dict[int, tuple[FoldModel, ...]]:
        """Select features and fit the learner on each subset, whose key is added to the seed."""
        stage = rows.stage
        row_sets = [rows.only(labelled_for(stage, self.recipe, s)) for s in subsets.values()]
        if stage.selection.kind != "all":
            results = self.runner.run([partial(_select_features, r) for r in row_sets])
            chosen = [tuple(result["columns"].tolist()) for result in results]
            row_sets = [replace(r, columns=c) for r, c in zip(row_sets, chosen, strict=True)]
        starts = starting_fits(self.start, stage) if self.start else []
        tasks = []
        for index, subset in zip(subsets, row_sets, strict=True):
            for member in range(stage.learner.fits_to_average):
                start = starts[member % len(starts)] if starts else None
                seed = self.recipe.seed + index + member * _MEMBER_SEED_STEP
                tasks.append((index, FitTask(replace(subset, start=start), seed)))
        fits: dict[int, tuple[FoldModel, ...]] = defaultdict(tuple)
        for (index, task), data in zip(tasks, self.runner.fit([t for _, t in tasks]), strict=True):
            fits[index] += (FoldModel(data, task.rows.columns),)
        return fits

    def _record_outputs(
        self, rows: StageRows, wanted: list[tuple[Group, tuple[FoldModel, ...]]]
    ) -> None:
        tasks = [(rows.only(part), fits) for group, fits in wanted for part in _task_groups(group)]
        results = self.runner.run([partial(task_rows.predict, fits) for task_rows, fits in tasks])
        for (task_rows, _), predicted in zip(tasks, results, strict=True):
            proteins = task_rows.training_set.proteins
            for protein, outputs in zip(
                proteins, split_by_protein(predicted, proteins), strict=True
            ):
                self.outputs[protein.key][rows.stage.name] = outputs

    def _observed_and_outputs(
        self, proteins: Group, impute: bool
    ) -> tuple[Array, dict[str, Outputs]]:
        """Return the true RSA of the isolated chains' labelled residues, and the outputs there."""
        isolated = self.training_set.only(p for p in proteins if not p.in_complex)
        observed = self.runner.run([partial(_read_rsa, isolated, self.scale, impute)])[0]["rsa"]
        each = [self.outputs[protein.key] for protein in isolated.proteins]
        shared = set.intersection(*map(set, each))
        outputs = join_stages([{stage: found[stage] for stage in shared} for found in each])
        labelled = np.isfinite(observed)
        return observed[labelled], {
            stage: {name: values[labelled] for name, values in named.items()}
            for stage, named in outputs.items()
        }

    def _summary(self) -> dict[str, Any]:
        """Return counts, and each stage's accuracy on measured labels that it never saw."""
        proteins, held = self.training_set.proteins, self.splits.calibration
        summary: dict[str, Any] = {
            "proteins": len(proteins),
            "residues": sum(protein.measured for protein in proteins),
            "proteins_in_complex": sum(protein.in_complex for protein in proteins),
            "proteins_held_out": len(held),
        }
        in_folds = joined(self.splits.folds_for(self.recipe.stages[-1]))
        for name, chosen in {"folds": [*in_folds, *held], "held_out": held}.items():
            observed, outputs = self._observed_and_outputs(chosen, impute=False)
            summary[name] = {
                stage.name: accuracy(observed, outputs[stage.name]["rsa"][:, 0])
                for stage in self.recipe.stages
                if "rsa" in stage.outputs
            }
            summary[name]["(constant)"] = {
                "mae": float(np.abs(observed - np.median(observed)).mean()),
                "rmse": float(observed.std()),
            }
        return summary


def check_beats_constant(model: Model) -> None:
    """Raise FitError if the model has learned nothing."""
    metrics = model.summary["folds"]
    reached, constant = metrics[model.recipe.stages[-1].name], metrics["(constant)"]
    if all(reached[error] >= constant[error] - 1e-6 for error in constant):
        raise FitError(
            f"The model does no better than a constant on its own training data (MAE "
            f"{reached['mae']:.3f} against {constant['mae']:.3f}). Check the labels and the recipe."
        )


def sampling_notes(recipe: Recipe, residues: int) -> list[str]:
    """Return a note for each stage that can learn from only a sample of so many residues."""
    return [
        f"An exact SVR cannot take {residues:,} residues, so the stage {stage.name} is fitted on "
        f"a sample of whole proteins with at most {stage.learner.most_residues:,}."
        for stage in recipe.stages
        if isinstance(stage.learner, Svr) and residues > stage.learner.most_residues
    ]


def _is_read(stage: Stage, stages: Sequence[Stage]) -> bool:
    """Return whether a stage that is fitted on the same proteins reads this one."""
    readers = (other for other in stages if other.fit_on == stage.fit_on)
    return any(name == stage.name for other in readers for name, _ in other.reads)


def _task_groups(proteins: Group) -> list[Group]:
    """Group by whole shards, so that many cores can predict and none reads what another does."""
    by_task = defaultdict(list)
    for protein in proteins:
        by_task[protein.shard // _SHARDS_PER_TASK].append(protein)
    return list(by_task.values())


def _select_features(rows: StageRows) -> Arrays:
    return {"columns": np.array(rows.stage.selection.choose(rows, len(rows.stage.column_names)))}


def _read_rsa(training_set: TrainingSet, scale: Scale, impute: bool) -> Arrays:
    proteins = training_set.read()
    labelled = map(with_imputed_labels, proteins) if impute else proteins
    return {"rsa": np.concatenate([scale.rsa(protein.asa, protein.codes) for protein in labelled])}


def _augmented(protein: TrainingProtein, recipe: Recipe) -> TrainingProtein:
    def chance(name: str) -> float:
        return stable_random(recipe.seed, protein.sequence_hash, name)

    hidden = [n for n in recipe.optional if chance("") < _ALL_HIDDEN or chance(n) < _EACH_HIDDEN]
    return replace(protein, hidden=(*protein.hidden, *hidden), blur=chance("blur") < recipe.blurred)
