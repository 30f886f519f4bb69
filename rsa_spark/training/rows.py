"""A stage's training rows, built from the training set as they are needed."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from rsa_spark.features import Batch, Known
from rsa_spark.features.stage import StageOutputs
from rsa_spark.learners.learner import LabelledChain
from rsa_spark.model.recipe import Recipe, Stage
from rsa_spark.model.stage import (
    FittedStage,
    FoldModel,
    Outputs,
    design_matrix,
    join_proteins,
    join_stages,
    select,
)
from rsa_spark.protein import Array, Key, Protein, stable_random
from rsa_spark.scales import Scale
from rsa_spark.targets import Target
from rsa_spark.training.augmentation import with_imputed_labels
from rsa_spark.training.training_set import TrainingProtein, TrainingSet


@dataclass(frozen=True)
class StageRows:
    """The `Rows` that one stage of a recipe learns from."""

    recipe: Recipe
    stage: Stage
    scale: Scale
    training_set: TrainingSet
    earlier: Mapping[Key, StageOutputs]
    columns: tuple[int, ...] | None = None  # the features that were selected
    start: bytes | None = None

    @property
    def targets(self) -> list[Target]:
        return self.stage.targets

    @property
    def residues(self) -> int:
        return sum(protein.length for protein in self.training_set.proteins)

    def only(self, proteins: Iterable[TrainingProtein]) -> "StageRows":
        """Return the rows of these proteins, with no more of the earlier outputs than they need."""
        chosen = self.training_set.only(proteins)
        earlier = {protein.key: self.earlier[protein.key] for protein in chosen.proteins}
        return replace(self, training_set=chosen, earlier=earlier)

    def shards(self) -> list["StageRows"]:
        return [self.only(proteins) for proteins in self.training_set.by_shard()]

    def sample(self, max_rows: int, seed: int) -> "StageRows":
        shuffled = sorted(
            self.training_set.proteins, key=lambda p: stable_random(seed, p.sequence_hash)
        )
        fitting = (np.cumsum([protein.size for protein in shuffled]) <= max_rows).sum()
        return self.only(shuffled[: max(fitting, 1)])

    def chains(self) -> Iterator[LabelledChain]:
        for proteins, known in self.training_set.batches(self.stage.features):
            for protein, blocks in zip(proteins, self._blocks(proteins, known), strict=True):
                yield LabelledChain(blocks, protein.in_complex, self._labels(protein))

    def chunks(self, shuffle: np.random.Generator | None = None) -> Iterator[tuple[Array, Array]]:
        """Yield the features and labels of the labelled residues, one shard at a time."""
        for proteins, known in self.training_set.batches(self.stage.features, shuffle):
            labels = [self._single_target_labels(protein) for protein in proteins]
            labelled = [np.isfinite(values) for values in labels]
            matrix = design_matrix(list(map(_at_rows, self._blocks(proteins, known), labelled)))
            counts = [rows.sum() for rows in labelled]
            matrix[:, -1] = np.repeat([protein.in_complex for protein in proteins], counts)
            if len(matrix):
                yield select(matrix, self.columns), np.concatenate(labels)[np.concatenate(labelled)]

    def labels(self) -> Array:
        proteins = self.training_set.read()
        labels = np.concatenate([self._single_target_labels(protein) for protein in proteins])
        return np.asarray(labels[np.isfinite(labels)])

    def predict(self, fits: tuple[FoldModel, ...]) -> Outputs:
        """Return the stage's outputs, with the training set's proteins end to end."""
        fitted = FittedStage(self.stage, fits)
        predicted = []
        for proteins, known in self.training_set.batches(self.stage.features):
            earlier = join_stages([self.earlier[protein.key] for protein in proteins])
            batch = Batch(proteins, self.training_set.embeddings, known)
            predicted.append(fitted.predict(batch, earlier))
        return join_proteins(predicted)

    def _labels(self, protein: Protein) -> dict[str, Array]:
        """Return what the learner should predict for each target, with NaN for no label."""
        if self.recipe.impute_disorder:
            protein = with_imputed_labels(protein)
        labels: Outputs = {t.name: t.labels(protein, self.scale) for t in self.targets}
        earlier = self.earlier[protein.key]
        if self.stage.corrects:
            labels["rsa"] = labels["rsa"] - earlier[self.stage.corrects]["rsa"]
        if self.stage.outputs == ("rsa_error",):
            predicted = earlier[self.recipe.stages[-1].name]["rsa"]
            labels["rsa_error"] = np.abs(labels["rsa_error"] - predicted)
        return labels

    def _single_target_labels(self, protein: Protein) -> Array:
        (labels,) = self._labels(protein).values()
        return labels[:, 0]

    def _blocks(self, proteins: list[Protein], known: Known) -> Iterator[list[Array]]:
        """Yield each protein's blocks. One at a time, as a shard's embeddings may be large."""
        for number, protein in enumerate(proteins):
            its_own = {key: each[number : number + 1] for key, each in known.items()}
            alone = Batch([protein], self.training_set.embeddings, its_own)
            yield alone.by_protein(self.stage.features, self.earlier[protein.key])[0]


def _at_rows(blocks: list[Array], rows: Array) -> list[Array]:
    return blocks if rows.all() else [block[rows] for block in blocks]
