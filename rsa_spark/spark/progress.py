"""Progress and time left: a bar on a terminal, and log lines elsewhere."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from py4j.protocol import Py4JError
from pyspark import Accumulator
from pyspark.sql import SparkSession
from rich.progress import BarColumn, Progress

from rsa_spark.console import console, duration
from rsa_spark.spark.sharing import accumulator
from rsa_spark.spark.slots import slots_now

log = logging.getLogger(__name__)

_LOG_SECONDS = 30


@dataclass(frozen=True)
class WorkCounter:
    """What tasks have finished, and the time that it took them."""

    finished: "Accumulator[int]"
    seconds: "Accumulator[float]"

    @contextmanager
    def counting(self, amount: int) -> Iterator[None]:
        """Count this much work, in a task, once the block has done it."""
        started = time.monotonic()
        yield
        self.seconds.add(time.monotonic() - started)
        self.finished.add(amount)

    def pace(self, slots: int) -> float:
        """Return the seconds for each unit of work, with this many tasks at once.

        The clock would overstate it, by counting earlier stages and a cluster that was smaller.
        """
        return self.seconds.value / max(slots, 1) / self.finished.value


@contextmanager
def progress(spark: SparkSession, unit: str, done: int, total: int | None) -> Iterator[WorkCounter]:
    """Report what the tasks in this block count. With no `total`, there is no time left."""
    counter, stop = WorkCounter(accumulator(spark, 0), accumulator(spark, 0.0)), threading.Event()
    bar = Progress(BarColumn(), "{task.description}", console=console, transient=True)
    bar.disable = not console.is_terminal

    def status() -> str:
        now = done + counter.finished.value
        if total is None:
            return f"{now:,} {unit}"
        text = f"{min(now, total):,} of {total:,} {unit}"
        if done < now < total:
            text += f", about {duration((total - now) * counter.pace(slots_now(spark)))} left"
        return text

    def watch() -> None:
        task, logged_at, logged = bar.add_task(status(), total=total), 0.0, 0
        while not stop.wait(0.5):
            finished = counter.finished.value
            if not bar.disable:
                bar.update(task, completed=done + finished, description=status())
            elif finished > logged and time.monotonic() > logged_at + _LOG_SECONDS:
                log.info(status())
                logged_at, logged = time.monotonic(), finished

    def watch_while_java_lives() -> None:
        with suppress(Py4JError, OSError):  # Ctrl-C reaches Java too
            watch()

    watcher = threading.Thread(target=watch_while_java_lives, daemon=True)
    if not bar.disable:
        bar.start()
    elif total is not None:
        log.info(status())
    watcher.start()
    try:
        yield counter
    finally:
        stop.set()
        watcher.join()
        if not bar.disable:
            bar.stop()
