"""Run every batch of a study."""

import itertools
from collections.abc import Callable, Sequence
from concurrent.futures import as_completed
from dataclasses import dataclass

import numpy as np

from gpucurve.classifiers import Classifier
from gpucurve.engines.batches import Bench, Engine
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

    tested, missed = np.zeros(shape[1:], np.int32), np.zeros(shape, np.int32)
    called = np.zeros((len(classifiers), n_sizes, len(pilot.labels), n_classes), np.int32)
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
                batches = task.size_index, slice(task.repeats.start, task.repeats.stop)
                for number, tally in zip(task.jobs, future.result(), strict=True):
                    tested[batches], missed[number][batches] = tally.tested, tally.missed
                    called[number, task.size_index] += tally.called
                done += task.microseconds
                progress(done, total)

    # Counts are whole numbers until here, so the order in which tasks ended leaves no trace.
    confusion = np.zeros((pilot.n_patients, n_classes, len(classifiers), n_sizes, n_classes))
    weighted = np.moveaxis(called, 2, 0) * pilot.test_weights[:, None, None, None]
    np.add.at(confusion, (pilot.patients, pilot.labels), weighted)
    return Counts(
        tested=tested, missed=missed, confusion=confusion.transpose(2, 3, 0, 1, 4)
    ), choices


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
