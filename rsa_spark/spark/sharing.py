"""Values and files that the driver sends to tasks, and totals that tasks send back."""

from pathlib import Path
from types import SimpleNamespace
from typing import Any, Protocol, TypeVar

from pyspark import Accumulator, AccumulatorParam
from pyspark.sql import SparkSession

from rsa_spark.spark.slots import is_connect

T = TypeVar("T", covariant=True)
N = TypeVar("N", int, float)


class Shared(Protocol[T]):
    """A value that tasks can read."""

    @property
    def value(self) -> T:
        """The value itself."""


def share(spark: SparkSession, value: Any) -> Shared[Any]:
    """Send a value to the executors. A worker loads it once, and keeps it between tasks."""
    # Spark Connect has no broadcasts, so there the value travels with each task.
    return (
        SimpleNamespace(value=value) if is_connect(spark) else spark.sparkContext.broadcast(value)
    )


def send_file(spark: SparkSession, path: Path) -> None:
    """Send a file to every executor, where SparkFiles finds it by its name."""
    if is_connect(spark):
        spark.addArtifacts(str(path), file=True)
    else:
        spark.sparkContext.addFile(str(path))


def accumulator(spark: SparkSession, zero: N) -> "Accumulator[N]":
    """Return a sum that tasks add to, and that the driver can read while they run."""
    return spark.sparkContext.accumulator(zero)


def set_accumulator(spark: SparkSession) -> "Accumulator[set[Any]]":
    """Return a set that tasks add sets to. A task that is run twice adds nothing twice."""
    return spark.sparkContext.accumulator(set(), _Union())


class _Union(AccumulatorParam[set[Any]]):
    def zero(self, value: set[Any]) -> set[Any]:
        return set()

    def addInPlace(self, value1: set[Any], value2: set[Any]) -> set[Any]:  # noqa: N802
        value1 |= value2
        return value1
