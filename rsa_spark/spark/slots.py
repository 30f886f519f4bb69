"""Where tasks run, and how many can run at once."""

import time

from pyspark.sql import SparkSession

_MAX_WAIT_SECONDS = 60
_MAX_SLOTS, _TYPICAL_EXECUTOR_CORES = 2000, 4


def task_slots(spark: SparkSession, wanted: int = 1) -> int:
    """Return how many tasks can run at once, after a short wait for executors that are joining."""
    deadline, before = time.monotonic() + _MAX_WAIT_SECONDS, 0
    is_settled = is_local(spark) or has_dynamic_allocation(spark)  # which starts none until asked
    while True:
        slots = slots_now(spark)
        if is_settled or wanted <= slots == before or time.monotonic() > deadline:
            return slots
        before = slots
        time.sleep(1)


def slots_now(spark: SparkSession) -> int:
    """Return how many tasks can run at once on the executors that there are."""
    scala = spark.sparkContext._jsc.sc()
    return int(scala.maxNumConcurrentTasks(scala.resourceProfileManager().defaultResourceProfile()))


def possible_slots(spark: SparkSession) -> int:
    """Return how many tasks could run at once, if dynamic allocation gave all that it may."""
    if not has_dynamic_allocation(spark):
        return slots_now(spark)
    conf = spark.sparkContext.getConf()
    executors = int(conf.get("spark.dynamicAllocation.maxExecutors", str(_MAX_SLOTS)))
    cores = int(conf.get("spark.executor.cores", str(_TYPICAL_EXECUTOR_CORES)))
    return min(executors * int(cores / float(conf.get("spark.task.cpus", "1"))), _MAX_SLOTS)


def default_parallelism(spark: SparkSession) -> int:
    """Return the fewest partitions that keep every core busy."""
    return spark.sparkContext.defaultParallelism


def has_dynamic_allocation(spark: SparkSession) -> bool:
    """Return whether executors come and go with the work."""
    enabled = spark.sparkContext.getConf().get("spark.dynamicAllocation.enabled", "")
    return not is_local(spark) and enabled.lower() == "true"


def is_local(spark: SparkSession) -> bool:
    """Return whether tasks run on this machine. A Spark Connect server may be anywhere."""
    return not is_connect(spark) and is_local_master(spark.sparkContext.master)


def is_local_master(master: str | None) -> bool:
    """Return whether this setting of spark.master runs tasks in the driver's own JVM."""
    return master is None or master == "local" or master.startswith("local[")


def is_connect(spark: SparkSession) -> bool:
    """Return whether this is a Spark Connect client, which has no context."""
    return ".connect." in type(spark).__module__
