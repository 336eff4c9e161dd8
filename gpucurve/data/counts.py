"""The counts that a study measures."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, kw_only=True, eq=False)
class Counts:
    """All that a study measured.

    Attributes
    ----------
    tested : int32, (n_sizes, n_repeats, n_labellings, n_classes)
        The test rows of each class that count for significance. Labelling 0 is the true one.
    missed : int32, (n_classifiers, n_sizes, n_repeats, n_labellings, n_classes)
        Those that were answered wrongly.
    confusion : float64, (n_classifiers, n_sizes, n_patients, n_classes, n_classes)
        Each test patient's rows by true and by predicted class, under the true labels. Rows carry
        their sampling weights, and the repeats are summed.
    training : float64, (n_classifiers, n_sizes, n_classes, n_classes)
        The same for the training rows of the first ten repeats, summed over the patients.
    ranked : float64, (n_classifiers, n_sizes, n_classes, 2)
        Of the pairs of a row in the class and one outside it that were tested together, the weight
        that was scored in the right order, and the weight of all.
    miss_products : float64, (n_classifiers, n_sizes, n_patients, n_classes, n_classes)
        A patient's missed weight of one class times that of another, summed over the repeats.
    times_tested : int64, (n_sizes, n_patients)
    """

    tested: np.ndarray
    missed: np.ndarray
    confusion: np.ndarray
    training: np.ndarray
    ranked: np.ndarray
    miss_products: np.ndarray
    times_tested: np.ndarray

    def of_true_labels(self, classifiers: list[int]) -> "Counts":
        """Return the counts of some classifiers, without the random labellings."""
        return Counts(
            tested=self.tested[:, :, :1],
            missed=self.missed[classifiers, :, :, :1],
            confusion=self.confusion[classifiers],
            training=self.training[classifiers],
            ranked=self.ranked[classifiers],
            miss_products=self.miss_products[classifiers],
            times_tested=self.times_tested,
        )


@dataclass(frozen=True, kw_only=True, eq=False)
class FewerRows:
    """The study at one size, under the true labels, with about half the rows from each patient."""

    size: int
    rows_per_patient: float
    counts: Counts
