"""What the rest of the package needs to know of a metric."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpucurve.data.counts import Counts
from gpucurve.data.model_counts import ModelCounts


@dataclass(frozen=True, kw_only=True)
class TestSpread:
    """How one trained model's score varies with the patients that it is tested on.

    Attributes
    ----------
    variance : float
        The variance of the loss on n test patients, times n.
    rows_worth : float or None
        If the loss is a share of rows, the independent rows that one patient is worth.
    is_clustered : bool
        Whether that was estimated from patients with several rows, and so is itself uncertain.
    """

    variance: float
    rows_worth: float | None = None
    is_clustered: bool = True


class Metric(ABC):
    """A score of the pooled test predictions.

    Curves are forecast as a *loss* from 0 to 1, which is the error itself, or 1 less the AUC or
    the Dice coefficient. Users see only the metric's own terms.

    Attributes
    ----------
    name : str
        As users type it.
    label, definition : str
        As it is written in a sentence, and as a methods paragraph defines it.
    higher_is_better : bool
    balances_classes : bool
        Whether classifiers are trained with weights that give each class the same total.
    chooses_threshold : bool
        Whether rows are marked at the threshold that suits the metric, and not by the best score.
    prior : str
        The metric whose backtested prior forecasts this one.
    site_gap : float
        The share of a classifier's lead over chance that is usually lost at a new site, where the
        features tell the sites apart perfectly.
    """

    name: str
    label: str
    definition: str
    higher_is_better = False
    balances_classes = True
    chooses_threshold = False
    prior = "balanced_error"
    site_gap = 0.25

    @abstractmethod
    def loss(self, counts: Counts) -> np.ndarray:
        """Return the measured loss, (n_classifiers, n_sizes). It is NaN where it has no value."""

    @abstractmethod
    def influence(self, counts: Counts) -> np.ndarray:
        """Return how far each patient pulls the loss, (n_classifiers, n_sizes, n_patients).

        The pulls sum to 0. They give standard errors in which a patient's rows err together.
        """

    @abstractmethod
    def shares(self, counts: Counts) -> np.ndarray:
        """Return what each patient counts for in the loss, (n_patients,). The shares sum to 1."""

    @abstractmethod
    def chance(self, weights: np.ndarray) -> float:
        """Return the lowest loss that ignoring the features gives, from `class_weights`."""

    def worst(self, counts: Counts) -> np.ndarray:
        """Return each classifier's loss if it had learned nothing. No forecast is worse."""
        return np.full(len(counts.confusion), self.chance(class_weights(counts)))

    @abstractmethod
    def test_spread(self, counts: Counts, classifier: int, loss: float) -> TestSpread:
        """Describe the testing of a model like the study's, whose true loss is `loss`."""

    @abstractmethod
    def of_model(self, tested: ModelCounts, draws: np.ndarray) -> np.ndarray:
        """Return one model's loss for each row of `draws`, which counts each patient's copies."""

    def obstacle(self, counts: Counts) -> str | None:
        """Return the reason, in a sentence, if a study cannot answer in this metric."""
        return None

    def refusal(self, has_masks: bool) -> str | None:
        """Return the reason, if it is known before training that the metric does not apply."""
        return None

    def value(self, loss: Any) -> Any:
        """Turn a loss into the metric's own terms. It also turns a value into a loss."""
        return 1 - loss if self.higher_is_better else loss

    def written(self, value: float) -> str:
        """Write a value as the field does: an error in percent, and a score as a fraction."""
        return f"{value:.3f}" if self.higher_is_better else f"{value:.1%}"

    @property
    def with_article(self) -> str:
        return f"{'an' if self.label[0] in 'aeiouAEIOU' else 'a'} {self.label}"


def standard_error(influence: np.ndarray, n_patients: int) -> np.ndarray:
    """Return the standard error that goes with `Metric.influence`, or with a difference of two."""
    return np.sqrt((influence**2).sum(axis=-1) * n_patients / max(n_patients - 1, 1))


def class_weights(counts: Counts) -> np.ndarray:
    """Return the tested weight of each patient in each class, (n_patients, n_classes)."""
    return counts.confusion[0].sum(axis=(0, 3))


def ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """Divide, with 0 where the denominator is 0."""
    return numerator / np.where(denominator > 0, denominator, np.inf)


def has_one_row_each(counts: Counts) -> bool:
    """Return whether every patient's test rows were always all right or all wrong together."""
    confusion = counts.confusion[0, -1]
    missed = confusion.sum(axis=(1, 2)) - np.trace(confusion, axis1=1, axis2=2)
    weights = ratio(confusion.sum(axis=(1, 2)), counts.times_tested[-1])
    is_one_class = np.count_nonzero(confusion.sum(axis=2), axis=1).max() == 1
    return bool(
        is_one_class and np.allclose(counts.miss_products[0, -1].sum(axis=(1, 2)), missed * weights)
    )
