"""A fitted stage, and the matrix that it reads."""

import math
from collections.abc import Sequence, Sized
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from rsa_spark.encoder.on_gpu import GpuEncoder
from rsa_spark.features import Batch, Esm
from rsa_spark.features.stage import StageOutputs
from rsa_spark.learners.learner import PredictOutputs
from rsa_spark.learners.network import Network
from rsa_spark.model.recipe import Stage
from rsa_spark.protein import Array

Outputs = dict[str, Array]  # one stage's (residues, columns) predictions, by target
_PIECE_RESIDUES = 1024  # of a long protein, to predict at a time


def design_matrix(groups: Sequence[Sequence[Array]], order: Literal["C", "F"] = "C") -> Array:
    """Return the (residues, k + 1) float32 matrix of each protein's, or each stack's, blocks.

    The last column is an in-complex flag, and is 0 here. Training sets it to 1 for chains that were
    measured in a complex, so the learner can tell burial by a partner from burial within the chain.
    """
    shapes = [blocks[0].shape[:-1] for blocks in groups]
    width = sum(block.shape[-1] for block in groups[0])
    matrix = np.empty((sum(map(math.prod, shapes)), width + 1), np.float32, order)
    matrix[:, -1] = 0
    top = 0
    for blocks, shape in zip(groups, shapes, strict=True):
        bottom = top + math.prod(shape)
        np.concatenate(blocks, axis=-1, out=matrix[top:bottom, :-1].reshape(*shape, width))
        top = bottom
    return matrix


def select(matrix: Array, columns: tuple[int, ...] | None) -> Array:
    """Return these columns of a design matrix plus its in-complex flag, or with None all of it."""
    return matrix if columns is None else matrix.take([*columns, -1], axis=1)


def join_proteins(each: Sequence[Outputs]) -> Outputs:
    """Concatenate several proteins' arrays, name by name."""
    return {name: np.concatenate([arrays[name] for arrays in each]) for name in each[0]}


def split_by_protein(joined: Outputs, proteins: Sequence[Sized]) -> list[Outputs]:
    """Split concatenated arrays into one dictionary for each protein."""
    ends = np.cumsum([len(protein) for protein in proteins]).tolist()
    return [
        {name: values[start:end] for name, values in joined.items()}
        for start, end in zip([0, *ends], ends, strict=False)
    ]


@dataclass(frozen=True)
class FoldModel:
    """What a learner saved, and the feature columns that were selected for it."""

    data: bytes
    columns: tuple[int, ...] | None = None


@dataclass(frozen=True)
class FittedStage:
    """A trained stage, whose output is the mean of its fold models' predictions."""

    stage: Stage
    fits: tuple[FoldModel, ...]

    def predict(self, batch: Batch, earlier: StageOutputs) -> Outputs:
        """Return the outputs for a batch's residues, given those of the earlier stages."""
        stage = self.stage
        if isinstance(stage.learner, Network) and isinstance(batch.encoder, GpuEncoder):
            outputs = self._on_gpu(stage.learner, batch, batch.encoder, earlier)
        elif stage.learner.row_exact:
            outputs = self._predict(design_matrix(batch.columns(stage.features, earlier), "F"))
        else:
            proteins = batch.by_protein(stage.features, earlier)
            outputs = join_proteins([self._in_pieces(blocks) for blocks in proteins])
        if stage.corrects:
            outputs["rsa"] += earlier[stage.corrects]["rsa"]
        return {t.name: np.clip(outputs[t.name], *t.bounds) for t in stage.targets}

    def _in_pieces(self, blocks: Sequence[Array]) -> Outputs:
        """Predict one protein, with no more than a piece's features in memory."""
        reach, pieces = self.stage.learner.reach, []
        for start in range(0, len(blocks[0]), _PIECE_RESIDUES):
            margin = min(start, reach)
            rows = slice(start - margin, start + _PIECE_RESIDUES + reach)
            outputs = self._predict(design_matrix([[block[rows] for block in blocks]]))
            pieces.append({name: v[margin:][:_PIECE_RESIDUES] for name, v in outputs.items()})
        return join_proteins(pieces)

    def _on_gpu(
        self, network: Network, batch: Batch, encoder: GpuEncoder, earlier: StageOutputs
    ) -> Outputs:
        """Predict the whole batch where its embeddings are computed, so that they never move."""
        from rsa_spark.learners.network_on_gpu import load_on_device  # imports PyTorch

        blocks = []
        for block in self.stage.features:
            if isinstance(block, Esm) and batch.lacks(block):
                parts = block.embedded_segments(batch.sequences, encoder.embed_on_device)
            else:
                parts = batch.by_protein([block], earlier)
            blocks.append([part for of_protein in parts for part in of_protein])
        fits = tuple(fit.data for fit in self.fits)
        predict = load_on_device(network, fits, tuple(self.stage.targets), encoder.device)
        return self._mean(predict(blocks, [len(sequence) for sequence in batch.sequences]))

    def _predict(self, matrix: Array) -> Outputs:
        return self._mean([predict(select(matrix, fit.columns)) for predict, fit in self._loaded])

    def _mean(self, each: Sequence[Outputs]) -> Outputs:
        return {
            name: np.asarray(sum(outputs[name] for outputs in each) / np.float32(len(each)), "f4")
            for name in self.stage.outputs
        }

    @cached_property
    def _loaded(self) -> list[tuple[PredictOutputs, FoldModel]]:
        learner, targets = self.stage.learner, self.stage.targets
        return [(learner.load_outputs(fit.data, targets), fit) for fit in self.fits]

    def __getstate__(self) -> dict[str, Any]:
        return {"stage": self.stage, "fits": self.fits}


def run_stages(stages: Sequence[FittedStage], batch: Batch) -> dict[str, Outputs]:
    """Return the outputs of every stage, for a batch's residues."""
    outputs: dict[str, Outputs] = {}
    for fitted in stages:
        outputs[fitted.stage.name] = fitted.predict(batch, outputs)
    return outputs


def join_stages(outputs: Sequence[StageOutputs]) -> dict[str, Outputs]:
    """Concatenate several proteins' outputs, stage by stage."""
    return {stage: join_proteins([dict(each[stage]) for each in outputs]) for stage in outputs[0]}
