"""Trains any recipe. Where the work runs is up to a Runner."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from rsa_spark.accuracy import accuracy
from rsa_spark.errors import FitError
from rsa_spark.learners.svr import Svr
from rsa_spark.model.calibration import Calibration
from rsa_spark.model.corpus import Corpus, Entry
from rsa_spark.model.folds import hold_out, split
from rsa_spark.model.model import HASH_DIGITS, Model, error_estimate
from rsa_spark.model.recipe import Recipe, Stage
from rsa_spark.model.rows import StageRows
from rsa_spark.model.stage import Fit, FittedStage
from rsa_spark.protein import Array, Key, draw
from rsa_spark.scales import Scale

T = TypeVar("T")

# So that a model learns to do without optional tracks, some training proteins lose them.
_ALL_HIDDEN, _EACH_HIDDEN = 0.25, 0.1
_SHARDS_A_TASK = 8


class Runner:
    """Does the work here and now, as one fold of a cross-validation does."""

    def run(self, tasks: Sequence[Callable[[], T]]) -> list[T]:
        return [task() for task in tasks]

    def fit(self, row_sets: Sequence[StageRows], seed: int) -> list[bytes]:
        fit = row_sets[0].stage.learner.fit
        return self.run([partial(fit, rows, seed + index) for index, rows in enumerate(row_sets)])


class Training:
    """The splits, and each protein's labels and outputs so far: a few numbers for each residue."""

    def __init__(self, recipe: Recipe, scale: Scale, corpus: Corpus, runner: Runner) -> None:
        self.recipe, self.scale, self.runner = recipe, scale, runner
        self.corpus = corpus.only(_handicapped(entry, recipe) for entry in corpus.entries)
        self.fitted_on, self.held = hold_out(self.corpus.entries, recipe.held_out, recipe.seed)
        self.folds = split(self.fitted_on, recipe.folds, recipe.seed + 2)
        self.outputs: dict[Key, dict[str, Array]] = {entry.key: {} for entry in corpus.entries}

    def predictors(self) -> list[FittedStage]:
        """The stages alone, exactly as `model` fits them, at a fraction of its cost."""
        labels, stages = self._labels(), self.recipe.stages
        return [self._fit(stage, labels, is_read=stage is not stages[-1]) for stage in stages]

    def model(self) -> Model:
        labels, last = self._labels(), self.recipe.stages[-1].name
        stages = [self._fit(stage, labels, is_read=True) for stage in self.recipe.stages]
        if self.recipe.error_stage:
            errors = {key: np.abs(rsa - self.outputs[key][last]) for key, rsa in labels.items()}
            stages.append(self._fit(self.recipe.error_stage, errors, is_read=False))
        observed, outputs = self._isolated(self.held, labels)
        return Model(
            self.recipe,
            self.scale,
            dict(self.corpus.sources),
            tuple(stages),
            Calibration.fit(outputs[last], error_estimate(outputs), observed),
            self._summary(labels),
            frozenset(entry.sequence_hash[:HASH_DIGITS] for entry in self.corpus.entries),
        )

    def _labels(self) -> dict[Key, Array]:
        return self.runner.run([partial(_read_labels, self.corpus, self.scale)])[0]

    def _fit(self, stage: Stage, targets: dict[Key, Array], is_read: bool) -> FittedStage:
        """Also records its outputs: on held-out chains, and if `is_read`, out of fold."""
        rows = StageRows(stage, self.corpus, targets, self.outputs)
        averaged = stage.learner.averages_folds
        by_fold = len(self.folds) > 1 and (is_read or averaged)
        sets = [self._all_but(fold) for fold in self.folds] if by_fold else []
        if not (by_fold and averaged):
            sets.append(self.fitted_on)
        # The fit on everything keeps its seed, whether or not the folds' fits come before it.
        skipped = len(self.folds) if len(self.folds) > 1 and not by_fold else 0
        row_sets = [rows.only(_wanted(stage, entries)) for entries in sets]
        fits = self._fits(row_sets, self.recipe.seed + skipped)
        final = tuple(fits if averaged else fits[-1:])
        wanted = [(self.held, final)]
        if is_read:  # with a single fold, its fit is the final one
            wanted += [(fold, (fit,)) for fold, fit in zip(self.folds, fits, strict=False)]
        tasks = [
            partial(rows.only(share).predict, own)
            for entries, own in wanted
            for share in _shares(entries)
        ]
        for predicted in self.runner.run(tasks):
            for key, values in predicted.items():
                self.outputs[key][stage.name] = values
        return FittedStage(stage, final)

    def _fits(self, row_sets: list[StageRows], seed: int) -> list[Fit]:
        stage = row_sets[0].stage
        if stage.selection.kind != "all":
            among = len(stage.column_names)
            chosen = self.runner.run([partial(stage.selection.choose, r, among) for r in row_sets])
            row_sets = [replace(r, columns=c) for r, c in zip(row_sets, chosen, strict=True)]
        fits = self.runner.fit(row_sets, seed)
        return [Fit(data, rows.columns) for data, rows in zip(fits, row_sets, strict=True)]

    def _all_but(self, left_out: list[Entry]) -> list[Entry]:
        return [entry for fold in self.folds if fold is not left_out for entry in fold]

    def _isolated(
        self, entries: list[Entry], labels: dict[Key, Array]
    ) -> tuple[Array, dict[str, Array]]:
        keys = [entry.key for entry in entries if not entry.in_complex]
        observed = np.concatenate([labels[key] for key in keys])
        seen = np.isfinite(observed)
        shared = set.intersection(*(set(self.outputs[key]) for key in keys))
        outputs = {name: np.concatenate([self.outputs[k][name] for k in keys]) for name in shared}
        return observed[seen], {name: values[seen] for name, values in outputs.items()}

    def _summary(self, labels: dict[Key, Array]) -> dict[str, Any]:
        entries = self.corpus.entries
        summary: dict[str, Any] = {
            "proteins": len(entries),
            "residues": sum(entry.labelled for entry in entries),
            "proteins_in_complex": sum(entry.in_complex for entry in entries),
            "proteins_held_out": len(self.held),
        }
        for name, chosen in {"folds": list(entries), "held_out": self.held}.items():
            observed, outputs = self._isolated(chosen, labels)
            summary[name] = {
                s.name: accuracy(observed, outputs[s.name]) for s in self.recipe.stages
            }
            summary[name]["(constant)"] = {
                "mae": float(np.abs(observed - np.median(observed)).mean()),
                "rmse": float(observed.std()),
            }
        return summary


