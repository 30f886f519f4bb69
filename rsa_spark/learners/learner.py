"""The base classes of learners, the rows that they learn from, and helpers that they share."""

import io
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Protocol, TypeVar

import numpy as np

from rsa_spark.protein import Array
from rsa_spark.settings import Settings
from rsa_spark.targets import Target
from rsa_spark.threads import one_blas_thread

T = TypeVar("T")
Predict = Callable[[Array], Array]  # (rows, features) -> (rows,)
PredictOutputs = Callable[[Array], dict[str, Array]]  # -> (rows, columns), by target


@dataclass(frozen=True)
class LabelledChain:
    """A whole protein, for a learner that reads along the sequence."""

    blocks: Sequence[Array]  # the (length, columns) features of each block
    in_complex: bool
    labels: Mapping[str, Array]  # (length, columns) by target, with NaN where there is no label


class Rows(Protocol):
    """Labelled residues, which may be too many to hold at once."""

    @property
    def targets(self) -> Sequence[Target]:
        """The targets to learn."""

    @property
    def residues(self) -> int:
        """How many residues the proteins have, labelled or not."""

    @property
    def start(self) -> bytes | None:
        """An earlier fit, for a network to go on from."""

    def chunks(self, shuffle: np.random.Generator | None = None) -> Iterator[tuple[Array, Array]]:
        """Yield (rows, k) float32 features and the (rows,) labels of the only target.

        The caller may modify the arrays. If `shuffle` is given, it sets the order of the chunks.
        """

    def labels(self) -> Array:
        """Return the (rows,) labels of all chunks, without computing features."""

    def chains(self) -> Iterator[LabelledChain]:
        """Yield each protein whole, its unlabelled residues included."""

    def shards(self) -> Sequence["Rows"]:
        """Return the rows in parts that are each small enough to hold."""

    def sample(self, max_rows: int, seed: int) -> "Rows":
        """Return a random sample of whole proteins, with about `max_rows` rows in all."""


class Learner(Settings):
    """A learner's settings, with the ways to fit it and to predict from a fit."""

    kind: str

    suffix: ClassVar[str] = "npz"
    # Whether a row's prediction is the same to the last bit whatever else is in the batch.
    # BLAS does not promise that.
    row_exact: ClassVar[bool] = False
    # Whether the mean of its fits on the folds serves in place of one fit on everything.
    averages_folds: ClassVar[bool] = False

    @property
    def fits_to_average(self) -> int:
        """How many times it is fitted to the same rows, each with another seed."""
        return 1

    @property
    def reach(self) -> int:
        """How many residues to each side a prediction reads."""
        return 0

    @abstractmethod
    def fit(self, rows: Rows, seed: int) -> bytes:
        """Train on the rows, and return the fitted parameters as bytes that are never a pickle."""

    @abstractmethod
    def load_outputs(self, fit: bytes, targets: Sequence[Target]) -> PredictOutputs:
        """Return the function that predicts these targets with a fit."""


class Regressor(Learner):
    """A learner that predicts one number for a residue, from that residue's row alone."""

    @abstractmethod
    def load(self, fit: bytes) -> Predict:
        """Return the function that predicts with a fit."""

    def load_outputs(self, fit: bytes, targets: Sequence[Target]) -> PredictOutputs:
        (target,), predict = targets, self.load(fit)
        return lambda features: {target.name: predict(features)[:, None]}


def gather(rows: Rows) -> tuple[Array, Array]:
    """Return all the (rows, k) features and (rows,) labels in memory at once."""
    # Filled as the chunks come, because joining them afterwards would hold every row twice.
    features, labels, top = np.empty(0), rows.labels(), 0
    for chunk, _ in rows.chunks():
        if top == 0:
            features = np.empty((len(labels), chunk.shape[1]), np.float32)
        features[top : top + len(chunk)] = chunk
        top += len(chunk)
    return features, labels


def moments(rows: Rows) -> tuple[Array, Array]:
    """Return the (k + 1,) means and (k + 1, k + 1) covariances of k features and then the label."""
    count, origin, total, products = 0, np.zeros(1), np.zeros(1), np.zeros(1)
    for features, labels in rows.chunks():
        table = np.column_stack([zero_missing(features), labels])
        if count == 0:
            origin = table.mean(axis=0)
        table -= origin  # near the mean, float32 products lose nothing to cancellation
        count += len(table)
        total = total + table.sum(axis=0, dtype=np.float64)
        products = products + table.T @ table
    offset = total / count
    return origin + offset, products / count - np.outer(offset, offset)


def standard_deviations(covariance: Array) -> Array:
    """Return the standard deviations in a covariance matrix, with 1 for a constant column."""
    variance = np.diag(covariance)
    return np.sqrt(np.where(variance > 1e-10, variance, 1))


def pack(**arrays: Array) -> bytes:
    """Return the arrays as an .npz file."""
    stream = io.BytesIO()
    np.savez(stream, **arrays)  # type: ignore[arg-type]
    return stream.getvalue()


def unpack(fit: bytes) -> dict[str, Array]:
    """Return the arrays of an .npz file, as float32."""
    with np.load(io.BytesIO(fit)) as arrays:
        return {name: arrays[name].astype(np.float32) for name in arrays}


def zero_missing(features: Array) -> Array:
    """Replace NaN with 0, in place. Only trees can branch on a missing track."""
    if np.isnan(features.min()):
        np.nan_to_num(features, copy=False)
    return features


def on_one_thread(predict: Callable[[Array], T]) -> Callable[[Array], T]:
    """Limit a predictor's BLAS, and give it zeros in place of missing features."""
    return one_blas_thread()(lambda features: predict(zero_missing(features)))
