"""Cut an experiment into tasks. The workers have no say in the cut, so cannot change a result."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gpucurve.classifiers.spec import Classifier
from gpucurve.classifiers.workload import Workload, seconds_to_count
from gpucurve.engines.batch_runner import RESCORED_ROWS, Stack
from gpucurve.engines.choice import Choice, choose_together
from gpucurve.engines.estimator_engine import EstimatorEngine
from gpucurve.sampling.design import Batches, Design
from gpucurve_kernels.parts import even_runs
from gpucurve_kernels.target import CPU, Target

# In seconds of one core. A stack is long enough to hide Python and short enough to share out
# evenly. A crash loses a running task, so tasks are short, unless one fit is long by itself.
STACK_SECONDS, LONGEST_SECONDS = 0.1, 5.0

# A GPU gets through this much work of one core in a second or less. Its stacks are longer only
# where they would otherwise have too few fits to fill it.
GPU_STACK_SECONDS, FITS_TO_FILL_A_GPU = 20.0, 2000
MOST_PADDED_ROWS = 4096  # smaller sizes join a GPU's stack only if it has at most this many rows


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
    """A stack of batches, for some classifiers. All are given by their numbers.

    `batches` and `labellings` hold the start and the stop of a range. `point` is the last batch's.
    On a GPU the stack may reach back into smaller sizes at which the classifiers are the same.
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


def seconds_for(design: Design, classifiers: Sequence[Classifier], engine: str) -> float:
    """Estimate one core's time for a design's fits, without choosing an engine for each."""
    return sum(
        point.load.n_batches
        * _seconds(point.version_of(one), point.load, engine in one.spec.libraries)
        for point in points_of(design)
        for one in classifiers
    )


def _seconds(classifier: Classifier, load: Workload, with_estimators: bool) -> float:
    return classifier.seconds(load, with_estimators) + seconds_to_count(load)


def make_plan(
    points: Sequence[Point],
    classifiers: Sequence[Classifier],
    engine: str,
    threads_a_gpu: int | None = 1,
) -> Plan:
    """Choose engines by this process's hardware, and put the longest tasks first."""
    versions = [[point.version_of(one) for point in points] for one in classifiers]
    choices = _choices(points, versions, engine, threads_a_gpu)
    tasks: list[Task] = []
    for number, point in enumerate(points):
        engines = [row[number].engine for row in choices]
        for target in dict.fromkeys(engine.target for engine in engines):
            jobs = {
                place: (versions[place][number], isinstance(engine, EstimatorEngine))
                for place, engine in enumerate(engines)
                if engine.target is target and engine.name != "cuda"
            }
            tasks += _tasks(number, point, target, jobs) if jobs else ()
    for numbers, places in _runs_on_a_gpu(points, versions, choices).items():
        target = choices[places[0]][numbers[0]].engine.target
        own = {place: versions[place][numbers[0]] for place in places}
        tasks += _gpu_tasks({number: points[number] for number in numbers}, target, own)
    return Plan(
        sorted(tasks, key=lambda task: -task.microseconds),
        engines=[[choice.engine.name for choice in row] for row in choices],
        reasons=[[choice.reason for choice in row] for row in choices],
    )


def _choices(
    points: Sequence[Point], versions: list[list[Classifier]], engine: str, n_threads: int | None
) -> list[list[Choice]]:
    """Weigh each classifier's curve as one job, and its test of signal as another."""
    jobs = [
        [
            (one, point.load)
            for one, point in zip(row, points, strict=True)
            if point.for_signal == it
        ]
        for row in versions
        for it in (False, True)
    ]
    chosen = choose_together(engine, jobs, n_threads)
    return [curve + signal for curve, signal in itertools.batched(chosen, 2)]


