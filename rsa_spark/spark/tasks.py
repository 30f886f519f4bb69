"""Runs a list of tasks across the executors, one in each partition."""

import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
from pyspark.sql import SparkSession

from rsa_spark.spark.progress import progress
from rsa_spark.spark.rows import Row, map_rows
from rsa_spark.storage import Location
from rsa_spark.storage.output import Output
from rsa_spark.training.runner import Arrays, Task

_RESULTS_FOLDER = "tasks"
_RESULTS = pa.schema([("id", pa.int64()), ("arrays", pa.binary())])  # each is an .npz file


def run_tasks(spark: SparkSession, tasks: Sequence[Task]) -> list[Arrays]:
    """Return each task's result."""

    def run(rows: Iterator[Row]) -> Iterator[Row]:
        for row in rows:
            stream = io.BytesIO()
            np.savez(stream, **tasks[row["id"]]())  # type: ignore[arg-type]
            yield {"id": row["id"], "arrays": stream.getvalue()}

    results = map_rows(spark.range(len(tasks), numPartitions=len(tasks)), run, _RESULTS).collect()
    return [dict(np.load(io.BytesIO(row.arrays))) for row in sorted(results)]


def result_file(output: Output, name: str) -> Location:
    """Return where the result of a resumable task is kept."""
    return output.work / _RESULTS_FOLDER / name


def run_resumable_tasks(
    spark: SparkSession, output: Output, unit: str, tasks: Mapping[str, Callable[[], bytes]]
) -> list[bytes]:
    """Return each named task's result. It is kept in the work folder, so none is run twice."""
    finished = {file.location.name for file in (output.work / _RESULTS_FOLDER).files()}
    todo = [name for name in tasks if name not in finished]

    def run(name: str) -> Arrays:
        with counter.counting(1):
            output.confirm()
            result_file(output, name).write(tasks[name]())
        return {}

    if todo:
        with progress(spark, unit, len(tasks) - len(todo), len(tasks)) as counter:
            run_tasks(spark, [partial(run, name) for name in todo])
    return [result_file(output, name).read() for name in tasks]
