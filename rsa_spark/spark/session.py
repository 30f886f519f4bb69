"""The Spark session: spark-submit's if there is one, and otherwise a quiet local one."""

import logging
import os
import signal
import sys
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Any

from pyspark import SparkConf, SparkContext
from pyspark.sql import SparkSession

from rsa_spark.spark.allocation import WorkerNeeds, find_allocation, local_master
from rsa_spark.spark.java import LIGHT_JAVA, check_java, check_java_version, java_output_kept
from rsa_spark.spark.rows import BATCH_ROWS, release_kept_frames
from rsa_spark.spark.slots import default_parallelism, is_local, is_local_master
from rsa_spark.spark.task_errors import task_errors_raised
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
        with temporary_settings(spark, settings), task_errors_raised():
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


def residue_batches(spark: SparkSession) -> AbstractContextManager[None]:
    """Send UDFs larger batches in this block, where a row is a residue and not a whole protein."""
    return temporary_settings(spark, {_BATCH_SETTING: str(_RESIDUE_BATCH_ROWS)})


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
    if is_local_master(conf.get("spark.master")):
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
