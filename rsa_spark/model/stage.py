"""A fitted stage, and the matrix that it reads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from rsa_spark.features import block_columns, with_columns
from rsa_spark.learners.learner import Predict
from rsa_spark.model.recipe import Stage, protein_blocks
from rsa_spark.protein import Array, Protein

Outputs = Mapping[str, Array]  # one protein's predictions, by stage
_PIECE = 1024


def design_matrix(proteins: Sequence[Sequence[Array]], order: Literal["C", "F"] = "C") -> Array:
    """Each protein's blocks side by side, one protein under another.

    A last column of zeros says that the chain stands alone. Training sets it to 1 for chains that
    were measured in a complex, so the learner can tell their burial from a chain's own.
    """
    rows = sum(len(blocks[0]) for blocks in proteins)
    matrix = np.empty((rows, sum(block.shape[1] for block in proteins[0]) + 1), np.float32, order)
    matrix[:, -1] = 0
    top = 0
    for blocks in proteins:
        bottom = top + len(blocks[0])
        np.concatenate(blocks, axis=1, out=matrix[top:bottom, :-1])
        top = bottom
    return matrix


def select(matrix: Array, columns: tuple[int, ...] | None) -> Array:
    return matrix if columns is None else matrix.take([*columns, -1], axis=1)


@dataclass(frozen=True)
class Fit:
    data: bytes
    columns: tuple[int, ...] | None = None


@dataclass(frozen=True)
class FittedStage:
    stage: Stage
    fits: tuple[Fit, ...]  # their mean is the stage's output

    def predict(self, proteins: Sequence[Protein], earlier: Sequence[Outputs]) -> list[Array]:
        columns = [
            block_columns(self.stage.features, protein, outputs)
            for protein, outputs in zip(proteins, earlier, strict=True)
        ]
        if self.stage.learner.row_exact:
            ends = np.cumsum([len(protein) for protein in proteins])
            return np.split(self._mean(design_matrix(columns, "F")), ends[:-1])
        return [self._in_pieces(blocks) for blocks in columns]

    def _in_pieces(self, blocks: list[Array]) -> Array:
        starts = range(0, len(blocks[0]), _PIECE)
        pieces = ([block[start : start + _PIECE] for block in blocks] for start in starts)
        return np.concatenate([self._mean(design_matrix([piece])) for piece in pieces])

    def _mean(self, matrix: Array) -> Array:
        total = sum(predict(select(matrix, fit.columns)) for predict, fit in self._loaded)
        return np.clip(total / np.float32(len(self.fits)), 0, 1).astype(np.float32)

    @cached_property
    def _loaded(self) -> list[tuple[Predict, Fit]]:
        return [(self.stage.learner.load(fit.data), fit) for fit in self.fits]

    def __getstate__(self) -> dict[str, Any]:
        return {"stage": self.stage, "fits": self.fits}


def run_stages(stages: Sequence[FittedStage], proteins: Sequence[Protein]) -> list[Outputs]:
    blocks = protein_blocks(fitted.stage for fitted in stages)
    prepared = [with_columns(protein, blocks) for protein in proteins]
    outputs: list[dict[str, Array]] = [{} for _ in proteins]
    for fitted in stages:
        for own, predicted in zip(outputs, fitted.predict(prepared, outputs), strict=True):
            own[fitted.stage.name] = predicted
    return list(outputs)
