"""How many threads a task may give to a library or a program that it runs."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController


def task_threads() -> int:
    """Return the task's number of threads, or 0 where nothing limits it.

    Spark sets OMP_NUM_THREADS to spark.task.cpus, which may be a fraction. XGBoost and BLAS follow
    that variable too.
    """
    return math.ceil(float(os.environ.get("OMP_NUM_THREADS", "").partition(",")[0] or 0))


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Limit NumPy's matrix products to one thread, in a block or in a decorated function.

    Ours are small, so further threads only spin. They may also change how a sum is rounded.
    """
    with _thread_pools().limit(limits=1, user_api="blas"):
        yield


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
