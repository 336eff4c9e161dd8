"""Run every batch of a study."""

import itertools
from collections.abc import Callable, Sequence
from concurrent.futures import as_completed
from dataclasses import dataclass

import numpy as np

from gpucurve.classifiers import Classifier
from gpucurve.engines.batches import Bench, Engine, Tally
from gpucurve.engines.choice import Choice, choose
from gpucurve.engines.estimators import EstimatorEngine
from gpucurve.engines.executors import threads
from gpucurve.engines.workload import Workload
from gpucurve.errors import InputError
from gpucurve.record import Counts
from gpucurve.sampling.protocols import Protocol
from gpucurve_kernels.target import CPU, Target

MAX_COUNTS = 2**28  # in all of `Counts.missed`: 1 GB
STACK_SECONDS = 0.015  # on a CPU: long enough to hide Python, short enough to share out evenly

Progress = Callable[[int, int], None]


@dataclass(frozen=True)
class _Task:
    """One stack, for the classifiers (by their numbers) whose engines share a target."""

    target: Target
    size_index: int
    repeats: range
    jobs: dict[int, tuple[Classifier, Engine]]
    microseconds: int


class _Ledger:
    """Gathers tallies. Its sums are of whole numbers, so their order leaves no trace."""

    def __init__(self, protocol: Protocol, shape: tuple[int, ...]) -> None:
        self.protocol, pilot = protocol, protocol.pilot
        curves, n_classes = shape[:2], shape[-1]
        self.tested, self.missed = np.zeros(shape[1:], np.int32), np.zeros(shape, np.int32)
        self.ranked = np.zeros((*shape[:3], n_classes, 2))
        self.called, self.recalled = np.zeros((2, *curves, len(pilot.labels), n_classes), np.int32)
        self.miss_products = np.zeros((*curves, pilot.n_patients, n_classes, n_classes), np.int64)

    def add(self, number: int, task: _Task, tally: Tally) -> None:
        point, repeats = (number, task.size_index), slice(task.repeats.start, task.repeats.stop)
        self.tested[task.size_index, repeats] = tally.tested
        self.missed[point][repeats], self.ranked[point][repeats] = tally.missed, tally.ranked
        self.called[point] += tally.called
        self.recalled[point] += tally.recalled
        self.miss_products[point] += tally.miss_products

    def counts(self) -> Counts:
        pilot = self.protocol.pilot
        weights = self._by_patient(pilot.test_weights) / np.maximum(pilot.class_counts(), 1)
        return Counts(
            tested=self.tested,
            missed=self.missed,
            confusion=self._confusion(self.called, pilot.test_weights),
            training=self._confusion(self.recalled, pilot.train_weights).sum(axis=2),
            ranked=self.ranked.sum(axis=2),
            miss_products=self.miss_products * (weights[:, :, None] * weights[:, None, :]),
            times_tested=self.called[0][:, pilot.starts].sum(axis=-1),
        )

    def _confusion(self, called: np.ndarray, weights: np.ndarray) -> np.ndarray:
        weighted = np.moveaxis(called, 2, 0) * weights[:, None, None, None]
        return self._by_patient(weighted).transpose(2, 3, 0, 1, 4)

    def _by_patient(self, values: np.ndarray) -> np.ndarray:
        """Sum the rows on the first axis by patient and true class."""
        pilot = self.protocol.pilot
        sums = np.zeros((pilot.n_patients, len(pilot.class_names), *values.shape[1:]))
        np.add.at(sums, (pilot.patients, pilot.labels), values)
        return sums


def measure(
    protocol: Protocol,
    classifiers: Sequence[Classifier],
    *,
    engine: str,
    workers: int | None,
    progress: Progress,
) -> tuple[Counts, list[list[Choice]]]:
    """Return the counts, and the engine that ran each classifier at each size."""
    pilot, settings = protocol.pilot, protocol.settings
    n_sizes, n_classes = len(protocol.sizes), len(pilot.class_names)
    shape = (len(classifiers), n_sizes, settings.repeats, 1 + settings.permutations, n_classes)
    if np.prod(shape, dtype=float) > MAX_COUNTS:
        raise InputError(
            f"The study would make {np.prod(shape[:-1], dtype=float):,.0f} fits, and with "
            f"{n_classes} classes the limit is {MAX_COUNTS // n_classes:,}. "
            "Lower the repeats or the permutations."
        )
    loads = [_workload(protocol, size) for size in protocol.sizes]
    choices = [[choose(engine, one, load) for load in loads] for one in classifiers]
    tasks = _plan(classifiers, choices, loads)

    ledger = _Ledger(protocol, shape)
    done, total = 0, sum(task.microseconds for task in tasks)
    progress(done, total)
    for target in dict.fromkeys(task.target for task in tasks):
        bench = Bench(protocol, target)
        with threads(workers if target is CPU else 1) as pool:
            futures = {
                pool.submit(
                    bench.run, protocol.sizes[task.size_index], task.repeats, [*task.jobs.values()]
                ): task
                for task in tasks
                if task.target is target
            }
            for future in as_completed(futures):
                task = futures.pop(future)
                for number, tally in zip(task.jobs, future.result(), strict=True):
                    ledger.add(number, task, tally)
                done += task.microseconds
                progress(done, total)
    return ledger.counts(), choices


def _workload(protocol: Protocol, size: int) -> Workload:
    n_train, n_test = protocol.most_rows(size)
    return Workload(
        n_train=n_train,
        n_test=n_test,
        n_features=protocol.pilot.features.shape[1],
        n_classes=len(protocol.pilot.class_names),
        n_labellings=1 + protocol.settings.permutations,
        n_batches=protocol.settings.repeats,
    )


def _plan(
    classifiers: Sequence[Classifier], choices: list[list[Choice]], loads: list[Workload]
) -> list[_Task]:
    """Cut the study into stacks, the largest sizes first. The workers have no say in the cut."""
    tasks = []
    for size_index, load in reversed(list(enumerate(loads))):
        engines = [row[size_index].engine for row in choices]
        for target in dict.fromkeys(engine.target for engine in engines):
            pairs = enumerate(zip(classifiers, engines, strict=True))
            jobs = {number: job for number, job in pairs if job[1].target is target}
            seconds = sum(
                load.seconds_a_batch(classifier, isinstance(engine, EstimatorEngine))
                for classifier, engine in jobs.values()
            )
            most = target.stack_bytes() // max(load.bytes_a_batch(job[0]) for job in jobs.values())
            if target is CPU:
                most = min(most, int(STACK_SECONDS / seconds))
            n_stacks = -(-load.n_batches // max(most, 1))
            edges = [load.n_batches * stack // n_stacks for stack in range(n_stacks + 1)]
            tasks += [
                _Task(
                    target,
                    size_index,
                    range(start, stop),
                    jobs,
                    1 + int(1e6 * seconds * (stop - start)),
                )
                for start, stop in itertools.pairwise(edges)
            ]
    return tasks
