"""Open each case and do some work on it, on threads or on a cluster."""

from collections.abc import Callable, Iterator, Mapping
from typing import TypeVar

from gpucurve.errors import InputError
from gpucurve.features.appearance import Map
from gpucurve.io.images.scan import Scan, open_scan
from gpucurve.io.manifest.reading import Case
from gpucurve.parallel.executors import Workers

LARGE_CASE_VALUES = 2**24

Result = TypeVar("Result")


def each_case(
    workers: Workers,
    cases: Mapping[int, Case],
    microns_per_pixel: float | None,
    work: Callable[[int, Scan, Map], Result],
) -> Iterator[Result | InputError]:
    """Yield each case's result in order, or what is wrong with it. `work` is given its number.

    On threads, small cases run side by side. Large ones run one at a time and share out their
    tiles, so that more threads do not mean more volumes in memory, and one slide uses every core.
    A cluster's workers are given a case each, as paths.
    """
    shared, most = workers.share(work), LARGE_CASE_VALUES if workers.is_local else float("inf")
    futures = {
        at: workers.submit(_attempt, shared, at, case, microns_per_pixel, map, most)
        for at, case in cases.items()
    }
    for at, case in cases.items():
        outcome = futures.pop(at).result()
        while outcome is None:
            outcome = _attempt(work, at, case, microns_per_pixel, workers.pool.map, float("inf"))
        yield outcome


def _attempt(
    work: Callable[[int, Scan, Map], Result],
    at: int,
    case: Case,
    microns_per_pixel: float | None,
    each: Map,
    most_values: float,
) -> Result | InputError | None:
    try:
        with open_scan(case, microns_per_pixel) as scan:
            return work(at, scan, each) if scan.n_values <= most_values else None
    except InputError as error:
        return InputError(f"{case.place}: {error}")
