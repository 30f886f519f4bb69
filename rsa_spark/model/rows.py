"""A stage's training rows, built from the corpus as they are needed."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from rsa_spark.features import block_columns
from rsa_spark.model.corpus import Corpus, Entry
from rsa_spark.model.recipe import Stage
from rsa_spark.model.stage import Fit, FittedStage, Outputs, design_matrix, select
from rsa_spark.protein import Array, Key, Protein, draw


@dataclass(frozen=True)
class StageRows:
    stage: Stage
    corpus: Corpus
    targets: Mapping[Key, Array]  # NaN where a residue has no label
    earlier: Mapping[Key, Outputs]
    columns: tuple[int, ...] | None = None

    def only(self, entries: Iterable[Entry]) -> "StageRows":
        corpus = self.corpus.only(entries)
        keys = [entry.key for entry in corpus.entries]
        targets, earlier = {k: self.targets[k] for k in keys}, {k: self.earlier[k] for k in keys}
        return replace(self, corpus=corpus, targets=targets, earlier=earlier)

    def chunks(self, shuffle: np.random.Generator | None = None) -> Iterator[tuple[Array, Array]]:
        for proteins in self.corpus.batches(self.stage.features, shuffle):
            targets = np.concatenate([self.targets[protein.key] for protein in proteins])
            labelled = np.isfinite(targets)
            matrix = design_matrix([self._labelled_rows(protein) for protein in proteins])
            lengths = [len(protein) for protein in proteins]
            matrix[:, -1] = np.repeat([p.in_complex for p in proteins], lengths)[labelled]
            yield select(matrix, self.columns), targets[labelled]

    def labels(self) -> Array:
        targets = np.concatenate([self.targets[entry.key] for entry in self.corpus.entries])
        return np.asarray(targets[np.isfinite(targets)])

    def sample(self, most: int, seed: int) -> "StageRows":
        entries = sorted(self.corpus.entries, key=lambda entry: draw(seed, entry.sequence_hash))
        fitting = (np.cumsum([entry.labelled for entry in entries]) <= most).sum()
        return self.only(entries[: max(fitting, 1)])

    def predict(self, fits: tuple[Fit, ...]) -> dict[Key, Array]:
        fitted = FittedStage(self.stage, fits)
        predicted: dict[Key, Array] = {}
        for proteins in self.corpus.batches(self.stage.features):
            keys = [protein.key for protein in proteins]
            outputs = fitted.predict(proteins, [self.earlier[key] for key in keys])
            predicted.update(zip(keys, outputs, strict=True))
        return predicted

    def _labelled_rows(self, protein: Protein) -> list[Array]:
        blocks = block_columns(self.stage.features, protein, self.earlier[protein.key])
        labelled = np.isfinite(self.targets[protein.key])
        return blocks if labelled.all() else [block[labelled] for block in blocks]
