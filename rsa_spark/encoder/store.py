"""Embeddings kept as float16 files, so that folds, stages and later jobs compute each once."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from zipfile import BadZipFile

import numpy as np

from rsa_spark.encoder.encoder import Encoder
from rsa_spark.encoder.pieces import LONGEST_PIECES, Pieces
from rsa_spark.encoder.spec import EncoderSpec
from rsa_spark.protein import Array, digest
from rsa_spark.storage import Location


@dataclass(frozen=True)
class EmbeddingStore:
    """A folder with one embedding file for each model, arithmetic and sequence."""

    folder: Location
    encoder: Encoder  # computes those that are missing or damaged

    def embed(
        self, spec: EncoderSpec, sequences: Sequence[str], pieces: Pieces = LONGEST_PIECES
    ) -> Iterator[Array]:
        """Yield each sequence's (length, columns) float16 embedding, in order."""
        files = {sequence: self._file(spec, sequence, pieces) for sequence in sequences}
        embeddings = {sequence: _read(file) for sequence, file in files.items()}
        missing = [sequence for sequence in files if embeddings[sequence] is None]
        for sequence, computed in zip(
            missing, self.encoder.embed(spec, missing, pieces), strict=True
        ):
            embeddings[sequence] = computed
            with files[sequence].writer() as stream:
                np.savez(stream, embedding=computed)
        return (np.asarray(embeddings[sequence]) for sequence in sequences)

    def _file(self, spec: EncoderSpec, sequence: str, pieces: Pieces) -> Location:
        cut = " ".join(sequence[start:end] for start, end in pieces.spans(len(sequence)))
        return self.folder / f"{spec.key}-{self.encoder.key}" / f"{digest(cut)}.npz"


def _read(file: Location) -> Array | None:
    try:  # an .npz file is a zip, and reading it verifies its checksum
        with np.lib.npyio.NpzFile(io.BytesIO(file.read())) as arrays:
            return np.asarray(arrays["embedding"])
    except (FileNotFoundError, BadZipFile, KeyError, ValueError):
        return None
