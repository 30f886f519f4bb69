"""The block through which a stage reads an earlier stage's predictions."""

from typing import Literal

import numpy as np

from rsa_spark.features.block import Block
from rsa_spark.features.surroundings import surroundings, surroundings_names
from rsa_spark.features.window import window
from rsa_spark.protein import Array, Protein


class StageOutput(Block):
    """With `surroundings`, summaries of them around the residue and over the protein instead."""

    block: Literal["stage"]
    of: str
    surroundings: bool = False

    def names(self) -> list[str]:
        name = f"stage_{self.of}"
        return [*surroundings_names([name]), f"{name}_mean"] if self.surroundings else [name]

    def values(self, protein: Protein) -> Array:
        raise TypeError("a stage's output is not a function of the protein alone: use spread")

    def spread(self, predicted: Array) -> Array:
        values = predicted[:, None]
        if self.surroundings:
            mean = np.full_like(values, predicted.mean())
            values = np.hstack([surroundings(values - mean), mean])
        return window(values, self.window, repeat_ends=True)
