"""The Spark session: spark-submit's if there is one, and otherwise a quiet local one."""

import logging
import os
import re
import signal
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Protocol, TypeVar

from pyspark import Accumulator, SparkConf, SparkContext
from pyspark.sql import SparkSession

from rsa_spark import errors
from rsa_spark.errors import UserError
from rsa_spark.spark.allocation import WorkerNeeds, find_allocation, local_master
from rsa_spark.spark.java import LIGHT_JAVA, check_java, check_java_version, java_output_kept
from rsa_spark.spark.rows import BATCH_ROWS, release_kept_frames
from rsa_spark.storage import EXECUTOR_VARIABLES

log = logging.getLogger(__name__)

_LOCAL = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.buffer.pageSize": "2m",  # every sort and join takes at least one page
}
_BATCH_SETTING, _RESIDUE_BATCH_ROWS = "spark.sql.execution.arrow.maxRecordsPerBatch", 10_000
# For every job. A setting that the user gave to spark-submit wins.
_SQL = {
    "spark.sql.execution.arrow.pyspark.enabled": "true",
    _BATCH_SETTING: str(BATCH_ROWS),
    # Under any other limit, Spark 4 measures every nested column again after each row.
    "spark.sql.execution.arrow.maxBytesPerBatch": str(2**31 - 1),
    "spark.sql.inMemoryColumnarStorage.batchSize": str(BATCH_ROWS),  # each reserves for that many
    # A larger list of files is kept out of the query plan, which Spark copies at every step.
    "spark.sql.execution.arrow.localRelationThreshold": "200k",
}
# On one machine, Python does the work. These would cost seconds of planning and compiling.
_LOCAL_SQL = {
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.autoBroadcastJoinThreshold": "-1",
}
_ANY_WORKER = WorkerNeeds()
_MAX_WAIT_SECONDS = 60
_MAX_SLOTS, _TYPICAL_EXECUTOR_CORES = 2000, 4


T = TypeVar("T", covariant=True)
N = TypeVar("N", int, float)


class Shared(Protocol[T]):
    """A value that tasks can read."""

    @property
    def value(self) -> T:
        """The value itself."""


@contextmanager
def spark_session(
    name: str, needs: WorkerNeeds = _ANY_WORKER, java: str = LIGHT_JAVA
) -> Iterator[SparkSession]:
    """Yield a session for a job. One that is already running is used, and left running.

    If this starts the session, `needs` limits its Python workers, and `java` is the JVM's options.
    """
    running = SparkSession.getActiveSession()
    spark = running or _start(name, needs, java)
    given = spark.sparkContext.getConf()
    local = {**_LOCAL_SQL, "spark.sql.shuffle.partitions": str(default_parallelism(spark))}
    wanted = {**_SQL, **(local if is_local(spark) else {})}
    settings = {key: value for key, value in wanted.items() if not given.contains(key)}
    try:
        with temporary_settings(spark, settings), executor_errors_raised():
            yield spark
    finally:
        with suppress(Exception):  # Ctrl-C reaches Java too, so it may be gone
            if running:
                release_kept_frames(spark)
            else:
                spark.stop()


@contextmanager
def temporary_settings(spark: SparkSession, settings: Mapping[str, str]) -> Iterator[None]:
    """Apply these settings in this block, and then leave the session's as they were found."""
    before = {key: spark.conf.get(key, None) for key in settings}
    for key, value in settings.items():
        spark.conf.set(key, value)
    try:
        yield
    finally:
        with suppress(Exception):  # Ctrl-C reaches Java too, so it may be gone
            for key, earlier in before.items():
                spark.conf.unset(key) if earlier is None else spark.conf.set(key, earlier)


def submitted_session(name: str) -> AbstractContextManager[object]:
    """Start Spark at once if spark-submit ran this job.

    In cluster deploy mode, YARN fails a driver that has no context after 100 s, or ends without.
    """
    return spark_session(name) if _is_submitted() else nullcontext()


