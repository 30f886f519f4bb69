"""Training on Spark: trees with distributed XGBoost, and any other learner in a task a fit."""

import logging
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeVar

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from rsa_spark.errors import UserError
from rsa_spark.learners.trees import Trees
from rsa_spark.model.rows import StageRows
from rsa_spark.model.training import Runner
from rsa_spark.pipeline.job import Job
from rsa_spark.pipeline.session import task_slots
from rsa_spark.pipeline.tasks import run_tasks

log = logging.getLogger(__name__)
T = TypeVar("T")


class SparkRunner(Runner):
    def __init__(self, job: Job, workers: int) -> None:
        self.job, self.workers = job, workers

    def run(self, tasks: Sequence[Callable[[], T]]) -> list[T]:
        spread = self.job.spark.sparkContext.parallelize(tasks, len(tasks))
        return spread.map(lambda task: task()).collect()

    def fit(self, row_sets: Sequence[StageRows], seed: int) -> list[bytes]:
        stage = row_sets[0].stage
        learner, unit = stage.learner, f"fits of the stage {stage.name}"
        if not isinstance(learner, Trees):
            tasks = {
                f"{stage.name}-{index}": partial(learner.fit, rows, seed + index)
                for index, rows in enumerate(row_sets)
            }
            return run_tasks(self.job, unit, tasks)
        files = [self.job.output.work / "fits" / f"{stage.name}-{i}" for i in range(len(row_sets))]
        for index, (rows, file) in enumerate(zip(row_sets, files, strict=True)):
            if not file.exists():
                log.info("%d of %d %s", index, len(files), unit)
                file.write(
                    fit_distributed(self.job.spark, learner, rows, seed + index, self.workers)
                )
        return [file.read() for file in files]


def checked_workers(spark: SparkSession, asked: int | None) -> int:
    """XGBoost's workers must all run at once. Spark would only find that out after many retries."""
    if spark.sparkContext.getConf().get("spark.dynamicAllocation.enabled", "").lower() == "true":
        raise UserError(
            "Distributed XGBoost cannot run under dynamic allocation. Pass --conf "
            "spark.dynamicAllocation.enabled=false, with a fixed number of executors."
        )
    slots = task_slots(spark, asked or 1)
    if slots < (asked or 1):
        raise UserError(
            f"Training needs {asked or 1} task slots at once, and Spark has {slots}. "
            "Lower --workers or spark.task.cpus, or give the job more cores."
        )
    return asked or slots


def fit_distributed(
    spark: SparkSession, trees: Trees, rows: StageRows, seed: int, workers: int
) -> bytes:
    from xgboost.spark import SparkXGBRegressor  # slow to import

    workers = min(workers, len(rows.corpus.entries))
    regressor = SparkXGBRegressor(
        num_workers=workers,
        n_estimators=trees.trees,
        verbose=False,
        disable_default_eval_metric=True,  # or the training error is computed after every tree
        **trees.parameters(rows.labels(), seed),
    )
    # Its log repeats every parameter, and sets its own level each time.
    logging.getLogger("XGBoost-PySpark").disabled = not log.isEnabledFor(logging.DEBUG)
    return bytes(regressor.fit(_frame(spark, rows, workers)).get_booster().save_raw())


def _frame(spark: SparkSession, rows: StageRows, workers: int) -> DataFrame:
    """One partition for each worker, built where it is used, so that no row is shuffled."""

    def build(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        worker, entries = next(batches)[0][0].as_py(), rows.corpus.entries
        first, last = (len(entries) * share // workers for share in (worker, worker + 1))
        for matrix, labels in rows.only(entries[first:last]).chunks():
            offsets = np.arange(0, matrix.size + 1, matrix.shape[1], dtype=np.int32)
            features = pa.ListArray.from_arrays(offsets, matrix.ravel())
            yield pa.RecordBatch.from_arrays([features, labels], ["features", "label"])

    seats = spark.range(workers, numPartitions=workers)
    return seats.mapInArrow(build, "features array<float>, label float")
