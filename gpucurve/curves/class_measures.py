"""Sensitivity, specificity, AUC and Dice of each class against the rest."""

import numpy as np

from gpucurve.data.counts import Counts
from gpucurve.metrics import dice


def class_measures(
    counts: Counts, classifier: int, has_case_labels: bool
) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Return each measure and its value by chance, both (n_sizes, n_classes). NaN is unknown.

    Chance is a guesser that names each class as often as the classifier does.
    """
    confusion, ranked = counts.confusion[classifier], counts.ranked[classifier]
    shares = confusion.sum(axis=1) / confusion.sum(axis=(1, 2, 3))[:, None, None]
    hits = np.diagonal(shares, axis1=1, axis2=2)
    prevalence, called = shares.sum(axis=2), shares.sum(axis=1)
    with np.errstate(invalid="ignore", divide="ignore"):
        false_alarms = (called - hits) / (prevalence.sum(axis=1, keepdims=True) - prevalence)
        measures = {
            "sensitivity": (hits / prevalence, called),
            "specificity": (np.clip(1 - false_alarms, 0, 1), 1 - called),
            "auc": (ranked[..., 0] / ranked[..., 1], np.full(hits.shape, 0.5)),
        }
        is_mixed = np.count_nonzero(confusion.sum(axis=(0, 3)), axis=1).max() > 1
        if counts.overlap is not None:
            background = np.full((2, len(hits), 1), np.nan)
            value, chance = np.concatenate([background, dice.by_class(counts, classifier)], axis=2)
            measures["dice"] = value, chance
        elif counts.placements is None and is_mixed and not has_case_labels:
            # A study from gpucurve 0.1 has only the Dice that is pooled over the patients.
            both = prevalence + called
            measures["dice"] = 2 * hits / both, 2 * prevalence * called / both
    return measures
