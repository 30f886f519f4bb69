"""The block through which a stage reads an earlier stage's predictions."""

from collections.abc import Mapping
from typing import Literal

import numpy as np

from rsa_spark.features.block import Block
from rsa_spark.features.surroundings import surroundings, surroundings_names
from rsa_spark.features.window import window
from rsa_spark.protein import Array, Protein
from rsa_spark.targets import TARGETS, TargetName

# Predictions so far: (residues, columns) arrays, by stage and then by target.
StageOutputs = Mapping[str, Mapping[str, Array]]


class StageOutput(Block):
    """An earlier stage's predictions, as features.

    With `surroundings`, the columns are their weighted means around the residue and their mean over
    the protein instead.
    """

    block: Literal["stage"]
    of: str
    output: TargetName = "rsa"
    surroundings: bool = False

    def names(self) -> list[str]:
        suffixes = ["" if name == "rsa" else f"_{name}" for name in TARGETS[self.output].columns]
        names = [f"stage_{self.of}{suffix}" for suffix in suffixes]
        if self.surroundings:
            return [*surroundings_names(names), *(f"{name}_mean" for name in names)]
        return names

    def values(self, protein: Protein) -> Array:
        """Raise TypeError: these columns come from `from_output`, not from the protein."""
        raise TypeError("a stage's output is not a function of the protein alone: use from_output")

    def from_output(self, values: Array) -> Array:
        """Return the block's columns, given the earlier stage's (..., length, k) output."""
        if self.surroundings:
            mean = np.full_like(values, values.mean(axis=-2, keepdims=True))
            values = np.concatenate([surroundings(values - mean), mean], axis=-1)
        return window(values, self.window, repeat_ends=True)
