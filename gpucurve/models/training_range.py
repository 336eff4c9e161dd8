"""Tell when a new case lies far outside the training cohort, where no score has been tested."""

from typing import NamedTuple

import numpy as np

from gpucurve.data.dataset import Dataset
from gpucurve.features.origin import Origin
from gpucurve.features.pooling import moments

FAR_OUTSIDE = "its features lie far outside those of the training cohort"
MOST_SDS = 10  # No one feature counts for more.
MOST_POINTS = 20_000


class TrainingRange(NamedTuple):
    """The training points' mean and SD of each feature, and the distance at which one is far.

    A point is a row. For a model that draws maps, and whose cohort was extracted before cohorts had
    `appearances`, it is the mean of an image's rows. Its distance is the root mean square of its
    features' z-scores. The limit is the `outer_fence` of the training points' distances, each from
    all the others. So a few odd training cases cannot widen it.

    Examples
    --------
    >>> known = TrainingRange.of_points(np.random.default_rng(0).normal(size=(50, 4)))
    >>> known.excludes(np.array([[1.0, -1, 2, 0], [9, 9, np.nan, 0]])).tolist()
    [False, True]
    """

    mean: np.ndarray
    sd: np.ndarray
    limit: np.ndarray

    @classmethod
    def of(cls, dataset: Dataset) -> "TrainingRange | None":
        origin, features = Origin.of(dataset.settings), dataset.features
        if not origin.is_on_a_grid:
            return cls.of_points(features[:: 1 + len(features) // MOST_POINTS])
        # A map covers all the tissue, which cannot be compared with a chosen part of it.
        is_part = origin.recipe.unmarked == "ignore" or origin.recipe.has_lesions
        if dataset.appearances or is_part or dataset.case_index is None:
            return None
        cases = np.unique(dataset.case_index, return_inverse=True)[1]
        return cls.of_points(moments(features, dataset.weights, cases)[0])

    @classmethod
    def of_points(cls, points: np.ndarray) -> "TrainingRange":
        with np.errstate(all="ignore"):
            (mean,), (sd,) = moments(points, np.ones(len(points)), np.zeros(len(points), int))
            n, squares = np.isfinite(points).sum(axis=0), _squares(points, mean, sd)
            # A point's squared z-score, had it been left out of the mean and the SD.
            left_out = n * squares / np.maximum(n - 1 - squares, 1e-9)
        return cls(mean, sd, np.array([outer_fence(_distances(left_out))]))

    def excludes(self, points: np.ndarray) -> np.ndarray:
        """Return which points are far. Missing values and constant features do not count."""
        return _distances(_squares(points, self.mean, self.sd)) > self.limit[0]


def outer_fence(distances: np.ndarray) -> float:
    """Return Tukey's outer fence, or the 95th percentile if that is more."""
    lower, upper, usual = np.quantile(distances, [0.25, 0.75, 0.95])
    return float(max(upper + 3 * (upper - lower), usual))


def _squares(points: np.ndarray, mean: np.ndarray, sd: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):
        return np.where(sd > 0, (points - mean) / sd, np.nan) ** 2


def _distances(squares: np.ndarray) -> np.ndarray:
    n_known = np.count_nonzero(~np.isnan(squares), axis=1)
    return np.sqrt(np.nansum(np.minimum(squares, MOST_SDS**2), axis=1) / np.maximum(n_known, 1))
