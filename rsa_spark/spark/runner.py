"""Training on Spark: trees with distributed XGBoost, and other learners in one task per fit."""

import logging
import time
from collections.abc import Sequence
from functools import partial

import numpy as np
from pyspark.sql import SparkSession

from rsa_spark.console import duration
from rsa_spark.errors import disk_errors_explained
from rsa_spark.learners.network import Network, require_torch
from rsa_spark.learners.trees import Trees
from rsa_spark.spark.distributed_xgboost import fit_distributed
from rsa_spark.spark.slots import task_slots
from rsa_spark.spark.tasks import result_file, run_resumable_tasks, run_tasks
from rsa_spark.storage import Location, locate
from rsa_spark.storage.output import Output
from rsa_spark.training.runner import Arrays, FitTask, Runner, Task

log = logging.getLogger(__name__)

_FIRST_CHECKPOINT_SECONDS, _CHECKPOINT_SECONDS = 5, 60


class SparkRunner(Runner):
    """Keeps every fit in the output's work folder, so that a stopped training resumes."""

    def __init__(
        self, spark: SparkSession, output: Output, workers: int | None, name: str = ""
    ) -> None:
        """With `workers` None, trees are fitted in one task with all this machine's cores.

        `name` keeps the fits of one run's several models apart.
        """
        self.spark, self.output, self.workers, self.name = spark, output, workers, name

    def run(self, tasks: Sequence[Task]) -> list[Arrays]:
        return run_tasks(self.spark, tasks)

    def fit(self, tasks: Sequence[FitTask]) -> list[bytes]:
        stage = tasks[0].rows.stage
        named = {f"{self.name}{stage.name}-{task.seed}": task for task in tasks}
        files = {result_file(self.output, name): task for name, task in named.items()}
        # Trees and networks have ways of their own to use a cluster. What is left runs as tasks.
        match stage.learner:
            case Network() as network:
                self._fit_networks(network, files, stage.name)
            case Trees() as trees:
                for index, (file, task) in enumerate(files.items()):
                    if not file.exists():
                        log.info("%d of %d fits of the stage %s", index, len(files), stage.name)
                        file.write(self._fit_trees(trees, task))
        return run_resumable_tasks(
            self.spark, self.output, f"fits of the stage {stage.name}", named
        )

    def _fit_trees(self, trees: Trees, task: FitTask) -> bytes:
        if self.workers:
            return fit_distributed(self.spark, trees, task.rows, task.seed, self.workers)
        threads = task_slots(self.spark)

        def fit() -> Arrays:
            return {"model": np.frombuffer(trees.fit(task.rows, task.seed, threads), np.uint8)}

        return self.run([fit])[0]["model"].tobytes()

    def _fit_networks(self, network: Network, files: dict[Location, FitTask], stage: str) -> None:
        """Train them side by side, in rounds that end with a checkpoint and a progress line."""
        seconds, first_report = _FIRST_CHECKPOINT_SECONDS, None
        while todo := {file: task for file, task in files.items() if not file.exists()}:
            self.output.confirm()
            rounds = [
                partial(_advance, network, task, file, seconds) for file, task in todo.items()
            ]
            reports = self.run(rounds)
            done, now = min(float(r["done"]) for r in reports), time.monotonic()
            started_at, done_at_start = first_report = first_report or (now, done)
            loss = np.mean([report["loss"] for report in reports])
            text = f"{done:.0%} of the stage {stage}, loss {loss:.3f}"
            if done_at_start < done < 1:
                left = (1 - done) * (now - started_at) / (done - done_at_start)
                text += f", about {duration(left)} left"
            log.info(text)
            seconds = _CHECKPOINT_SECONDS


def _advance(network: Network, task: FitTask, file: Location, seconds: float) -> Arrays:
    """Train a network on from its checkpoint. Once it is finished, write its fit to `file`."""
    require_torch()
    from rsa_spark.learners.network_training import NetworkTraining

    checkpoint = locate(f"{file}.checkpoint")
    saved = checkpoint.read() if checkpoint.exists() else None
    training = NetworkTraining(network, task.rows, task.seed, saved)
    training.run(seconds)
    with disk_errors_explained():
        if training.steps_done < training.steps:
            checkpoint.write(training.checkpoint())
        else:
            file.write(training.fit())
    return {
        "done": np.array(training.steps_done / training.steps),
        "loss": np.array(training.recent_loss),
    }