@contextmanager
def executor_errors_raised() -> Iterator[None]:
    """Raise a task's UserError as itself. Spark hands it back as text, deep in a Java trace.

    A wrong input comes back as a row. A full disk or a lost lock is raised instead, so that the
    other tasks stop at once.
    """
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        if found := re.findall(r"rsa_spark\.errors\.(\w+): (.+)", str(error)):
            kind, message = found[-1]
            raise getattr(errors, kind)(message) from None
        raise


def residue_batches(spark: SparkSession) -> AbstractContextManager[None]:
    """Send UDFs larger batches in this block, where a row is a residue and not a whole protein."""
    return temporary_settings(spark, {_BATCH_SETTING: str(_RESIDUE_BATCH_ROWS)})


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
    return not _is_connect(spark) and _is_local_master(spark.sparkContext.master)


def share(spark: SparkSession, value: Any) -> Shared[Any]:
    """Send a value to the executors. A worker loads it once, and keeps it between tasks."""
    # Spark Connect has no broadcasts, so there the value travels with each task.
    return (
        SimpleNamespace(value=value) if _is_connect(spark) else spark.sparkContext.broadcast(value)
    )


def send_file(spark: SparkSession, path: Path) -> None:
    """Send a file to every executor, where SparkFiles finds it by its name."""
    if _is_connect(spark):
        spark.addArtifacts(str(path), file=True)
    else:
        spark.sparkContext.addFile(str(path))


def accumulator(spark: SparkSession, zero: N) -> "Accumulator[N]":
    """Return a sum that tasks add to, and that the driver can read while they run."""
    return spark.sparkContext.accumulator(zero)


def _is_connect(spark: SparkSession) -> bool:
    return ".connect." in type(spark).__module__


def _is_submitted() -> bool:
    return "PYSPARK_GATEWAY_PORT" in os.environ  # spark-submit has started Java


def _start(name: str, needs: WorkerNeeds, java: str) -> SparkSession:
    is_submitted = _is_submitted()
    verbose = log.isEnabledFor(logging.DEBUG)
    if not is_submitted:
        check_java()
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        os.environ.setdefault("SPARK_SUBMIT_OPTS", java)
    with java_output_kept(verbose):
        SparkContext._ensure_initialized()
    jvm: Any = SparkContext._jvm
    if is_submitted:
        version = jvm.System.getProperty("java.specification.version").removeprefix("1.")
        check_java_version(int(version), "spark-submit")
    conf = SparkConf()
    defaults = {
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "WARN" if verbose else "OFF",
    }
    if _is_local_master(conf.get("spark.master")):
        defaults |= _LOCAL
    # Where the stores are, never how to get in: Spark writes executors' settings to its logs.
    defaults |= {
        f"spark.executorEnv.{key}": os.environ[key]
        for key in EXECUTOR_VARIABLES
        if key in os.environ
    }
    for key, value in defaults.items():
        conf.setIfMissing(key, value)
    if not is_submitted:
        conf.setAppName(f"rsa-spark {name}").set("spark.ui.showConsoleProgress", "false")
        if conf.get("spark.master", "local").startswith("local"):  # workers share our packages
            conf.setIfMissing("spark.python.daemon.module", "rsa_spark.spark.daemon")
        if conf.get("spark.master") == "local[*]":
            conf.setMaster(local_master(needs, find_allocation(SparkContext._gateway)))
    spark = SparkSession.builder.config(conf=conf).getOrCreate()
    # PySpark's own handler calls into Java on the connection that it has just interrupted.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # Java's end of this connection closes in mid-message on Ctrl-C, which would print a traceback.
    server: Any = spark.sparkContext._accumulatorServer
    server.handle_error = lambda *_: log.debug("The accumulators' link failed.", exc_info=True)
    return spark


def _is_local_master(master: str | None) -> bool:
    return master is None or master == "local" or master.startswith("local[")
