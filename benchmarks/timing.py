"""Runs commands on the benchmark's two cores, and measures their time and memory."""

import itertools
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from benchmarks.samples import Sample
from rsa_spark.spark.java import LIGHT_JAVA

CORES = sorted(os.sched_getaffinity(0))[:2]
RUNS = int(os.environ.get("RUNS", 3))
PROGRAM = Path(sys.executable).with_name("rsa-spark")
Measurements = dict[str, float]


@dataclass
class Measured:
    """The times, output and peak memory of processes that ran side by side."""

    seconds: list[float] = field(default_factory=list)
    printed: list[str] = field(default_factory=list)
    peak_gb: Measurements = field(default_factory=dict)  # of any one driver, JVM and Python worker
    busy_share: float = 0  # of the two cores' time


def run(commands: Sequence[Sequence[object]], master: str = "local[2]") -> Measured:
    """Run and measure one command on both cores, or two commands on one core each."""
    shares = [CORES] if len(commands) == 1 else [[core] for core in CORES]
    executors = shlex.quote(f"spark.executor.extraJavaOptions={LIGHT_JAVA}")
    environment = os.environ | {
        "PYSPARK_SUBMIT_ARGS": f"--master {master} --conf {executors} pyspark-shell",
        "PYSPARK_PYTHON": sys.executable,
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_HOSTNAME": "127.0.0.1",
        "OMP_NUM_THREADS": "1",
    }
    started, measured = time.perf_counter(), Measured()
    psutil.cpu_percent(percpu=True)  # the next call reports on the time since this one
    running = [
        psutil.Popen(
            ["taskset", "-c", ",".join(map(str, cores)), *map(str, command)],
            env=environment,
            stdout=subprocess.PIPE,
            text=True,
        )
        for command, cores in zip(commands, shares, strict=True)
    ]
    for tick in itertools.count():
        time.sleep(0.05)
        for process in [child for child in running if child.poll() is not None]:
            running.remove(process)
            if process.returncode:
                sys.exit(f"This failed: {process.args}")
            measured.seconds.append(time.perf_counter() - started)
            measured.printed.append(process.stdout.read())
        if not running:
            break
        for process in running if tick % 10 == 0 else ():
            _watch(process, measured.peak_gb)
    busy = psutil.cpu_percent(percpu=True)
    measured.busy_share = statistics.mean(busy[core] for core in CORES) / 100
    return measured


def job(*commands: Sequence[object], master: str = "local[2]") -> Measured:
    """Run and measure rsa-spark commands, whose output goes to a temporary folder."""
    with tempfile.TemporaryDirectory() as out:
        return run(
            [[PROGRAM, *command, "-o", f"{out}/{n}"] for n, command in enumerate(commands)], master
        )


def rival_rate(
    name: str, proteins: Sample, *arguments: object, python: object = sys.executable
) -> float:
    """Return an alternative's total residues a second, with half of the proteins on each core.

    Each process times itself once it has loaded.
    """
    program = [python, "-m", f"benchmarks.rivals.{name}"]
    commands = [[*program, half.fasta, *arguments] for half in proteins.halves()]
    return sum(map(float, run(commands).printed))


def compared(proteins: Sample, measured: Measured, rivals: Measurements) -> Measurements:
    """Return a job's time and rate, and its rate as a multiple of each rival's."""
    rate = proteins.residues / measured.seconds[0]
    return {
        "seconds": measured.seconds[0],
        "rate": rate,
        **{f"{name}_rate": rival for name, rival in rivals.items()},
        **{f"times_{name}": rate / rival for name, rival in rivals.items()},
    }


def medians(one_round: Callable[[], Mapping[str, float]]) -> Measurements:
    """Run RUNS rounds, and return the median of each measurement.

    The alternatives take turns within a round, so that a busy moment on the machine favours none.
    """
    rounds = []
    for number in range(1, RUNS + 1):
        rounds.append(one_round())
        print(f"run {number}:", *(f"{k}={v:.4g}" for k, v in rounds[-1].items()), flush=True)
    return {name: statistics.median(results[name] for results in rounds) for name in rounds[0]}


def _watch(driver: psutil.Process, peaks: Measurements) -> None:
    """Update the peak memory from Linux's high-water marks, which miss no peak between polls."""
    for process in (driver, *driver.children(recursive=True)):
        with suppress(psutil.Error, OSError, IndexError):  # it has ended, and the rest may not have
            child = "jvm" if process.name() == "java" else "worker"
            kind = "driver" if process is driver else child
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak = 1024 * int(status.split("VmHWM:")[1].split()[0]) / 1e9
            peaks[kind] = max(peaks.get(kind, 0), peak)