def _runs_on_a_gpu(
    points: Sequence[Point], versions: list[list[Classifier]], choices: list[list[Choice]]
) -> dict[tuple[int, ...], list[int]]:
    """Return each run of points that can share a launch, with the classifiers for which it can."""
    runs: dict[tuple[int, ...], list[int]] = {}
    for place, (own, chosen) in enumerate(zip(versions, choices, strict=True)):
        likenesses = [
            (choice.engine.name, point.for_signal, one.settings, _is_long(point) and point)
            for choice, point, one in zip(chosen, points, own, strict=True)
        ]
        for (name, *_), run in itertools.groupby(range(len(points)), likenesses.__getitem__):
            if name == "cuda":
                runs.setdefault(tuple(run), []).append(place)
    return runs


def _is_long(point: Point) -> bool:
    return point.load.n_train > MOST_PADDED_ROWS


def _gpu_tasks(
    points: dict[int, Point], target: Target, classifiers: dict[int, Classifier]
) -> Iterator[Task]:
    """Cut a run of points into stacks, from the largest size down. Long work goes by classifier."""
    of_batches = {
        point.size_index * point.load.n_batches + repeat: number
        for number, point in points.items()
        for repeat in range(point.load.n_batches)
    }
    seconds = {
        number: sum(one.seconds(point.load) for one in classifiers.values())
        for number, point in points.items()
    }
    if (
        len(classifiers) > 1
        and sum(map(seconds.__getitem__, of_batches.values())) > GPU_STACK_SECONDS
    ):
        for place, one in classifiers.items():
            yield from _gpu_tasks(points, target, {place: one})
        return
    is_spread = all(one.spec.spreads_one_fit for one in classifiers.values())
    first, stop, room = min(of_batches), max(of_batches) + 1, target.stack_bytes()
    while stop > first:
        point = points[number := of_batches[stop - 1]]
        n_bytes = max(one.n_bytes(point.load) for one in classifiers.values())
        fewest = 1 if is_spread else -(-FITS_TO_FILL_A_GPU // point.load.n_labellings)
        most = min(max(int(GPU_STACK_SECONDS / seconds[number]), fewest), room // n_bytes)
        start = max(stop - max(most, 1), first)
        yield Task(
            point=number,
            for_signal=point.for_signal,
            batches=(start, stop),
            labellings=(0, point.load.n_labellings),
            classifiers=[*classifiers],
            on_gpu=True,
            microseconds=1 + int(1e6 * sum(seconds[of_batches[it]] for it in range(start, stop))),
            n_bytes=n_bytes * (stop - start),
        )
        stop = start


def _tasks(
    number: int, point: Point, target: Target, jobs: dict[int, tuple[Classifier, bool]]
) -> Iterator[Task]:
    """Stack short batches together, and cut long ones by classifier and then by labelling."""
    load = point.load
    seconds = sum(_seconds(one, load, with_estimators) for one, with_estimators in jobs.values())
    is_long = seconds > LONGEST_SECONDS
    if is_long and len(jobs) > 1:
        for place, job in jobs.items():
            yield from _tasks(number, point, target, {place: job})
        return
    n_bytes = max(classifier.n_bytes(load) for classifier, _ in jobs.values())
    most, n_parts = min(target.stack_bytes() // n_bytes, int(STACK_SECONDS / seconds)), 1
    if is_long:
        [(classifier, with_estimators)] = jobs.values()
        n_parts = min(
            math.ceil(seconds / LONGEST_SECONDS), classifier.n_parts(load, with_estimators)
        )
    stacks = even_runs(load.n_batches, math.ceil(load.n_batches / max(most, 1)))
    first = point.size_index * load.n_batches
    for stack, labellings in itertools.product(stacks, even_runs(load.n_labellings, n_parts)):
        yield Task(
            point=number,
            for_signal=point.for_signal,
            batches=(first + stack.start, first + stack.stop),
            labellings=(labellings.start, labellings.stop),
            classifiers=[*jobs],
            on_gpu=target is not CPU,
            microseconds=1 + int(1e6 * seconds * len(stack) / n_parts),
            n_bytes=n_bytes * len(stack),
        )
