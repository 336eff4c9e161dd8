"""The one level of parallelism: workers that each run serial kernels without the GIL."""

import functools
import os
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, ClassVar

from threadpoolctl import ThreadpoolController

from gpucurve.options.checks import whole_number

_cancelled: ContextVar[threading.Event] = ContextVar("cancelled")


@dataclass(frozen=True)
class Workers:
    """Threads of this process. `cluster` has the subclass for Dask."""

    pool: Executor
    n_local: int
    is_local: ClassVar[bool] = True

    @property
    def n_threads(self) -> int:
        return self.n_local

    def threads_a_gpu(self) -> int | None:
        """Return how many threads a GPU would have to beat, or None if processes would share it."""
        return self.n_threads

    def share(self, value: Any) -> Any:
        """Return what to give many tasks in place of a value, so that it is sent only once."""
        return value

    def submit[Result](self, function: Callable[..., Result], *arguments: Any) -> Future[Result]:
        return self.pool.submit(function, *arguments)

    def call[Result](self, function: Callable[..., Result], *arguments: Any) -> Result:
        """Call a function where the work will be done, as to ask about the hardware there."""
        return function(*arguments)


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
    may_wait = True
    with SERIAL_BLAS:
        try:
            yield pool
        except KeyboardInterrupt:
            may_wait = False  # a kernel cannot be stopped, and is left to end by itself
            raise
        finally:
            cancelled.set()
            pool.shutdown(may_wait, cancel_futures=True)


def raise_if_cancelled() -> None:
    """Let a long task end early once its pool is closing."""
    if (cancelled := _cancelled.get(None)) and cancelled.is_set():
        raise CancelledError


class _SerialBlas:
    """Holds BLAS to one thread until the last of those who asked has left, and then restores it.

    `ThreadpoolController.limit` is not for overlapping uses, and takes as long as fifty small fits.
    """

    def __init__(self) -> None:
        self._lock, self._n_users = threading.Lock(), 0
        self._before: list[tuple[Any, int]] = []

    def __enter__(self) -> None:
        with self._lock:
            self._n_users += 1
            for library in loaded_libraries("blas"):
                if (n_threads := library.num_threads) != 1:
                    self._before.append((library, n_threads))
                    library.set_num_threads(1)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._n_users -= 1
            while self._before and not self._n_users:
                library, n_threads = self._before.pop()
                library.set_num_threads(n_threads)


SERIAL_BLAS = _SerialBlas()


def loaded_libraries(api: str) -> list[Any]:
    """Return the libraries of ``blas`` or ``openmp``. Any import may have loaded another."""
    return _libraries(api, len(sys.modules))


@functools.lru_cache(2)
def _libraries(api: str, n_modules: int) -> list[Any]:
    return ThreadpoolController().select(user_api=api).lib_controllers
