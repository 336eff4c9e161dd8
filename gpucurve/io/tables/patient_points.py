"""Describe each patient by one point, so that the likeness of patients can be measured."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from gpucurve.data.dataset import Dataset
from gpucurve.data.magnitudes import units_of

MOST_FEATURES, MOST_SAMPLED = 128, 1000
# A very large cohort gives fewer rows of each patient, so as to stay near this many values.
MOST_VALUES, FEWEST_ROWS, MOST_ROWS = 2**23, 20, 500
# A feature is finely measured if two patients have the same value no more often than this.
MOST_TIES = 0.015


class PatientPoints:
    """The patients of a dataset as points, in the order of their first rows.

    Attributes
    ----------
    values : (n_points, n_features)
        The mean of each patient's rows, with all the features on one robust scale.
    patients : (n_points,)
        Each point's place in the dataset's `patient_names`.
    labels, sites : (n_points,), or None if there are no sites
        The label is 0 for a patient with rows of several classes, as masks give.
    name : callable
        Names a point in a message.
    """

    def __init__(self, dataset: Dataset, name: Callable[[int], str]) -> None:
        step = -(-len(dataset.feature_names) // MOST_FEATURES)
        n_patients, n_held = len(dataset.patient_names), MOST_VALUES // len(dataset.feature_names)
        n_wanted = np.clip(n_held, FEWEST_ROWS * n_patients, MOST_ROWS * n_patients)
        dataset = dataset.take(slice(None, None, max(len(dataset.labels) // n_wanted, 1)))
        values = _standardised(dataset.features[:, ::step])
        rows = np.flatnonzero(~np.isnan(values).all(axis=1))
        patients, firsts, inverse = np.unique(
            dataset.patient_index[rows], return_index=True, return_inverse=True
        )
        order = np.argsort(firsts)
        values = np.nan_to_num(values[rows], copy=False)
        self.values = values if len(patients) == len(rows) else _means(values, inverse)[order]
        self.patients, firsts = patients[order], rows[firsts[order]]
        self.feature_names = dataset.feature_names[::step]
        self.name = lambda point: name(int(self.patients[point]))
        has_one_class = np.count_nonzero(dataset.class_counts(), axis=1)[self.patients] == 1
        self.labels = np.where(has_one_class, dataset.labels[firsts] + 1, 0)
        self.sites = None if dataset.site_index is None else dataset.site_index[firsts]

    def __len__(self) -> int:
        return len(self.patients)

    @cached_property
    def originals(self) -> np.ndarray:
        """For each point, the first one with the same features and the same class."""
        mixture = np.random.default_rng(0).normal(size=self.values.shape[1])
        keys = (self.values * mixture).sum(axis=1) + self.labels * np.pi
        _, firsts, inverse = np.unique(keys, return_index=True, return_inverse=True)
        return firsts[inverse]

    @cached_property
    def ties(self) -> np.ndarray:
        """For each feature, the share of pairs of distinct points that have the same value."""
        distinct = evenly_spaced(np.unique(evenly_spaced(self.values), axis=0))
        n_pairs = len(distinct) * (len(distinct) - 1) / 2
        n_tied = n_pairs - ranks_of(distinct).sum(axis=0)
        return np.maximum(n_tied, 0.5) / max(n_pairs, 1)

    @property
    def is_fine(self) -> np.ndarray:
        """Which features are finely measured, unlike grades and flags."""
        return self.ties <= MOST_TIES

    @cached_property
    def residuals(self) -> np.ndarray:
        """The values less the means of their class and site, since sharing those is no likeness."""
        residuals = self.values
        for groups in (it for it in (self.labels, self.sites) if it is not None):
            is_large = np.bincount(groups)[groups, None] > 2
            residuals = residuals - _means(residuals, groups)[groups] * is_large
        return residuals

    @cached_property
    def fine_residuals(self) -> np.ndarray:
        return self.residuals[:, self.is_fine]


def _standardised(features: np.ndarray) -> np.ndarray:
    """Centre and scale each feature by its quantiles, and draw in its tails. NaN stays NaN."""
    sample = evenly_spaced(features).astype(np.float64)
    units = units_of(sample)
    ordered = np.sort(np.where(np.isfinite(sample), sample / units, np.nan), axis=0)
    last = (np.isfinite(ordered).sum(axis=0) - 1).clip(0)
    least, low, middle, high, most = (
        ordered[(last * share).round().astype(int), np.arange(len(last))]
        for share in (0, 0.1, 0.5, 0.9, 1)
    )
    spread = np.where(high > low, high - low, np.where(most > least, most - least, 1))
    with np.errstate(over="ignore", invalid="ignore"):
        values = np.arcsinh((features / units - middle) * (2 / spread))
    values[np.isinf(values)] = np.nan
    return values


def evenly_spaced(values: np.ndarray, most: int = MOST_SAMPLED) -> np.ndarray:
    """Return at most `most` rows, evenly spaced."""
    return values[:: max(-(-len(values) // most), 1)]


def _means(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    sums = np.array([np.bincount(groups, column) for column in values.T]).T
    return sums / np.bincount(groups).clip(1)[:, None]


def ranks_of(values: np.ndarray) -> np.ndarray:
    """Return, for each value, how many in its column are smaller."""
    order = values.argsort(axis=0)
    ordered, ranks = np.take_along_axis(values, order, axis=0), np.empty(values.shape)
    rises = np.diff(ordered, axis=0, prepend=ordered[:1]) > 0
    starts = np.maximum.accumulate(rises * np.arange(len(values))[:, None])
    np.put_along_axis(ranks, order, starts, axis=0)
    return ranks
