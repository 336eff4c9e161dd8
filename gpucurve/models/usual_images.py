"""Tell when a new image does not look like those that a model was trained on."""

import itertools
from typing import NamedTuple

import numpy as np

from gpucurve.data.dataset import Dataset
from gpucurve.features.case.appearance import N_OWN, Appearance
from gpucurve.models.training_range import MOST_SDS, outer_fence

N_FOLDS = 10
FEWEST_PATIENTS = 3
NORMAL_INTERDECILE_RANGE = 2.563
# A small or uniform cohort understates how images vary, so none of these three can be less.
LEAST_SD, LEAST_DISTANCE, LEAST_GAIN = 0.02, 1.5, 1.2
FITTED_SDS = 3  # An odd training image counts for no more than this in the correlations.
SHRINKAGE = 0.2  # of those correlations, towards none
FALSE_EXCHANGES = 0.01  # the share of held-out training images that may seem to have one


class UsualImages(NamedTuple):
    """The `Appearance` of the training images, and the two `limits` beyond which one is unlike it.

    The first is on its Mahalanobis distance from them. The second is on how many times smaller that
    becomes if two of its channels are exchanged, which shows sequences that were given in the wrong
    order. Both are set on held-out training patients.
    """

    median: np.ndarray
    sd: np.ndarray
    whitening: np.ndarray
    limits: np.ndarray

    @classmethod
    def of(cls, dataset: Dataset) -> "UsualImages | None":
        """Return None for a table, and for a cohort that has too few appearances."""
        patients = {name: number for number, name in enumerate(dataset.appearances)}
        if dataset.case_index is not None:
            cases, firsts = np.unique(dataset.case_index, return_index=True)
            names = (dataset.case_names[case] for case in cases)
            patients = dict(zip(names, dataset.patient_index[firsts].tolist(), strict=True))
        patients = {name: it for name, it in patients.items() if name in dataset.appearances}
        if len({*patients.values()}) < FEWEST_PATIENTS:
            return None
        tables = np.array([dataset.appearances[name] for name in patients], float)
        folds = np.unique([*patients.values()], return_inverse=True)[1] % N_FOLDS
        distances, gains = np.hstack(
            [cls._fitted(tables[folds != it])._oddness(tables[folds == it]) for it in {*folds}]
        )
        most_gain = np.quantile(gains, 1 - FALSE_EXCHANGES)
        limits = np.maximum([outer_fence(distances), most_gain], [LEAST_DISTANCE, LEAST_GAIN])
        return cls._fitted(tables)._replace(limits=limits)

    def excludes(self, appearance: Appearance | None) -> bool:
        """Return whether an image is unlike the usual ones. Missing values do not count."""
        if appearance is None:
            return False
        return bool((self._oddness(np.array([appearance], float))[:, 0] > self.limits).any())

    def is_whole(self) -> bool:
        n = len(self.median)
        return [array.shape for array in self] == [(n,), (n,), (n, n), (2,)]

    @classmethod
    def _fitted(cls, tables: np.ndarray) -> "UsualImages":
        points = _as_points(tables)
        is_measured = np.isfinite(points).any(axis=0)
        low, median, high = np.nanpercentile(np.where(is_measured, points, 0), [10, 50, 90], axis=0)
        median[~is_measured] = np.nan
        sd = np.maximum((high - low) / NORMAL_INTERDECILE_RANGE, LEAST_SD)
        scores = np.nan_to_num((points - median) / sd).clip(-FITTED_SDS, FITTED_SDS)
        covariance = (1 - SHRINKAGE) * scores.T @ scores / len(scores) + SHRINKAGE * np.eye(len(sd))
        return cls(median, sd, np.linalg.cholesky(np.linalg.inv(covariance)), np.full(2, np.inf))

    def _oddness(self, tables: np.ndarray) -> np.ndarray:
        """Return what each of the `limits` is on, (2, n_images)."""
        own, pairs = self._distances(tables), itertools.combinations(range(tables.shape[1]), 2)
        nearest = np.min([own, *(self._distances(_exchanged(tables, [*it])) for it in pairs)], 0)
        return np.array([own, own / np.maximum(nearest, 1e-9)])

    def _distances(self, tables: np.ndarray) -> np.ndarray:
        """Return the root mean square of each image's z-scores, after whitening them."""
        scores = ((_as_points(tables) - self.median) / self.sd).clip(-MOST_SDS, MOST_SDS)
        n_known = np.maximum(np.isfinite(scores).sum(axis=1), 1)
        return np.linalg.norm(np.nan_to_num(scores) @ self.whitening, axis=1) / np.sqrt(n_known)


def _as_points(tables: np.ndarray) -> np.ndarray:
    """Flatten each appearance, with the correlation of each pair of channels only once."""
    rows, columns = np.triu_indices(tables.shape[1], 1)
    own = tables[..., :N_OWN].reshape(len(tables), -1)
    return np.hstack([own, tables[:, rows, N_OWN + columns]])


def _exchanged(tables: np.ndarray, pair: list[int]) -> np.ndarray:
    """Return the appearances that the images would have with two channels exchanged."""
    order = np.arange(tables.shape[1])
    order[pair] = pair[::-1]
    return tables[:, order][..., np.r_[:N_OWN, N_OWN + order]]
