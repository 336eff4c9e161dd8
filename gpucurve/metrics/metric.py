"""What the rest of the package needs to know of a metric."""

from abc import ABC, abstractmethod

import numpy as np


class Metric(ABC):
    """A score of pooled predictions. Pooling comes first, since one test set often lacks a class.

    Every `confusion` has the true class on its last axis but one, and the predicted class on its
    last. Where patients matter, they are on the axis before those.

    Attributes
    ----------
    name : str
        As users type it.
    label : str
        As it is written in a sentence.
    balances_classes : bool
        Whether classifiers are trained with weights that give each class the same total.
    """

    name: str
    label: str
    balances_classes: bool

    @abstractmethod
    def value(self, confusion: np.ndarray) -> np.ndarray:
        """Return the metric of each confusion matrix."""

    @abstractmethod
    def chance(self, confusion: np.ndarray) -> float:
        """Return the metric of a classifier that ignores the features."""

    @abstractmethod
    def influence(self, confusion: np.ndarray) -> np.ndarray:
        """Return how far each patient pulls the pooled metric from its value. They sum to 0."""

    @abstractmethod
    def coin_variance(self, confusion: np.ndarray) -> float:
        """Return the metric's variance if a coin decided all of a patient's rows of a class."""

    @abstractmethod
    def patient_variance(
        self, confusion: np.ndarray, miss_products: np.ndarray, times_tested: np.ndarray
    ) -> float:
        """Return n times the variance of the metric when one model is tested on n patients."""

    @abstractmethod
    def whole_weights(self, tested: list[int]) -> tuple[list[int], int]:
        """Return what a mistake in each class adds to the metric, over a common denominator."""


def standard_error(influence: np.ndarray, times_tested: np.ndarray) -> np.ndarray:
    """Return the standard error that goes with `Metric.influence`, or with a difference of two."""
    n_patients = int(np.count_nonzero(times_tested))
    return np.sqrt((influence**2).sum(axis=-1) * n_patients / max(n_patients - 1, 1))
