"""Spreads blocks of rows over the cores.

A block is too small for BLAS's own threads, which would leave the work between products serial,
and which stall for milliseconds at every product when the machine is busy.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_MAX_THREADS = 4  # beyond this they mostly wait for the interpreter lock
_LOCK = threading.RLock()


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def serial_blas() -> Iterator[int]:
    """Hold BLAS to one thread, and yield how many it was allowed."""
    with _LOCK:
        allowed = [(library, library.num_threads) for library in _blas().lib_controllers]
        libraries = [(library, threads) for library, threads in allowed if threads != 1]
        try:
            for library, _ in libraries:
                library.set_num_threads(1)
            yield min((threads for _, threads in allowed), default=1)
        finally:
            for library, threads in libraries:
                library.set_num_threads(threads)


def in_parallel(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Map NumPy work, with floating-point warnings off. It must not touch flint."""

    def quietly(item: Item) -> Result:
        with np.errstate(all="ignore"):
            return work(item)

    with serial_blas() as threads:
        if min(threads, len(items)) == 1:
            return list(map(quietly, items))
        with ThreadPoolExecutor(min(threads, _MAX_THREADS)) as pool:
            return list(pool.map(quietly, items))


def row_ranges(start: int, stop: int, step: int) -> list[slice]:
    return [slice(first, min(first + step, stop)) for first in range(start, stop, step)]
