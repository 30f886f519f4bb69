"""Fits boosted trees on several executors at once."""

import logging
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from rsa_spark.errors import UserError
from rsa_spark.learners.trees import Trees
from rsa_spark.spark.session import residue_batches
from rsa_spark.spark.slots import has_dynamic_allocation, is_local, task_slots
from rsa_spark.training.rows import StageRows

log = logging.getLogger(__name__)


def xgboost_workers(spark: SparkSession, asked: int | None) -> int | None:
    """Return how many workers distributed XGBoost gets, or None if it is not to be used.

    Its workers listen on every interface, so on one machine it runs only when it is asked for.
    They must all run at once, which Spark would find to be impossible only after many retries.
    """
    if asked is None and is_local(spark):
        return None
    if has_dynamic_allocation(spark):
        raise UserError(
            "Distributed XGBoost cannot run under dynamic allocation. Pass --conf "
            "spark.dynamicAllocation.enabled=false, with a fixed number of executors."
        )
    if not str(spark.conf.get("spark.task.cpus", "1")).isdigit():
        raise UserError("Distributed XGBoost needs a whole number for spark.task.cpus.")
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
    """Fit trees with distributed XGBoost, and return its model file."""
    from xgboost.spark import SparkXGBRegressor  # slow to import

    workers = min(workers, len(rows.training_set.proteins))
    regressor = SparkXGBRegressor(
        num_workers=workers,
        n_estimators=trees.trees,
        verbose=False,
        disable_default_eval_metric=True,  # or the training error is computed after every tree
        **trees.parameters(rows.labels(), seed),
    )
    # Its log repeats every parameter, and sets its own level each time.
    logging.getLogger("XGBoost-PySpark").disabled = not log.isEnabledFor(logging.DEBUG)
    with residue_batches(spark):
        return bytes(regressor.fit(_frame(spark, rows, workers)).get_booster().save_raw())


def _frame(spark: SparkSession, rows: StageRows, workers: int) -> DataFrame:
    """One partition for each worker, built where it is used, so that no row is shuffled."""

    def build(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        worker, proteins = next(batches)[0][0].as_py(), rows.training_set.proteins
        first, last = (len(proteins) * share // workers for share in (worker, worker + 1))
        for matrix, labels in rows.only(proteins[first:last]).chunks():
            offsets = np.arange(0, matrix.size + 1, matrix.shape[1], dtype=np.int32)
            features = pa.ListArray.from_arrays(offsets, matrix.ravel())
            yield pa.RecordBatch.from_arrays([features, labels], ["features", "label"])

    worker_ids = spark.range(workers, numPartitions=workers)
    return worker_ids.mapInArrow(build, "features array<float>, label float")
