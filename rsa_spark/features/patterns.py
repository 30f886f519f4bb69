"""Patterns of buried and exposed amino acids along the chain."""

from functools import cache
from typing import Literal

import numpy as np

from rsa_spark.features.environment import Propensities
from rsa_spark.features.surroundings import moment, surroundings, surroundings_names
from rsa_spark.protein import AMINO_ACIDS, Array

_KINDS = {"glycine": "G", "proline": "P", "cysteine": "C", "aromatic": "FWY"}
_IS_KIND = np.array(
    [[a in kind for kind in _KINDS.values()] for a in f"{AMINO_ACIDS}X"], np.float32
)


class Exposure(Propensities):
    """How often the amino acid is in PredRSA's exposed class, as a z-score."""

    block: Literal["exposure"]

    def names(self) -> list[str]:
        return self.with_table_hash(["exposure"])

    def from_codes(self, codes: Array) -> Array:
        return _exposure(self.table[:, -1].tobytes())[codes, None]


class Patterns(Propensities):
    """Smoothed exposure propensity and residue kinds around each residue.

    The kinds are glycine, proline, cysteine and aromatic. The last three columns are the
    propensity's moments at the helix and strand periods, and its mean over the protein.
    """

    block: Literal["patterns"]

    def names(self) -> list[str]:
        around = surroundings_names(["exposure", *_KINDS])
        return self.with_table_hash([*around, "helix_moment", "strand_moment", "mean_exposure"])

    def from_codes(self, codes: Array) -> Array:
        exposure = _exposure(self.table[:, -1].tobytes())[codes]
        around = surroundings(np.concatenate([exposure[..., None], _IS_KIND[codes]], axis=-1))
        moments = moment(exposure, 4, 100), moment(exposure, 2, 170)
        mean = np.full_like(exposure, exposure.mean(axis=-1, keepdims=True))
        # Joined column by column, which is the order that trees read fastest.
        by_column = [around.swapaxes(-1, -2), np.stack([*moments, mean], axis=-2)]
        return np.concatenate(by_column, axis=-2, dtype=np.float32).swapaxes(-1, -2)


@cache
def _exposure(shares: bytes) -> Array:
    exposed = np.frombuffer(shares, np.float32)
    return np.asarray((exposed - exposed.mean()) / max(exposed.std(), 1e-6))
