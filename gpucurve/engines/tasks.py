"""Cut an experiment into tasks. The number of workers has no say, so it cannot change a result."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gpucurve.classifiers.spec import Classifier
from gpucurve.classifiers.workload import Workload
from gpucurve.engines.batch_runner import RESCORED_ROWS, Stack
from gpucurve.engines.choice import choose
from gpucurve.engines.estimator_engine import EstimatorEngine
from gpucurve.sampling.design import Batches, Design
from gpucurve_kernels.target import CPU, Target

# In seconds of one core. A stack is long enough to hide Python and short enough to share out
# evenly. A crash loses a running task, so tasks are short, unless one fit is long by itself.
STACK_SECONDS, LONGEST_SECONDS = 0.04, 5.0


class Point(NamedTuple):
    """The batches of one size, either for the learning curves or for the test of signal."""

    for_signal: bool
    size_index: int
    load: Workload
    tunes: bool

    def version_of(self, classifier: Classifier) -> Classifier:
        """Return a classifier as it is run here."""
        return classifier if self.tunes else classifier.untuned(self.load)


@dataclass(frozen=True)
class Task:
    """A stack of one point's batches, for some classifiers. All are given by their numbers.

    `batches` and `labellings` hold the start and the stop of a range.
    """

    point: int
    for_signal: bool
    batches: Sequence[int]
    labellings: Sequence[int]
    classifiers: Sequence[int]
    on_gpu: bool
    microseconds: int
    n_bytes: int

    @property
    def stack(self) -> Stack:
        return Stack(self.for_signal, range(*self.batches), range(*self.labellings))


@dataclass(frozen=True)
class Plan:
    """The tasks, and for each classifier and point the engine's name and the reason for it."""

    tasks: list[Task]
    engines: list[list[str]]
    reasons: list[list[str]]


def points_of(design: Design) -> list[Point]:
    def points(batches: Batches, for_signal: bool) -> Iterator[Point]:
        for size_index, (n_train, n_test) in enumerate(batches.n_rows.max(axis=2).T.tolist()):
            load = Workload(
                n_train=n_train,
                n_test=n_test if for_signal else n_test + min(n_train, RESCORED_ROWS),
                n_features=design.pilot.features.shape[1],
                n_classes=len(design.pilot.class_names),
                n_labellings=batches.n_labellings,
                n_batches=batches.n_repeats,
            )
            yield Point(for_signal, size_index, load, batches.tunes)

    return [*points(design.curve, False), *(points(design.signal, True) if design.signal else ())]


def make_plan(points: Sequence[Point], classifiers: Sequence[Classifier], engine: str) -> Plan:
    """Choose engines by this process's hardware, and put the longest tasks first."""
    choices = [
        [choose(engine, point.version_of(one), point.load) for point in points]
        for one in classifiers
    ]
    tasks: list[Task] = []
    for number, point in enumerate(points):
        engines = [row[number].engine for row in choices]
        for target in dict.fromkeys(engine.target for engine in engines):
            jobs = {
                place: (point.version_of(classifiers[place]), isinstance(engine, EstimatorEngine))
                for place, engine in enumerate(engines)
                if engine.target is target
            }
            tasks += _tasks(number, point, target, jobs)
    return Plan(
        sorted(tasks, key=lambda task: -task.microseconds),
        engines=[[choice.engine.name for choice in row] for row in choices],
        reasons=[[choice.reason for choice in row] for row in choices],
    )


def _tasks(
    number: int, point: Point, target: Target, jobs: dict[int, tuple[Classifier, bool]]
) -> Iterator[Task]:
    """Stack short batches together, and cut long ones by classifier and then by labelling."""
    load = point.load
    seconds = sum(one.seconds(load, with_estimators) for one, with_estimators in jobs.values())
    is_long = target is CPU and seconds > LONGEST_SECONDS
    if is_long and len(jobs) > 1:
        for place, job in jobs.items():
            yield from _tasks(number, point, target, {place: job})
        return
    n_bytes = max(classifier.n_bytes(load) for classifier, _ in jobs.values())
    most, n_parts = target.stack_bytes() // n_bytes, 1
    if target is CPU:
        most = min(most, int(STACK_SECONDS / seconds))
    if is_long:
        [(classifier, with_estimators)] = jobs.values()
        n_parts = min(
            math.ceil(seconds / LONGEST_SECONDS), classifier.n_parts(load, with_estimators)
        )
    stacks = even_runs(load.n_batches, math.ceil(load.n_batches / max(most, 1)))
    first = point.size_index * load.n_batches
    for (start, stop), labellings in itertools.product(
        stacks, even_runs(load.n_labellings, n_parts)
    ):
        yield Task(
            point=number,
            for_signal=point.for_signal,
            batches=(first + start, first + stop),
            labellings=labellings,
            classifiers=[*jobs],
            on_gpu=target is not CPU,
            microseconds=1 + int(1e6 * seconds * (stop - start) / n_parts),
            n_bytes=n_bytes * (stop - start),
        )


def even_runs(n_items: int, n_runs: int) -> list[tuple[int, int]]:
    """Return the start and stop of runs of nearly equal length.

    Examples
    --------
    >>> even_runs(7, 3)
    [(0, 2), (2, 4), (4, 7)]
    """
    return list(itertools.pairwise(n_items * run // n_runs for run in range(n_runs + 1)))
