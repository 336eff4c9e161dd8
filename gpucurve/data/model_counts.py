"""One trained model's predictions on a labelled cohort, summed by patient."""

import functools
from dataclasses import dataclass
from typing import Any, Self

import numpy as np


@dataclass(frozen=True, eq=False)
class ModelCounts:
    """A metric can be worked out from these sums for any resampling of the patients.

    Attributes
    ----------
    confusion : (n_patients, n_classes, n_classes)
        The weight of each patient's rows by true and by predicted class.
    levels : list of pairs of sparse arrays, each (n_patients, n_levels)
        For each class, the weight of the rows inside it and outside it, at each level of its
        probability from the lowest.
    """

    confusion: np.ndarray
    levels: list[tuple[Any, Any]]

    @classmethod
    def of(
        cls,
        probabilities: np.ndarray,
        predicted: np.ndarray,
        labels: np.ndarray,
        patients: np.ndarray,
        weights: np.ndarray,
        most_levels: int | None = None,
    ) -> Self:
        """`probabilities` is (n_classes, n_rows). Past `most_levels`, neighbours count as tied."""
        from scipy.sparse import csr_array

        n_patients, n_classes = patients.max() + 1, len(probabilities)
        confusion = np.zeros((n_patients, n_classes, n_classes))
        np.add.at(confusion, (patients, labels, predicted), weights)
        levels = []
        for label, own in enumerate(probabilities):
            ranks = np.unique(own, return_inverse=True)[1]
            if most_levels and ranks.max() >= most_levels:
                ranks = ranks * most_levels // (ranks.max() + 1)
            inside, outside = (
                csr_array((weights * side, (patients, ranks)), (n_patients, ranks.max() + 1))
                for side in (labels == label, labels != label)
            )
            levels.append((inside, outside))
        return cls(confusion, levels)

    @functools.cached_property
    def labels(self) -> list[int]:
        """The classes that these patients have."""
        return np.flatnonzero(self.confusion.sum(axis=(0, 2))).tolist()

    def of_patients(self, places: np.ndarray) -> Self:
        levels = [(inside[places], outside[places]) for inside, outside in self.levels]
        return type(self)(self.confusion[places], levels)

    def pooled(self, draws: np.ndarray) -> np.ndarray:
        """Return a confusion matrix for each row of `draws`, which counts each patient's copies."""
        return np.tensordot(draws, self.confusion, 1)