def check_beats_constant(model: Model) -> None:
    figures = model.summary["folds"]
    own, constant = figures[model.recipe.stages[-1].name], figures["(constant)"]
    if all(own[error] >= constant[error] - 1e-6 for error in constant):
        raise FitError(
            f"The model does no better than a constant on its own training data (MAE "
            f"{own['mae']:.3f} against {constant['mae']:.3f}). Check the labels and the recipe."
        )


def sampling_notes(recipe: Recipe, residues: int) -> list[str]:
    return [
        f"An exact SVR cannot take {residues:,} residues, so the stage {stage.name} is fitted on "
        f"a sample of whole proteins with at most {stage.learner.most_residues:,}."
        for stage in recipe.stages
        if isinstance(stage.learner, Svr) and residues > stage.learner.most_residues
    ]


def _wanted(stage: Stage, entries: list[Entry]) -> list[Entry]:
    wanted = [entry for entry in entries if stage.chains == "all" or not entry.in_complex]
    if not wanted:
        raise FitError(
            f"The stage {stage.name} learns from isolated chains only, and a fold has none. "
            'Give more of them, or set chains = "all" in a copy of the recipe.'
        )
    return wanted


def _shares(entries: list[Entry]) -> list[list[Entry]]:
    """Of whole shards, so that many cores can predict and none reads what another does."""
    shares = defaultdict(list)
    for entry in entries:
        shares[entry.shard // _SHARDS_A_TASK].append(entry)
    return list(shares.values())


def _read_labels(corpus: Corpus, scale: Scale) -> dict[Key, Array]:
    return {p.key: scale.rsa(p.asa, p.codes) for batch in corpus.batches() for p in batch}


def _handicapped(entry: Entry, recipe: Recipe) -> Entry:
    def chance(name: str) -> float:
        return draw(recipe.seed, entry.sequence_hash, name)

    hidden = [n for n in recipe.optional if chance("") < _ALL_HIDDEN or chance(n) < _EACH_HIDDEN]
    return replace(entry, hidden=(*entry.hidden, *hidden), blur=chance("blur") < recipe.blurred)
