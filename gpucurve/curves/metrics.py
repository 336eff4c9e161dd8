"""Error rates from pooled counts. Pooling comes first, since one test set often lacks a class."""

import numpy as np


def balanced_error(missed: np.ndarray, tested: np.ndarray) -> np.ndarray:
    """Return the mean, over the classes on the last axis that were tested, of their error rates.

    Examples
    --------
    >>> float(balanced_error(np.array([0, 5, 0]), np.array([90, 10, 0])))
    0.25
    """
    return (missed / np.where(tested > 0, tested, 1)).sum(axis=-1) / (tested > 0).sum(axis=-1)


def missed_and_tested(confusion: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each class's wrong answers and all its rows, from (..., true, predicted)."""
    return (confusion * (1 - np.eye(confusion.shape[-1]))).sum(axis=-1), confusion.sum(axis=-1)


def error_of(confusion: np.ndarray, metric: str) -> np.ndarray:
    """Return a metric of confusion matrices, (..., true class, predicted class)."""
    missed, tested = missed_and_tested(confusion)
    if metric == "balanced_error":
        return balanced_error(missed, tested)
    return missed.sum(axis=-1) / tested.sum(axis=-1)


def chance_level(confusion: np.ndarray, metric: str) -> float:
    """Return the error of always answering the commonest class of one confusion matrix."""
    tested = confusion.sum(axis=-1)
    shares = (tested > 0) * 1.0 if metric == "balanced_error" else tested
    return float(1 - shares.max() / shares.sum())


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
