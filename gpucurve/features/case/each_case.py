"""Open each case and call a function on it, on threads or on a cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from typing import Any

from gpucurve.errors import InputError
from gpucurve.io.images.case import Case
from gpucurve.io.images.scan import AS_STORED, Resolution, Scan, open_scan
from gpucurve.io.manifest.problems import Problems
from gpucurve.parallel.executors import Workers

LARGE_CASE_VALUES = 2**24
AHEAD = 4  # cases for each thread


type ParallelMap = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]
"""Applies a function to the tiles of one case. It is the built-in `map`, or a thread pool's."""

type Work[Result] = Callable[[int, Scan, ParallelMap], Result]
"""A function of a case's index, its open files, and the `ParallelMap` for its tiles."""


def run_each[Result](
    workers: Workers,
    cases: Mapping[int, Case],
    work: Work[Result],
    resolution: Resolution,
) -> Iterator[Result]:
    """Yield the result of each case in order, and stop at the first `InputError`."""
    for outcome in _outcomes(workers, cases, work, resolution):
        if isinstance(outcome, InputError):
            raise outcome
        yield outcome


def run_all[Result](
    workers: Workers,
    cases: Sequence[Case],
    work: Work[Result],
    problems: Problems,
    resolution: Resolution = AS_STORED,
    on_done: Callable[[int], None] | None = None,
) -> list[Result]:
    """Return the results of the cases that succeed, and add the errors of the rest to `problems`.

    `on_done` is called with the number of cases that have been tried so far.
    """
    results = []
    outcomes = _outcomes(workers, dict(enumerate(cases)), work, resolution)
    for n_done, outcome in enumerate(outcomes, start=1):
        if isinstance(outcome, InputError):
            problems.add(None, str(outcome))
        else:
            results.append(outcome)
        if on_done:
            on_done(n_done)
    return results


def in_order[Result](
    workers: Workers, function: Callable[..., Result], tasks: Iterable[Sequence[Any]]
) -> Iterator[Result]:
    """Yield the result for each task's arguments. Only a few results ever wait in memory."""
    started: deque[Future[Result]] = deque()
    most = AHEAD * workers.n_threads
    for arguments in tasks:
        started.append(workers.submit(function, *arguments))
        if len(started) > most:
            yield started.popleft().result()
    while started:
        yield started.popleft().result()


def _outcomes[Result](
    workers: Workers,
    cases: Mapping[int, Case],
    work: Work[Result],
    resolution: Resolution,
) -> Iterator[Result | InputError]:
    """Yield each case's result or error, in order.

    On threads, small cases run side by side. Large ones run one at a time, with their tiles spread
    over the threads. So more threads do not mean more volumes in memory, and one slide can use
    every core. On a cluster, each worker is sent the paths of one case.
    """
    shared, most = workers.share(work), LARGE_CASE_VALUES if workers.is_local else float("inf")
    tasks = [(shared, index, case, resolution, map, most) for index, case in cases.items()]
    for (index, case), outcome in zip(
        cases.items(), in_order(workers, _attempt, tasks), strict=True
    ):
        while outcome is None:
            outcome = _attempt(work, index, case, resolution, workers.pool.map, float("inf"))
        yield outcome


def _attempt[Result](
    work: Work[Result],
    index: int,
    case: Case,
    resolution: Resolution,
    parallel_map: ParallelMap,
    most_values: float,
) -> Result | InputError | None:
    """Return a case's result or its error, or None if it has more than `most_values` values."""
    try:
        with open_scan(case, resolution) as scan:
            return work(index, scan, parallel_map) if scan.n_values <= most_values else None
    except InputError as error:
        return InputError(f"{case.place}: {error}")
