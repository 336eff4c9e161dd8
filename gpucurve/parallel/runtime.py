"""The engine, the workers, the progress and the checkpoint of one call of a public function."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Self

from gpucurve.io.store.checkpoint import Checkpoint
from gpucurve.parallel.cluster import connect
from gpucurve.parallel.executors import Workers, count_workers, threads
from gpucurve.parallel.options import ENGINES, ClusterOptions, LocalOptions

Progress = Callable[[str, int, int], None]
"""Called with the name of a stage, the work done in it, and its work in all."""


def no_progress(stage: str, done: int, total: int) -> None:
    """Report nothing."""


@dataclass(frozen=True, kw_only=True)
class Runtime:
    """How work is carried out. Inner steps share their caller's, and never start their own."""

    engine: str
    workers: Workers
    progress: Progress = no_progress
    checkpoint: Checkpoint = field(default_factory=Checkpoint)

    @property
    def device(self) -> str:
        """``auto``, ``cpu`` or ``cuda``: where kernels run beside this engine's fits."""
        return ENGINES[self.engine]

    @property
    def on_kernels(self) -> Self:
        """This runtime for fits that gpucurve adds itself, which no estimator library need make."""
        return self if self.engine == self.device else replace(self, engine="cpu")


@contextmanager
def start(options: LocalOptions, checkpoint: Checkpoint | None = None) -> Iterator[Runtime]:
    """Start threads or connect to a cluster, for as long as the block runs."""
    with _workers(options) as workers:
        yield Runtime(
            engine=options.engine,
            workers=workers,
            progress=options.progress or no_progress,
            checkpoint=checkpoint or Checkpoint(),
        )


@contextmanager
def _workers(options: LocalOptions) -> Iterator[Workers]:
    if isinstance(options, ClusterOptions) and options.scheduler is not None:
        with connect(options.scheduler) as cluster:
            yield cluster
    else:
        with threads(options.workers) as pool:
            yield Workers(pool, count_workers(options.workers))
