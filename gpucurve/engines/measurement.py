"""Run every task of a study, saving the sums so far every few seconds."""

import json
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Any

import numpy as np

from gpucurve.classifiers.identity import identify
from gpucurve.classifiers.spec import Classifier
from gpucurve.engines.batch_runner import BatchRunner, Stack, Sums
from gpucurve.engines.choice import choose
from gpucurve.engines.tasks import Plan, Point, Task, make_plan, points_of
from gpucurve.engines.totals import Totals
from gpucurve.io.store.checkpoint import Checkpoint, key_of
from gpucurve.parallel.executors import Workers
from gpucurve.parallel.runtime import Runtime
from gpucurve.sampling.design import Design
from gpucurve_kernels.target import Target

BYTES_A_THREAD = 600 * 2**20  # a task that needs more keeps other threads waiting
MOST_SUBMITTED = 1000  # to a cluster, at one time
BUNDLE_MICROSECONDS, BUNDLES_A_THREAD = 1_000_000, 16

Parts = list[tuple[Stack, list[Sums]]]


class Measurement:
    """One design's fits, planned by a worker and taken up from the checkpoint where it has them.

    Attributes
    ----------
    plan : Plan
    n_fits : int
    pending : dict of int to Task
        The tasks that are yet to be counted.
    """

    def __init__(
        self, stage: str, design: Design, classifiers: Sequence[Classifier], runtime: Runtime
    ) -> None:
        self._stage = stage
        self._workers = workers = runtime.workers
        self._progress, checkpoint = runtime.progress, runtime.checkpoint
        self.points = points = points_of(design)
        n_threads = workers.threads_a_gpu() if runtime.engine == "auto" else None
        self.plan: Plan = workers.call(make_plan, points, classifiers, runtime.engine, n_threads)
        self._job = _Job(design, classifiers, points, self.plan.engines)
        self._totals, tasks = Totals(design, len(classifiers)), self.plan.tasks
        identity = identify(classifiers)
        self._checkpoint = checkpoint = checkpoint if identity.is_sure else Checkpoint()
        self._key = key_of(checkpoint.owner, self.plan.engines, design.settings, stage, identity)
        if saved := checkpoint.entry(self._key):
            # The cut is saved too, because on a GPU it depends on the memory that is free.
            tasks = [Task(**fields) for fields in json.loads(saved.pop("pending").tobytes())]
            self._totals.arrays = saved
        self.pending = dict(enumerate(tasks))
        self.n_fits = len(classifiers) * design.n_fits

    @property
    def microseconds(self) -> tuple[int, int]:
        """The estimated time of one core for the work that is done, and for all of it."""
        total, left = (
            sum(task.microseconds for task in tasks)
            for tasks in (self.plan.tasks, self.pending.values())
        )
        return max(total - left, 0), total

    def finish(self) -> Totals:
        """Make the fits, and report their progress under the name of the stage."""
        done, total = self.microseconds
        self._progress(self._stage, done, total)
        for number, parts in _completed(self._workers, self._job, self.pending):
            task = self.pending.pop(number)
            for stack, sums in parts:
                self._totals.add(stack, task.classifiers, sums)
            if self._checkpoint.is_due():
                pending = json.dumps([*map(vars, self.pending.values())]).encode()
                arrays = self._totals.arrays | {"pending": np.frombuffer(pending, np.uint8)}
                self._checkpoint.save({self._key: arrays})
            done += task.microseconds
            self._progress(self._stage, min(done, total), total)
        return self._totals


@dataclass
class _Job:
    """What every task needs. Each process gets it once, and sends it once to each target."""

    design: Design
    classifiers: Sequence[Classifier]
    points: Sequence[Point]
    engines: list[list[str]]

    def __post_init__(self) -> None:
        self._runners: dict[Target, BatchRunner] = {}
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return _Job, (self.design, self.classifiers, self.points, self.engines)

    def run_all(self, tasks: Sequence[Task]) -> list[Parts]:
        return [*map(self._run, tasks)]

    def _run(self, task: Task) -> Parts:
        point, jobs = self.points[task.point], []
        for place in task.classifiers:
            classifier = point.version_of(self.classifiers[place])
            name = self.engines[place][task.point]
            jobs.append((classifier, choose(name, classifier, point.load).engine))
        with self._lock:
            if (target := jobs[0][1].target) not in self._runners:
                self._runners[target] = BatchRunner(self.design, target)
        return self._runners[target].run(task.stack, jobs)


def _completed(workers: Workers, job: _Job, tasks: dict[int, Task]) -> Iterator[tuple[int, Parts]]:
    """Yield each task's number and counts as it ends."""
    shared, n_threads = workers.share(job), workers.n_threads
    queues = [deque(it for it in tasks.items() if it[1].on_gpu == gpu) for gpu in (True, False)]
    running: dict[Future[list[Parts]], dict[int, Task]] = {}
    ended: SimpleQueue[Future[list[Parts]]] = SimpleQueue()
    # A cluster takes milliseconds to hand anything out, so it gets short tasks in bundles.
    share = sum(task.microseconds for task in tasks.values()) // (BUNDLES_A_THREAD * n_threads)
    bundled = 0 if workers.is_local else min(share, BUNDLE_MICROSECONDS)

    def may_start(task: Task) -> bool:
        if not workers.is_local:
            return len(running) < MOST_SUBMITTED
        others = [it for bundle in running.values() for it in bundle.values()]
        sizes = [other.n_bytes for other in others if other.on_gpu == task.on_gpu]
        has_room = sum(sizes) + task.n_bytes <= BYTES_A_THREAD * n_threads
        return not sizes or (not task.on_gpu and has_room and len(sizes) < 3 * n_threads)

    while running or any(queues):
        for queue in queues:
            while queue and may_start(queue[0][1]):
                bundle = dict([queue.popleft()])
                while queue and sum(it.microseconds for it in bundle.values()) < bundled:
                    bundle.update([queue.popleft()])
                future = workers.submit(_Job.run_all, shared, [*bundle.values()])
                running[future] = bundle
                future.add_done_callback(ended.put)
        future = ended.get()
        yield from zip(running.pop(future), future.result(), strict=True)
