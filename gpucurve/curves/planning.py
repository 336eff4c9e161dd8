"""How many training patients a target takes."""

import bisect
import math
from dataclasses import dataclass

from gpucurve.curves.curve import COVERAGE, Forecast, Outline

LEAST_CLEARANCE = 3.5  # standard errors from chance, for a pilot to justify a sample size
NOT_REACHABLE = "not reachable with these features"


@dataclass(frozen=True)
class ClassCount:
    """The patients who are expected to have one class, at the pilot's prevalence."""

    training: int
    test: int | None
    total: int | None


@dataclass(frozen=True, kw_only=True)
class Plan:
    """A sample size, or the reason why the pilot does not justify one.

    Attributes
    ----------
    training : int or None
        The fewest training patients with whom `classifier` reaches `target` with the probability
        `assurance`. It is never below the smallest size that was measured.
    test : int or None
        The further patients who show, with the probability `power`, that it beats `bound`, if its
        `forecast` with `training` patients is right. `test_name` names the statistical test.
    total : int or None
        The patients to recruit, so that both are left after `dropout`.
    new_site : bool
        Whether the target is to be reached, on average, at sites that give no training patient.
    classes : dict of str to ClassCount
    reason : str or None
        Why `training` is None.
    assured : float or None
        The value that `at` patients reach with the probability `assurance`.
    width, width_with_double_pilot : float or None
        The width of the 90% interval at `at` patients, and what a pilot twice as large would give.
    """

    classifier: str | None
    metric: str
    target: float
    assurance: float
    dropout: float
    bound: float
    power: float
    new_site: bool = False
    training: int | None = None
    test: int | None = None
    test_name: str | None = None
    total: int | None = None
    classes: dict[str, ClassCount]
    forecast: Forecast | None = None
    reason: str | None = None
    at: int
    assured: float | None = None
    width: float | None = None
    width_with_double_pilot: float | None = None


@dataclass(frozen=True, kw_only=True)
class Recruitment:
    """The range of the training patients with whom a classifier comes down to an error.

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


def first_size(outline: Outline, loss: float, assurance: float, sizes: range) -> int | None:
    """Return the first of some sizes at which a loss is reached with this probability."""
    place = bisect.bisect_left(sizes, True, key=lambda it: outline.quantile(it, assurance) <= loss)
    return sizes[place] if place < len(sizes) else None


def recruitment(name: str, outline: Outline, target_error: float, sizes: range) -> Recruitment:
    probabilities = (1 - COVERAGE) / 2, 0.5, (1 + COVERAGE) / 2
    low, patients, high = (first_size(outline, target_error, it, sizes) for it in probabilities)
    verdicts = (NOT_REACHABLE, "unlikely", "likely", "reachable")
    return Recruitment(
        classifier=name,
        target_error=target_error,
        patients=patients,
        low=low,
        high=high,
        horizon=sizes[-1],
        verdict=verdicts[sum(size is not None for size in (low, patients, high))],
    )


def with_dropout(n_patients: int, dropout: float) -> int:
    """Return the patients to recruit so that this many are left.

    Examples
    --------
    >>> with_dropout(90, 0.1), with_dropout(91, 0.1)
    (100, 102)
    """
    return math.ceil(n_patients / (1 - dropout) - 1e-9)


def apportioned(n_patients: int, counts: list[int], n_pilot: int) -> list[int]:
    """Scale the pilot's patients of each class up, so that classes that shared it out still do.

    Examples
    --------
    >>> apportioned(10, [1, 1, 1], 3), apportioned(10, [3, 2], 3)
    ([4, 3, 3], [10, 7])
    """
    exact = [n_patients * count / n_pilot for count in counts]
    whole = [math.floor(it) for it in exact]
    by_remainder = sorted(range(len(exact)), key=lambda place: whole[place] - exact[place])
    for place in by_remainder[: round(sum(exact)) - sum(whole)]:
        whole[place] += 1
    return whole
