"""Spark's own parent of Python workers, with less overhead for each worker and each task."""

import gc
import runpy
import sys


def _keep_survivors(phase: str, collection: dict[str, int]) -> None:
    """PySpark collects garbage after every task. Without this it would scan every library again."""
    if phase == "stop" and collection["generation"] == 2:
        gc.freeze()


if __name__ == "__main__":
    # Spark puts a zip of PySpark's source first on the path, which each worker would compile anew.
    sys.path.sort(key=lambda entry: entry.endswith((".zip", ".jar")))
    gc.set_threshold(50_000)  # tasks unpickle many small objects, and make no cycles
    gc.callbacks.append(_keep_survivors)
    runpy.run_module("pyspark.daemon", run_name="__main__")
