"""Blocks that need nothing but the sequence."""

from typing import Literal

import numpy as np

from rsa_spark.features.amino_acids import PROPERTIES, PROPERTY_NAMES
from rsa_spark.features.block import SequenceBlock
from rsa_spark.features.surroundings import surroundings, surroundings_names
from rsa_spark.protein import AMINO_ACIDS, UNKNOWN, Array

_ONE_HOT = np.eye(UNKNOWN + 1, UNKNOWN, dtype=np.float32)

_REACHES = (6, 20, 60)  # residues to each side
_KINDS = {
    "aliphatic": "ILV",
    "aromatic": "FWY",
    "acidic": "DE",
    "basic": "KR",
    "polar": "STNQ",
    "proline": "P",
    "glycine": "G",
    "cysteine": "C",
}
# TOP-IDP (Campen et al. 2008) in thousandths, so that sums are exact. X has 0.
# fmt: off
_TOP_IDP = (60, 180, 7, 192, 20, 318, 736, 166, 303, -486,
            -326, 586, -397, -697, 987, 341, 59, -884, -510, -121, 0)
# fmt: on
_KIND_SIGNALS = np.column_stack(
    [*([letter in kind for letter in f"{AMINO_ACIDS}X"] for kind in _KINDS.values()), _TOP_IDP]
).astype(np.int32)


class Residue(SequenceBlock):
    """The amino acid, one-hot. X is all zeros."""

    block: Literal["residue"]

    def names(self) -> list[str]:
        return [f"is_{letter}" for letter in AMINO_ACIDS]

    def from_codes(self, codes: Array) -> Array:
        return np.asarray(_ONE_HOT[codes])


class Properties(SequenceBlock):
    """The amino acid's hydrophobicity, volume, charge, and helix and strand propensities."""

    block: Literal["properties"]

    def names(self) -> list[str]:
        return PROPERTY_NAMES

    def from_codes(self, codes: Array) -> Array:
        return np.asarray(PROPERTIES[codes])


class Neighbourhood(SequenceBlock):
    """Weighted means of `Properties` nearby, further off, and on the same helix or strand face."""

    block: Literal["neighbourhood"]
    # Opposite charges cancel to a rounding error, which trees would split on. Only models of
    # format 1 keep it, as they did split on it.
    rounding_errors: bool = False

    def names(self) -> list[str]:
        suffix = "_unrounded" if self.rounding_errors else ""
        return [name + suffix for name in surroundings_names(PROPERTY_NAMES)]

    def from_codes(self, codes: Array) -> Array:
        return surroundings(PROPERTIES[codes], self.rounding_errors)


class Composition(SequenceBlock):
    """Each amino acid's share of the whole protein."""

    block: Literal["composition"]

    def names(self) -> list[str]:
        return [f"share_{letter}" for letter in AMINO_ACIDS]

    def from_codes(self, codes: Array) -> Array:
        counts = (codes[..., None, :] == np.arange(UNKNOWN, dtype=np.uint8)[:, None]).sum(axis=-1)
        shares = (counts / codes.shape[-1]).astype(np.float32)
        return np.broadcast_to(shares[..., None, :], (*codes.shape, UNKNOWN))


class LocalComposition(SequenceBlock):
    """The share of each kind of amino acid, and the mean disorder propensity, in long windows."""

    block: Literal["local_composition"]

    def names(self) -> list[str]:
        return [f"{kind}_within{reach}" for reach in _REACHES for kind in (*_KINDS, "top_idp")]

    def from_codes(self, codes: Array) -> Array:
        *stack, length = codes.shape
        totals = np.zeros((*stack, length + 1, _KIND_SIGNALS.shape[1]), np.int32)
        np.cumsum(_KIND_SIGNALS[codes], axis=-2, out=totals[..., 1:, :])
        positions, reaches = np.arange(length)[:, None], np.array(_REACHES)
        starts = np.maximum(positions - reaches, 0)
        ends = np.minimum(positions + reaches + 1, length)
        sums = totals.take(ends, axis=-2) - totals.take(starts, axis=-2)
        counts = (ends - starts)[:, :, None]
        return np.asarray(np.divide(sums, counts, dtype=np.float32).reshape(*codes.shape, -1))


class Termini(SequenceBlock):
    """The logarithms of the distance from each terminus and of the protein's length."""

    block: Literal["termini"]

    def names(self) -> list[str]:
        return ["from_start", "from_end", "length"]

    def from_codes(self, codes: Array) -> Array:
        position = np.arange(1, codes.shape[-1] + 1)
        counts = np.column_stack([position, position[::-1], np.full_like(position, len(position))])
        return np.broadcast_to(np.log(counts).astype(np.float32), (*codes.shape, 3))


class TerminalBits(SequenceBlock):
    """One indicator for each of the first five and last five positions, as in Chen's paper."""

    block: Literal["terminal_bits"]

    def names(self) -> list[str]:
        return [f"{end}_terminal_{rank}" for end in "nc" for rank in range(1, 6)]

    def from_codes(self, codes: Array) -> Array:
        first = np.eye(codes.shape[-1], 5, dtype=np.float32)
        return np.broadcast_to(np.hstack([first, first[::-1]]), (*codes.shape, 10))
