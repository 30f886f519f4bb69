"""ESM-2's embedding of each residue."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from rsa_spark.encoder.encoder import Embedder, Tensor
from rsa_spark.encoder.pieces import LONGEST_PIECES, MAX_PIECE, Pieces
from rsa_spark.encoder.repeats import split_repeats
from rsa_spark.encoder.spec import CHECKPOINTS, EncoderSpec, Quantisation, Size
from rsa_spark.features.block import Block
from rsa_spark.protein import Array, Protein


class Esm(Block):
    """The ESM-2 embedding of each residue.

    It is float16 whether computed or stored, so training and scoring see the same values.
    """

    block: Literal["esm"]
    window: Literal[1] = 1
    encoder: Size
    layers: tuple[int, ...] = Field(min_length=1)
    attention: tuple[int, ...] = ()
    quantisation: Quantisation = "u8s7-per-channel"
    repeats: Literal["together", "apart"] = "together"  # how copies of a domain are encoded
    # A longer sequence is encoded in pieces of at most this many residues, which overlap.
    piece: int = Field(LONGEST_PIECES.length, ge=64, le=MAX_PIECE)
    overlap: int = Field(LONGEST_PIECES.overlap, ge=0)
    # The weights' hash. It is saved with a model, and so is part of the model's fingerprint.
    sha256: str = Field(pattern="^[0-9a-f]{64}$")

    @model_validator(mode="before")
    @classmethod
    def _published_weights(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("encoder") in tuple(CHECKPOINTS):
            return {"sha256": CHECKPOINTS[given["encoder"]].sha256, **given}
        return given

    @model_validator(mode="after")
    def _layers_exist(self) -> Self:
        depth = self.spec.checkpoint.depth
        for layers in (self.layers, self.attention):
            if len(set(layers)) < len(layers) or not set(layers) <= set(range(1, depth + 1)):
                raise ValueError(f"ESM-2 {self.encoder} has layers 1 to {depth}; list each once")
        return self

    @model_validator(mode="after")
    def _pieces_advance(self) -> Self:
        if 3 * self.overlap > self.piece:  # or a residue could lie in three pieces
            raise ValueError(f"pieces of {self.piece} overlap by at most {self.piece // 3}")
        return self

    @property
    def pieces(self) -> Pieces:
        """How a long sequence is cut."""
        return Pieces(self.piece, self.overlap)

    @property
    def spec(self) -> EncoderSpec:
        """The encoder settings that this block needs."""
        return EncoderSpec(
            self.encoder, self.sha256, self.layers, self.attention, self.quantisation
        )

    def names(self) -> list[str]:
        precision = "_float32" if self.quantisation == "float32" else ""
        apart = "_apart" if self.repeats == "apart" else ""
        cut = "" if self.pieces == LONGEST_PIECES else f"_cut{self.piece}_{self.overlap}"
        return [f"esm{self.encoder}{precision}{apart}{cut}_{name}" for name in self.spec.columns]

    def values(self, protein: Protein) -> Array:
        """Raise TypeError: these columns come from `embeddings`, which takes an encoder."""
        raise TypeError("an embedding is not a function of the protein alone: use embeddings")

    def embeddings(self, sequences: Sequence[str], encoder: Embedder) -> list[Array]:
        """Return each sequence's (length, columns) embedding."""
        in_parts = self.embedded_segments(sequences, encoder.embed)
        return [np.concatenate(parts) if parts[1:] else parts[0] for parts in in_parts]

    def embedded_segments(
        self,
        sequences: Sequence[str],
        embed: Callable[[EncoderSpec, Sequence[str], Pieces], Iterator[Tensor]],
    ) -> list[list[Tensor]]:
        """Return, for each sequence, the embedding of each part that the encoder sees alone."""
        segments = [split_repeats(s) if self.repeats == "apart" else [s] for s in sequences]
        distinct = list(dict.fromkeys(chain.from_iterable(segments)))
        embedded = dict(zip(distinct, embed(self.spec, distinct, self.pieces), strict=True))
        return [[embedded[segment] for segment in of_sequence] for of_sequence in segments]
