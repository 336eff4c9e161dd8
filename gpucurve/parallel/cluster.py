"""Run work on the workers of a Dask cluster."""

import functools
import operator
import pickle
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from gpucurve.errors import InputError
from gpucurve.parallel.allocator import keeping_memory
from gpucurve.parallel.devices import gpu_is_installed, which_gpu
from gpucurve.parallel.executors import SERIAL_BLAS, Workers

CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Cluster(Workers):
    client: Any
    is_local = False

    @property
    def n_threads(self) -> int:
        return max(1, sum(self.client.nthreads().values()))

    def threads_a_gpu(self) -> int | None:
        if not self.call(gpu_is_installed):  # this also waits for the first worker
            return 1
        gpus = [*self.client.run(which_gpu, on_error="ignore").values()]
        return -(-self.n_threads // len(gpus)) if len(set(gpus)) == len(gpus) > 0 else None

    def share(self, value: Any) -> Any:
        """Return a future of a value. The scheduler keeps its source, and so can replace a loss."""
        import cloudpickle
        import dask

        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
            return self.client.submit(pickle.loads, cloudpickle.dumps(value), pure=False)

    def submit[Result](self, function: Callable[..., Result], *arguments: Any) -> Future[Result]:
        return self.pool.submit(_on_worker, function, *arguments)

    def call[Result](self, function: Callable[..., Result], *arguments: Any) -> Result:
        shared = self.share(functools.partial(function, *arguments))
        return self.pool.submit(operator.call, shared).result()


def _on_worker[Result](function: Callable[..., Result], *arguments: Any) -> Result:
    with SERIAL_BLAS:
        return keeping_memory(function, *arguments)


@contextmanager
def connect(scheduler: Any) -> Iterator[Cluster]:
    """Connect to a scheduler's address, or borrow a `distributed.Client` and leave it open."""
    try:
        from distributed import Client, KilledWorker
        from distributed.client import ClosedClientError
        from distributed.comm import CommClosedError
    except ImportError as error:
        raise InputError(
            'A scheduler needs Dask. In a clone of gpucurve, run: pip install ".[dask]"'
        ) from error

    with ExitStack() as stack:
        client = scheduler
        if not isinstance(client, Client):
            try:
                client = stack.enter_context(
                    Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
                )
            except (OSError, TypeError, ValueError) as error:
                raise InputError(
                    f"No Dask scheduler answers at {scheduler!r} ({error}). Give the address that "
                    "'dask scheduler' printed, such as tcp://node1:8786."
                ) from error
        pool = client.get_executor(pure=False)
        stack.callback(pool.shutdown, wait=False)  # cancels our tasks, and no others
        try:
            yield Cluster(pool, 0, client)
        except (CancelledError, CommClosedError, ClosedClientError, KilledWorker) as error:
            cause = "A task keeps killing its worker, perhaps for lack of memory"
            raise ConnectionError(
                f"{cause if isinstance(error, KilledWorker) else 'The Dask cluster was lost'}. "
                "If there is an output, the same command goes on from the work that was saved."
            ) from error
