"""Questions of forecasts: how many patients, and which classifier."""

import bisect
import itertools
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from gpucurve.curves.evidence import to_arcsine
from gpucurve.curves.forecast import Curve, logistic, on_grid

CLEAR = 0.9  # the probability from which one classifier is said to lead another
CALIBRATED_FROM = 1.3  # times the largest measured size: nearer, such probabilities are too sure
CANNOT_TELL = "cannot tell"
NOT_REACHABLE = "not reachable with these features"


@dataclass(frozen=True, kw_only=True)
class Recruitment:
    """The training patients with which a classifier comes down to an error.

    Attributes
    ----------
    patients, low, high : int or None
        Where the chance of being at the target passes 50%, 5% and 95%. None if that is not within
        `horizon` patients. None of them is below the smallest size that was measured.
    verdict : str
        ``reachable`` if there is a `high`, ``likely`` if only `patients`, ``unlikely`` if only
        `low`, and otherwise ``not reachable with these features``.
    """

    classifier: str
    target_error: float
    patients: int | None
    low: int | None
    high: int | None
    horizon: int
    verdict: str


@dataclass(frozen=True, kw_only=True)
class Crossover:
    """From `size` patients on, the curve of `better` lies below that of `worse`.

    Attributes
    ----------
    low, high : int or None
        The last size before at which `worse` leads with a probability of 90%, and the first after,
        beyond the pilot, at which `better` does.
    verdict : str
        ``clear`` if there are both, and otherwise ``cannot tell``.
    """

    size: int
    better: str
    worse: str
    low: int | None
    high: int | None
    verdict: str


def recruitment(curves: Mapping[str, Curve], target_error: float, horizon: int) -> Recruitment:
    """Plan for the curve that reaches the target first or, if none does, is likeliest to."""

    def first_size(curve: Curve, part: str) -> int:
        def is_reached(size: int) -> bool:
            return bool(getattr(curve.forecast(size), part) <= target_error)

        return bisect.bisect_left(range(horizon + 1), True, lo=int(curve.sizes[0]), key=is_reached)

    def rank(name: str) -> tuple[int, float]:
        size = first_size(curves[name], "error")
        return size, -curves[name].chance_of(target_error, min(size, horizon))

    name = min(curves, key=rank)
    sizes = [first_size(curves[name], part) for part in ("low", "error", "high")]
    low, patients, high = (size if size <= horizon else None for size in sizes)
    verdicts = (NOT_REACHABLE, "unlikely", "likely", "reachable")
    return Recruitment(
        classifier=name,
        target_error=target_error,
        patients=patients,
        low=low,
        high=high,
        horizon=horizon,
        verdict=verdicts[sum(size <= horizon for size in sizes)],
    )


def probability_best(curves: Mapping[str, Curve], size: int) -> dict[str, float]:
    """Return each curve's probability of having the lowest true error at a size."""
    centres, scale = _standing(curves, np.array([size]))
    quantiles = (np.arange(400) + 0.5) / 400
    draws = centres + scale * np.log(quantiles / (1 - quantiles))
    is_above = logistic((centres[:, None] - draws) / scale)
    is_above[np.diag_indices(len(curves))] = 1
    shares = is_above.prod(axis=0).mean(axis=1)
    return dict(zip(curves, (shares / shares.sum()).tolist(), strict=True))


def crossovers(curves: Mapping[str, Curve], horizon: int) -> list[Crossover]:
    """Return every crossing from the smallest measured size to the horizon, in order of size."""
    start, *_, last = next(iter(curves.values())).sizes
    sizes = np.unique(np.geomspace(start, horizon, 4000).round().astype(int))
    centres, scale = _standing(curves, sizes)
    is_calibrated = sizes >= CALIBRATED_FROM * last
    found = []
    for (first, own), (second, other) in itertools.combinations(
        zip(curves, centres, strict=True), 2
    ):
        first_leads = logistic((other - own) / (2**0.5 * scale))
        edges = [0, *(np.flatnonzero(np.diff(own < other)) + 1), len(sizes)]
        for begin, place, end in zip(edges, edges[1:], edges[2:], strict=False):
            swapped = other[place] <= own[place]
            leads = 1 - first_leads if swapped else first_leads
            before = sizes[begin:place][leads[begin:place] <= 1 - CLEAR].tolist()
            after = sizes[place:end][
                (leads >= CLEAR)[place:end] & is_calibrated[place:end]
            ].tolist()
            found.append(
                Crossover(
                    size=int(sizes[place]),
                    better=second if swapped else first,
                    worse=first if swapped else second,
                    low=max(before, default=None),
                    high=min(after, default=None),
                    verdict="clear" if before and after else CANNOT_TELL,
                )
            )
    return sorted(found, key=lambda crossover: crossover.size)


def _standing(curves: Mapping[str, Curve], sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the curves on the arcsine scale, and the scale of their doubt beside one another."""
    laws = [curve.power_law for curve in curves.values() if curve.power_law]
    variance = np.mean([curve.contrast**2 for curve in curves.values()], axis=0)
    return to_arcsine(np.array([law.error_at(sizes) for law in laws])), on_grid(
        sizes, variance**0.5
    )
