"""Questions of fitted curves: how many patients, and where one classifier overtakes another."""

import itertools
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from gpucurve.curves.forecast import Curve

HORIZON = 100_000  # patients; no pilot speaks for a larger cohort


@dataclass(frozen=True, kw_only=True)
class Crossover:
    """From `size` patients on, the curve of `better` lies below that of `worse`."""

    size: int
    better: str
    worse: str


def patients_for(curves: Iterable[Curve], target_error: float) -> int | None:
    """Return the fewest patients at which any curve is down to the target."""
    sizes = (curve.power_law.size_for(target_error) for curve in curves if curve.power_law)
    fewest = min(sizes, default=math.inf)
    return math.ceil(fewest - 1e-9) if fewest <= HORIZON else None


def crossovers(curves: Mapping[str, Curve]) -> list[Crossover]:
    """Return every crossing from the smallest measured size on, in order of size."""
    laws = {name: curve.power_law for name, curve in curves.items() if curve.power_law}
    sizes = np.arange(next(iter(curves.values())).sizes[0], HORIZON + 1)
    errors = {name: law.error_at(sizes) for name, law in laws.items()}
    found = []
    for first, second in itertools.combinations(laws, 2):
        first_leads = errors[first] < errors[second]
        for place in np.flatnonzero(np.diff(first_leads)) + 1:
            better, worse = (first, second) if first_leads[place] else (second, first)
            found.append(Crossover(size=int(sizes[place]), better=better, worse=worse))
    return sorted(found, key=lambda crossover: crossover.size)
