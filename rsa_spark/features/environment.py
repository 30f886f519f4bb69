"""PredRSA's side-chain environment.

A residue's class is defined by its RSA, so its true class must never be a feature. The feature
is its amino acid's propensity for each class, learned from training structures.
"""

import json
from functools import cache
from importlib.resources import files
from typing import Literal

import numpy as np
from pydantic import Field, field_validator

from rsa_spark.defaults import DEFAULT_SCALE
from rsa_spark.features.block import SequenceBlock
from rsa_spark.formats.scale_table import load_scale
from rsa_spark.protein import AMINO_ACIDS, POLAR, UNKNOWN, Array, Protein, digest

CLASSES = ("B1", "B2", "B3", "P1", "P2", "E")
Shares = dict[str, list[float]]


def environment_classes(rsa: Array, polar: Array) -> Array:
    """Return each residue's index in CLASSES (Bowie, Lüthy and Eisenberg 1991).

    `rsa` and `polar`, the side chain's polar fraction, are (residues,) arrays from 0 to 1.
    """
    buried, partly = np.digitize(polar, [0.45, 0.58]), 3 + (polar >= 0.67)
    return np.select([rsa < 0.09, rsa < 0.36], [buried, partly], 5)


def count_classes(protein: Protein) -> Array:
    """Return the (20, 6) counts of each amino acid in each class, from a protein's labels."""
    rsa = load_scale(DEFAULT_SCALE).rsa(protein.asa, protein.codes)
    polar = protein.label(POLAR)
    seen = np.isfinite(rsa + polar)
    counts = np.zeros((UNKNOWN, len(CLASSES)), int)
    np.add.at(counts, (protein.codes[seen], environment_classes(rsa[seen], polar[seen])), 1)
    return counts


def propensities(counts: Array) -> Shares:
    """Return each amino acid's share in each class, from (20, 6) counts plus one pseudocount."""
    shares = (counts + 1) / (counts + 1).sum(axis=1, keepdims=True)
    return dict(zip(AMINO_ACIDS, shares.round(4).tolist(), strict=True))


def _shipped() -> Shares:
    return dict(
        json.loads((files("rsa_spark") / "assets" / "models" / "propensities.json").read_bytes())
    )


class Propensities(SequenceBlock):
    """A block that reads the table of each amino acid's share in each class."""

    # Saved with a model, which therefore outlives any change to the shipped table.
    propensities: Shares = Field(default_factory=_shipped)

    @field_validator("propensities")
    @classmethod
    def _complete(cls, table: Shares) -> Shares:
        if any(len(table.get(letter, ())) != len(CLASSES) for letter in AMINO_ACIDS):
            raise ValueError(f"give each of the 20 amino acids a share for {', '.join(CLASSES)}")
        return table

    def with_table_hash(self, names: list[str]) -> list[str]:
        """Add a hash of the table to the column names, unless it is the shipped table."""
        if self.propensities == _shipped():
            return names
        return [f"{name}_{digest(repr(sorted(self.propensities.items())))[:6]}" for name in names]

    @property
    def table(self) -> Array:
        """The (21, 6) propensities, indexed by residue code. X takes the mean."""
        return _table(tuple(tuple(self.propensities[letter]) for letter in AMINO_ACIDS))


@cache
def _table(shares: tuple[tuple[float, ...], ...]) -> Array:
    table = np.array(shares, np.float32)
    return np.vstack([table, table.mean(axis=0)])


class Environment(Propensities):
    """The amino acid's propensity for each of the six environment classes."""

    block: Literal["environment"]

    def names(self) -> list[str]:
        return self.with_table_hash([f"environment_{name}" for name in CLASSES])

    def from_codes(self, codes: Array) -> Array:
        return np.asarray(self.table[codes])
