"""Spreads NumPy and Numba work over the cores, with one result whatever their number."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from insplearn.runtime.allocation import allocated_cores

Item = TypeVar("Item")
Value = TypeVar("Value")


def thread_count() -> int:
    """The usable cores, or `OMP_NUM_THREADS` where that is set."""
    requested = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, int(requested)) if requested.isdigit() else _cores()


def single_threaded_blas() -> AbstractContextManager[Any]:
    """Threaded BLAS rounds differently with each thread count, and is slow on small matrices."""
    return _controller().limit(limits=1, user_api="blas")


def map_in_threads(function: Callable[[Item], Value], items: Iterable[Item]) -> list[Value]:
    """`function` of each item, in order. It gains only if `function` releases the GIL."""
    with single_threaded_blas():
        if thread_count() == 1:
            return [function(item) for item in items]
        with ThreadPoolExecutor(thread_count()) as pool:
            return list(pool.map(function, items))


@cache
def _cores() -> int:
    return allocated_cores()


@cache
def _controller() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  SciPy has a BLAS of its own, which must be loaded to be seen.

    return ThreadpoolController()
