"""Which classifier will be best, and where one overtakes another."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from gpucurve.curves.curve import Outline

CLEAR = 0.9  # the probability from which one classifier is said to lead the others
CLEAR_CROSSING = 0.97  # the same, on each side of a crossing
SURPRISE = 0.04  # the share of pilots whose order of the classifiers tells nothing
CALIBRATED_FROM = 2  # times the largest measured size: nearer, such probabilities are too sure
CANNOT_TELL = "cannot tell"


@dataclass(frozen=True, kw_only=True)
class Crossover:
    """From `size` patients on, the curve of `better` lies below that of `worse`.

    Attributes
    ----------
    low, high : int or None
        The last size before it at which `worse` leads with a probability of 97%, and the first
        after it, well beyond the pilot, at which `better` does.
    verdict : str
        Always ``cannot tell``: in the backtest, even a crossing that had both `low` and `high` came
        true less than nine times in ten.
    """

    size: int
    better: str
    worse: str
    low: int | None
    high: int | None
    verdict: str = CANNOT_TELL


def chances_of_leading(centres: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Return the probability that each classifier, on the first axis, has the lowest true loss."""
    odds = np.exp((centres.min(axis=0) - centres) / scale)
    return (1 - SURPRISE) * odds / odds.sum(axis=0) + SURPRISE / len(centres)


def probability_best(outlines: Mapping[str, Outline], size: int) -> dict[str, float]:
    chances = chances_of_leading(*_standing(outlines, np.array([size])))
    return dict(zip(outlines, chances[:, 0].tolist(), strict=True))


def crossovers(outlines: Mapping[str, Outline], measured: range, horizon: int) -> list[Crossover]:
    """Return every crossing from the smallest measured size to the horizon, in order of size."""
    sizes = np.unique(np.geomspace(measured.start, horizon, 1000).round().astype(int))
    centres, scale = _standing(outlines, sizes)
    is_calibrated, found = sizes >= CALIBRATED_FROM * measured.stop, []
    for pair in itertools.combinations(range(len(outlines)), 2):
        first, second = ([*outlines][place] for place in pair)
        own, other = both = centres[[*pair]]
        first_leads = chances_of_leading(both, scale)[0]
        apart = np.flatnonzero(own != other)  # curves coincide where both are at chance
        edges = [0, *apart[1:][np.diff((own < other)[apart])], len(sizes)]
        for begin, place, end in zip(edges, edges[1:], edges[2:], strict=False):
            is_second = other[place] < own[place]
            leads = 1 - first_leads if is_second else first_leads
            before = sizes[begin:place][leads[begin:place] <= 1 - CLEAR_CROSSING].tolist()
            after = sizes[place:end][
                ((leads >= CLEAR_CROSSING) & is_calibrated)[place:end]
            ].tolist()
            found.append(
                Crossover(
                    size=int(sizes[place]),
                    better=second if is_second else first,
                    worse=first if is_second else second,
                    low=max(before, default=None),
                    high=min(after, default=None),
                )
            )
    return sorted(found, key=lambda crossover: crossover.size)


def _standing(outlines: Mapping[str, Outline], sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the curves on the arcsine scale, and the scale of the doubt about their order."""
    centres = np.array([it.at(sizes, it.centre) for it in outlines.values()])
    log_scales = [it.at(sizes, np.log(it.contrast)) for it in outlines.values()]
    return centres, np.exp(np.mean(log_scales, axis=0))
