"""Embeddings kept as float16 files, so that folds, stages and later jobs compute each once."""

import io
from dataclasses import dataclass

import numpy as np

from rsa_spark.encoder.runtime import load_encoder
from rsa_spark.encoder.spec import EncoderSpec
from rsa_spark.protein import Array, digest
from rsa_spark.storage import Location


@dataclass(frozen=True)
class EmbeddingStore:
    folder: Location

    def fill(self, spec: EncoderSpec, sequence: str) -> None:
        file = self._file(spec, sequence)
        if not file.exists():
            with file.writer() as stream:
                np.save(stream, load_encoder(spec).embed(sequence))

    def read(self, spec: EncoderSpec, sequence: str) -> Array:
        return np.asarray(np.load(io.BytesIO(self._file(spec, sequence).read())))

    def _file(self, spec: EncoderSpec, sequence: str) -> Location:
        return self.folder / spec.key / f"{digest(sequence)}.npy"
