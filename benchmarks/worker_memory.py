"""Peak memory of a score job's Python workers: worker_memory.py FASTA MODEL..."""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil


def peak_bytes(fasta: str, model: str) -> int:
    """Linux's own high-water mark, so that no peak falls between two looks."""
    peak = 0
    with tempfile.TemporaryDirectory() as out:
        command = Path(sys.executable).with_name("rsa-spark")
        job = subprocess.Popen([command, "score", fasta, "-o", out, "--model", model])
        while job.poll() is None:
            with suppress(psutil.Error, OSError, IndexError):
                for child in psutil.Process(job.pid).children(recursive=True):
                    if "pyspark.daemon" in child.cmdline():
                        status = Path(f"/proc/{child.pid}/status").read_text()
                        peak = max(peak, 1024 * int(status.split("VmHWM:")[1].split()[0]))
            time.sleep(0.1)
    if job.returncode:
        sys.exit(job.returncode)
    return peak


if __name__ == "__main__":
    for name in sys.argv[2:]:
        print(f"{name}: {peak_bytes(sys.argv[1], name) / 1e9:.2f} GB")
