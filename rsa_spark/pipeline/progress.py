"""Progress and time left: a bar on a terminal, and log lines elsewhere."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from pyspark import Accumulator, SparkContext
from rich.progress import BarColumn, Progress

from rsa_spark.console import console, duration

log = logging.getLogger(__name__)

_LOG_SECONDS = 30


@contextmanager
def progress(
    context: SparkContext, unit: str, done: int, total: int
) -> Iterator["Accumulator[int]"]:
    """Tasks add what they finish to the accumulator."""
    counter, started, stop = context.accumulator(done), time.monotonic(), threading.Event()
    bar = Progress(BarColumn(), "{task.description}", console=console, transient=True)
    bar.disable = not console.is_terminal

    def status() -> str:
        now = min(counter.value, total)
        text = f"{now:,} of {total:,} {unit}"
        if done < now < total:
            left = (time.monotonic() - started) * (total - now) / (now - done)
            text += f", about {duration(left)} left"
        return text

    def watch() -> None:
        task, logged_at, logged = bar.add_task(status(), total=total), 0.0, done
        while not stop.wait(0.5):
            bar.update(task, completed=counter.value, description=status())
            if (
                bar.disable
                and counter.value > logged
                and time.monotonic() > logged_at + _LOG_SECONDS
            ):
                log.info(status())
                logged_at, logged = time.monotonic(), counter.value

    watcher = threading.Thread(target=watch, daemon=True)
    if bar.disable:
        log.info(status())
    else:
        bar.start()
    watcher.start()
    try:
        yield counter
    finally:
        stop.set()
        watcher.join()
        if not bar.disable:
            bar.stop()
