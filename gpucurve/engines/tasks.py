"""Cut a study into tasks. The number of workers has no say, so it cannot change a result."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gpucurve.classifiers.spec import Classifier
from gpucurve.classifiers.workload import Workload
from gpucurve.engines.choice import choose
from gpucurve.engines.estimator_engine import EstimatorEngine
from gpucurve.sampling.design import Design
from gpucurve_kernels.target import CPU, Target

# In seconds of one core. A stack is long enough to hide Python and short enough to share out
# evenly. A crash loses a running task, so tasks are short, unless one fit is long by itself.
STACK_SECONDS, LONGEST_SECONDS = 0.04, 5.0


@dataclass(frozen=True)
class Task:
    """Some repeats and labellings of one size, for some classifiers, by their numbers.

    `repeats` and `labellings` hold the start and the stop of a range.
    """

    size_index: int
    repeats: Sequence[int]
    labellings: Sequence[int]
    classifiers: Sequence[int]
    on_gpu: bool
    microseconds: int
    n_bytes: int


@dataclass(frozen=True)
class Plan:
    """The tasks, and for each classifier and size the engine's name and the reason for it."""

    tasks: list[Task]
    engines: list[list[str]]
    reasons: list[list[str]]


def workload(design: Design, size: int) -> Workload:
    n_train, n_test = design.most_rows(size)
    return Workload(
        n_train=n_train,
        n_test=n_test,
        n_features=design.pilot.features.shape[1],
        n_classes=len(design.pilot.class_names),
        n_labellings=1 + design.settings.permutations,
        n_batches=design.settings.repeats,
    )


def make_plan(loads: Sequence[Workload], classifiers: Sequence[Classifier], engine: str) -> Plan:
    """Choose engines by this process's hardware, and put the largest sizes first."""
    choices = [[choose(engine, one, load) for load in loads] for one in classifiers]
    tasks: list[Task] = []
    for size_index, load in reversed(list(enumerate(loads))):
        engines = [row[size_index].engine for row in choices]
        for target in dict.fromkeys(engine.target for engine in engines):
            jobs = {
                number: (classifiers[number], isinstance(engine, EstimatorEngine))
                for number, engine in enumerate(engines)
                if engine.target is target
            }
            tasks += _tasks(size_index, load, target, jobs)
    return Plan(
        tasks,
        engines=[[choice.engine.name for choice in row] for row in choices],
        reasons=[[choice.reason for choice in row] for row in choices],
    )


def _tasks(
    size_index: int, load: Workload, target: Target, jobs: dict[int, tuple[Classifier, bool]]
) -> Iterator[Task]:
    """Stack short batches together, and cut long ones by classifier and then by labelling."""
    seconds = sum(one.seconds(load, with_estimators) for one, with_estimators in jobs.values())
    is_long = target is CPU and seconds > LONGEST_SECONDS
    if is_long and len(jobs) > 1:
        for number, job in jobs.items():
            yield from _tasks(size_index, load, target, {number: job})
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
    for repeats, labellings in itertools.product(stacks, even_runs(load.n_labellings, n_parts)):
        n_repeats = repeats[1] - repeats[0]
        cost = 1 + int(1e6 * seconds * n_repeats / n_parts), n_bytes * n_repeats
        yield Task(size_index, repeats, labellings, [*jobs], target is not CPU, *cost)


def even_runs(n_items: int, n_runs: int) -> list[tuple[int, int]]:
    """Return the start and stop of runs of nearly equal length.

    Examples
    --------
    >>> even_runs(7, 3)
    [(0, 2), (2, 4), (4, 7)]
    """
    return list(itertools.pairwise(n_items * run // n_runs for run in range(n_runs + 1)))
