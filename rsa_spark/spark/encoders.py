"""The driver gets an encoder once and hands it to the executors, which may have no internet."""

import fcntl
import itertools
import os
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
from pyspark import SparkFiles, TaskContext
from pyspark.sql import SparkSession

from rsa_spark.encoder.encoder import Encoder, Host
from rsa_spark.encoder.on_gpu import GpuEncoder
from rsa_spark.errors import UserError
from rsa_spark.spark.allocation import WorkerNeeds
from rsa_spark.spark.sharing import send_file
from rsa_spark.spark.slots import is_local
from rsa_spark.spark.task_errors import task_errors_raised
from rsa_spark.spark.tasks import run_tasks

_PYTHON_BYTES, _PYTORCH_BYTES = 600_000_000, 1_500_000_000
_GPU_SHARE = "spark.task.resource.gpu.amount"


@dataclass(frozen=True)
class Executor(Host):
    """The machine that a task runs on."""

    was_sent_files: bool = False

    is_shared = True

    def path(self, file: Path) -> Path:
        # The real path: Spark may link the files, and ONNX Runtime follows no link to weights.
        return Path(SparkFiles.get(file.name)).resolve() if self.was_sent_files else file

    def gpu(self) -> int:
        """Return the GPU that Spark gave this task. In local mode, workers take them in turn."""
        task = TaskContext.get()
        if task and (given := task.resources().get("gpu")):
            return int(given.addresses[0])
        import torch

        return worker_number() % max(torch.cuda.device_count(), 1)


def fetch_encoder(
    spark: SparkSession | None, encoder: Encoder, weights: str | None
) -> tuple[Encoder, WorkerNeeds]:
    """Check the device, and build the encoder's files on the driver. Say what a worker will need.

    `spark` is None if the job has yet to start a session, which will then be a local one.
    """
    most_workers = None
    if spark is None or is_local(spark):
        most_workers = encoder.check()
    elif isinstance(encoder, GpuEncoder):
        _check_executors(spark, encoder)
    fetched = encoder.fetched(weights)
    files = sum(file.stat().st_size for of_spec in fetched.files.values() for file in of_spec)
    libraries = _PYTHON_BYTES + isinstance(encoder, GpuEncoder) * _PYTORCH_BYTES
    return fetched, WorkerNeeds(libraries + round(1.5 * files), most_workers)


def send_encoder(spark: SparkSession, encoder: Encoder) -> Encoder:
    """Return the encoder for tasks. Its files are sent, unless tasks run on this machine."""
    is_remote = not is_local(spark)
    for file in itertools.chain(*encoder.files.values()) if is_remote else ():
        send_file(spark, file)
    return replace(encoder, host=Executor(was_sent_files=is_remote))


@cache
def worker_number() -> int:
    """Return the lowest number that no other living Python worker of this executor has."""
    for number in itertools.count():
        # Left open, so that the lock lasts for as long as the process does.
        lock = os.open(Path(SparkFiles.getRootDirectory(), f"worker-{number}"), os.O_CREAT)
        with suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            break
        os.close(lock)
    return number


def _check_executors(spark: SparkSession, encoder: GpuEncoder) -> None:
    if not spark.conf.get(_GPU_SHARE, None):
        raise UserError(
            f"--device cuda needs Spark to give each task a GPU, and {_GPU_SHARE} is not set. "
            "Start the job with jobs/submit.sh, or pass the settings in conf/gpu.properties."
        )
    with task_errors_raised():
        run_tasks(spark, [lambda: {"tasks": np.array(encoder.check())}])
