"""Sensitivity, specificity, AUC and Dice of each class against the rest."""

import numpy as np


def class_measures(
    confusion: np.ndarray, ranked: np.ndarray
) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Return each measure of each class against the rest, and its value by chance.

    Chance is a guesser that names the class as often as the classifier does. A measure that the
    test rows cannot give is NaN.

    Examples
    --------
    >>> measures = class_measures(np.array([[80, 10], [0, 10]]), np.ones((2, 2)))
    >>> [round(float(values[1]), 2) for values in measures["dice"]]
    [0.67, 0.13]
    """
    shares = confusion / confusion.sum(axis=(-2, -1), keepdims=True)
    hits = np.diagonal(shares, axis1=-2, axis2=-1)
    prevalence, called = shares.sum(axis=-1), shares.sum(axis=-2)
    with np.errstate(invalid="ignore", divide="ignore"):
        false_alarms = (called - hits) / (shares.sum(axis=(-2, -1))[..., None] - prevalence)
        return {
            "sensitivity": (hits / prevalence, called),
            "specificity": (np.clip(1 - false_alarms, 0, 1), 1 - called),
            "auc": (ranked[..., 0] / ranked[..., 1], np.full(hits.shape, 0.5)),
            "dice": (
                2 * hits / (prevalence + called),
                2 * prevalence * called / (prevalence + called),
            ),
        }
