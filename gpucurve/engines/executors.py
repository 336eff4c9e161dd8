"""The one level of parallelism: threads that each run serial kernels without the GIL."""

import functools
import os
import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from threadpoolctl import ThreadpoolController

from gpucurve.errors import whole_number

_cancelled: ContextVar[threading.Event] = ContextVar("cancelled")


def usable_cores() -> int:
    """Return the number of cores that this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def count_workers(workers: int | None) -> int:
    """Check a `workers` option, where None means every usable core."""
    return usable_cores() if workers is None else whole_number("workers", workers, least=1)


@contextmanager
def threads(workers: int | None) -> Iterator[Executor]:
    """Yield a pool of threads, and drop the tasks that are unfinished on leaving, as on Ctrl-C."""
    cancelled = threading.Event()
    pool = ThreadPoolExecutor(
        count_workers(workers), "gpucurve", initializer=_cancelled.set, initargs=(cancelled,)
    )
    with serial_blas():
        try:
            yield pool
        finally:
            cancelled.set()
            pool.shutdown(cancel_futures=True)


def raise_if_cancelled() -> None:
    """Let a long task end early once its pool is closing."""
    if (cancelled := _cancelled.get(None)) and cancelled.is_set():
        raise CancelledError


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS to one thread, and restore it afterwards."""
    # `ThreadpoolController.limit` would do, but takes as long as fifty small fits.
    before = [(library, n) for library in _blas_libraries() if (n := library.num_threads) != 1]
    for library, _ in before:
        library.set_num_threads(1)
    try:
        yield
    finally:
        for library, n_threads in before:
            library.set_num_threads(n_threads)


@functools.cache
def _blas_libraries() -> list[Any]:
    return ThreadpoolController().select(user_api="blas").lib_controllers
