"""The base classes of feature blocks."""

from abc import abstractmethod
from functools import cached_property
from typing import ClassVar

import numpy as np
from pydantic import Field, field_validator

from rsa_spark.features.window import window, window_names
from rsa_spark.protein import Array, Protein
from rsa_spark.settings import Settings


class Block(Settings):
    """A group of feature columns: its settings in a recipe, and how to compute it for a protein."""

    block: str
    window: int = Field(1, ge=1, le=101)

    track: ClassVar[str | None] = None  # the track that it reads

    @field_validator("window")
    @classmethod
    def _centred(cls, size: int) -> int:
        if size % 2 == 0:
            raise ValueError("a window is centred on its residue, so its size must be odd")
        return size

    @abstractmethod
    def names(self) -> list[str]:
        """Return the column names of `values`. A setting that changes a column must rename it."""

    @abstractmethod
    def values(self, protein: Protein) -> Array:
        """Return the (length, k) features of each residue, before the window is applied."""

    @cached_property
    def key(self) -> str:
        """The settings as JSON, which identifies the block's stored columns."""
        return self.model_dump_json()

    @cached_property
    def column_names(self) -> list[str]:
        """The names of the columns after the window is applied."""
        return window_names(self.names(), self.window)

    def can_read(self, protein: Protein) -> bool:
        """Return whether the protein has any track that this block reads."""
        return self.track is None or self.track in protein.tracks

    def columns(self, protein: Protein) -> Array:
        """Return the (length, window * k) features, or all NaN if the protein lacks the track."""
        if not self.can_read(protein):
            return np.full((len(protein), len(self.column_names)), np.nan, np.float32)
        return window(self.values(protein), self.window)


class SequenceBlock(Block):
    """A block that reads only the sequence, and so can serve a stack of proteins at once."""

    @abstractmethod
    def from_codes(self, codes: Array) -> Array:
        """Return the (..., length, k) features of (..., length) residue codes."""

    def values(self, protein: Protein) -> Array:
        return self.from_codes(protein.codes)

    def stacked_columns(self, codes: Array) -> Array:
        """Return the `columns` of proteins of one length, from their (proteins, length) codes."""
        return window(self.from_codes(codes), self.window)
