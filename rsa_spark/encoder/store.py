"""Embeddings kept as float16 files, so that folds, stages and later jobs compute each once."""

import io
from dataclasses import dataclass
from zipfile import BadZipFile

import numpy as np

from rsa_spark.encoder.pieces import LONGEST_PIECES, Pieces
from rsa_spark.encoder.runtime import load_encoder, runtime_version
from rsa_spark.encoder.spec import EncoderSpec
from rsa_spark.protein import Array, digest
from rsa_spark.storage import Location


@dataclass(frozen=True)
class EmbeddingStore:
    """A folder with one embedding file for each encoder, runtime version and sequence."""

    folder: Location

    def embed(self, spec: EncoderSpec, sequence: str, pieces: Pieces = LONGEST_PIECES) -> Array:
        """Return the (length, columns) embedding, computing it if it is missing or damaged."""
        cut = " ".join(sequence[start:end] for start, end in pieces.spans(len(sequence)))
        file = self.folder / f"{spec.key}-ort{runtime_version()}" / f"{digest(cut)}.npz"
        try:  # an .npz file is a zip, and reading it verifies its checksum
            with np.lib.npyio.NpzFile(io.BytesIO(file.read())) as arrays:
                return np.asarray(arrays["embedding"])
        except (FileNotFoundError, BadZipFile, KeyError, ValueError):
            embedding = load_encoder(spec).embed(sequence, pieces)
        with file.writer() as stream:
            np.savez(stream, embedding=embedding)
        return embedding
