"""How many threads a task may give to a library or a program that it runs."""

import math
import os


def task_threads() -> int:
    """Return the task's number of threads, or 0 where nothing limits it.

    Spark sets OMP_NUM_THREADS to spark.task.cpus, which may be a fraction. XGBoost and BLAS follow
    that variable too.
    """
    return math.ceil(float(os.environ.get("OMP_NUM_THREADS", "").partition(",")[0] or 0))
