"""The one level of parallelism: threads that each run serial kernels without the GIL."""

import functools
import os
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from threadpoolctl import ThreadpoolController

from gpucurve.errors import whole_number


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
    """Yield a pool of threads, and drop its waiting tasks on an error or Ctrl-C."""
    pool = ThreadPoolExecutor(count_workers(workers), thread_name_prefix="gpucurve")
    with serial_blas():
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS to one thread, and restore it afterwards."""
    # `ThreadpoolController.limit` would do, but takes as long as fifty small fits.
    before = [(library, library.num_threads) for library in _blas_libraries()]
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
