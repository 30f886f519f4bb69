"""Blocks that need nothing but the sequence."""

from typing import Literal

import numpy as np

from rsa_spark.features.amino_acids import PROPERTIES, PROPERTY_NAMES
from rsa_spark.features.block import Block
from rsa_spark.features.surroundings import surroundings, surroundings_names
from rsa_spark.protein import AMINO_ACIDS, UNKNOWN, Array, Protein

_ONE_HOT = np.eye(UNKNOWN + 1, UNKNOWN, dtype=np.float32)


class Residue(Block):
    """Which amino acid it is, one-hot."""

    block: Literal["residue"]

    def names(self) -> list[str]:
        return [f"is_{letter}" for letter in AMINO_ACIDS]

    def values(self, protein: Protein) -> Array:
        return np.asarray(_ONE_HOT[protein.codes])


class Properties(Block):
    """Its hydrophobicity, size, charge and leaning to helix or strand."""

    block: Literal["properties"]

    def names(self) -> list[str]:
        return PROPERTY_NAMES

    def values(self, protein: Protein) -> Array:
        return np.asarray(PROPERTIES[protein.codes])


class Neighbourhood(Block):
    """Those properties among its neighbours, near and far, and on its face of a helix or strand."""

    block: Literal["neighbourhood"]

    def names(self) -> list[str]:
        return surroundings_names(PROPERTY_NAMES)

    def values(self, protein: Protein) -> Array:
        return surroundings(PROPERTIES[protein.codes])


class Composition(Block):
    """Each amino acid's share of the whole protein."""

    block: Literal["composition"]

    def names(self) -> list[str]:
        return [f"share_{letter}" for letter in AMINO_ACIDS]

    def values(self, protein: Protein) -> Array:
        shares = np.bincount(protein.codes, minlength=UNKNOWN + 1)[:UNKNOWN] / len(protein)
        return np.broadcast_to(shares.astype(np.float32), (len(protein), UNKNOWN))


class Termini(Block):
    """How far it is from each end, and the protein's length, as logarithms."""

    block: Literal["termini"]

    def names(self) -> list[str]:
        return ["from_start", "from_end", "length"]

    def values(self, protein: Protein) -> Array:
        position = np.arange(1, len(protein) + 1)
        counts = np.column_stack([position, position[::-1], np.full_like(position, len(protein))])
        return np.asarray(np.log(counts).astype(np.float32))


class TerminalBits(Block):
    """Chen's bit for each of the first and last five positions."""

    block: Literal["terminal_bits"]

    def names(self) -> list[str]:
        return [f"{end}_terminal_{rank}" for end in "nc" for rank in range(1, 6)]

    def values(self, protein: Protein) -> Array:
        first = np.eye(len(protein), 5, dtype=np.float32)
        return np.hstack([first, first[::-1]])
