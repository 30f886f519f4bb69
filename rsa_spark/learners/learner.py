"""What every learner is, and what it learns from."""

import io
from abc import abstractmethod
from collections.abc import Callable, Iterator
from functools import cache
from typing import ClassVar, Protocol

import numpy as np
from threadpoolctl import ThreadpoolController

from rsa_spark.protein import Array
from rsa_spark.settings import Settings

Predict = Callable[[Array], Array]


class Rows(Protocol):
    """Labelled residues, which may be too many to hold at once."""

    def chunks(self, shuffle: np.random.Generator | None = None) -> Iterator[tuple[Array, Array]]:
        """Fresh float32 features, with their labels. `shuffle` changes the chunks' order."""

    def labels(self) -> Array: ...

    def sample(self, most: int, seed: int) -> "Rows":
        """Whole proteins, drawn at random, with about `most` rows between them."""


class Learner(Settings):
    kind: str

    suffix: ClassVar[str] = "npz"
    # Whether a row's prediction is the same to the last bit whatever rows stand beside it.
    # BLAS does not promise that.
    row_exact: ClassVar[bool] = False
    # Whether the mean of its fits on the folds serves in place of one fit on everything.
    averages_folds: ClassVar[bool] = False

    @abstractmethod
    def fit(self, rows: Rows, seed: int) -> bytes: ...

    @abstractmethod
    def load(self, fit: bytes) -> Predict: ...


def gather(rows: Rows) -> tuple[Array, Array]:
    features, labels = zip(*rows.chunks(), strict=True)
    return np.concatenate(features), np.concatenate(labels)


def pack(**arrays: Array) -> bytes:
    stream = io.BytesIO()
    np.savez(stream, **arrays)  # type: ignore[arg-type]
    return stream.getvalue()


def unpack(fit: bytes) -> dict[str, Array]:
    with np.load(io.BytesIO(fit)) as arrays:
        return {name: arrays[name].astype(np.float32) for name in arrays}


def zero_missing(features: Array) -> Array:
    """In place. Only trees can branch on a missing track."""
    if np.isnan(features.min()):
        np.nan_to_num(features, copy=False)
    return features


def on_one_thread(predict: Predict) -> Predict:
    """BLAS may round differently with another number of threads."""

    def limited(features: Array) -> Array:
        with _thread_pools().limit(limits=1, user_api="blas"):
            return predict(zero_missing(features))

    return limited


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
