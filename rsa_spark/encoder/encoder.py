"""What every device's encoder does: embed many sequences of any length, and name its arithmetic."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from rsa_spark.encoder.pieces import LONGEST_PIECES, Pieces
from rsa_spark.encoder.spec import Checkpoint, EncoderSpec, tokens_of
from rsa_spark.protein import Array

Tensor = Any  # a NumPy array, or a PyTorch tensor


class Embedder(Protocol):
    """An encoder, or a store that keeps an encoder's results."""

    def embed(
        self, spec: EncoderSpec, sequences: Sequence[str], pieces: Pieces = LONGEST_PIECES
    ) -> Iterator[Array]:
        """Yield each sequence's (length, columns) float16 embedding, in order."""


@dataclass(frozen=True)
class Host:
    """The machine that an encoder finds itself on. Spark's executors have a subclass."""

    is_shared: ClassVar[bool] = False  # whether other tasks use its devices at the same time

    def path(self, file: Path) -> Path:
        """Return where this machine has a file that was fetched."""
        return file

    def gpu(self) -> int:
        """Return the number of the GPU that this process should use."""
        return 0


@dataclass(frozen=True)
class Encoder(ABC):
    """Runs some of ESM-2's models on one kind of device.

    It holds only settings and paths, so it can be handed to tasks. Each process loads a model when
    it first needs it, and only from the files that `fetched` found.
    """

    specs: tuple[EncoderSpec, ...] = ()
    files: Mapping[EncoderSpec, tuple[Path, ...]] = field(default_factory=dict)
    host: Host = field(default_factory=Host)

    # The residues to give it at a time, and how many such batches keep the device busy.
    batch_residues: ClassVar[int]
    batches_at_once: ClassVar[int]

    @property
    @abstractmethod
    def arithmetic(self) -> dict[str, str]:
        """What decides how its sums are rounded, as settings of a run. Two are never mixed."""

    @property
    @abstractmethod
    def key(self) -> str:
        """The arithmetic as part of a folder's name."""

    @abstractmethod
    def seconds(self, checkpoint: Checkpoint, length: int) -> float:
        """Estimate the time that one task takes for a piece of this length."""

    def check(self) -> int | None:
        """Raise a UserError unless this machine has the device. Return any limit on its tasks."""
        return None

    def fetched(self, weights: str | None = None) -> Self:
        """Return it ready to embed, with files built from a folder of weights or from the hub."""
        return replace(self, files={spec: self._fetch(spec, weights) for spec in self.specs})

    def embed(
        self, spec: EncoderSpec, sequences: Sequence[str], pieces: Pieces = LONGEST_PIECES
    ) -> Iterator[Array]:
        """Yield each sequence's (length, columns) float16 embedding, in order."""
        return map(self._to_numpy, self.embed_on_device(spec, sequences, pieces))

    def embed_on_device(
        self, spec: EncoderSpec, sequences: Sequence[str], pieces: Pieces = LONGEST_PIECES
    ) -> Iterator[Tensor]:
        """Yield the same embeddings, but leave them on the device.

        A long sequence is encoded in overlapping pieces, which are blended where they overlap.
        """
        spans = [pieces.spans(len(sequence)) for sequence in sequences]
        cut = (
            s[start:end] for s, of_s in zip(sequences, spans, strict=True) for start, end in of_s
        )
        encoded = self._encode(spec, [tokens_of(piece) for piece in cut])
        # A piece's ends look like termini to the encoder, so they get almost no weight.
        overlap = pieces.overlap
        fade = np.sin(np.linspace(0, np.pi / 2, overlap, dtype=np.float32))[:, None] ** 2
        for sequence, sequence_spans in zip(sequences, spans, strict=True):
            embedding = self._empty(len(sequence), spec.width)
            for start, end in sequence_spans:
                piece = next(encoded)
                if start:
                    weight, earlier = self._to_device(fade), embedding[start : start + overlap]
                    piece[:overlap] = weight * piece[:overlap] + (1 - weight) * earlier
                embedding[start:end] = piece
            yield embedding

    @abstractmethod
    def _fetch(self, spec: EncoderSpec, weights: str | None) -> tuple[Path, ...]:
        """Return the files that this device runs a model from. The first is the one to open."""

    @abstractmethod
    def _encode(self, spec: EncoderSpec, pieces: Sequence[Array]) -> Iterator[Tensor]:
        """Yield the (residues, columns) embedding of each piece's tokens, in order."""

    def _empty(self, rows: int, columns: int) -> Tensor:
        return np.empty((rows, columns), np.float16)

    def _to_device(self, array: Array) -> Tensor:
        return array

    def _to_numpy(self, tensor: Tensor) -> Array:
        return np.asarray(tensor)
