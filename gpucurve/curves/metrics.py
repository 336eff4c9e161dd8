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


def error_of(confusion: np.ndarray, metric: str) -> np.ndarray:
    """Return a metric of confusion matrices, (..., true class, predicted class)."""
    tested = confusion.sum(axis=-1)
    missed = (confusion * (1 - np.eye(confusion.shape[-1]))).sum(axis=-1)
    if metric == "balanced_error":
        return balanced_error(missed, tested)
    return missed.sum(axis=-1) / tested.sum(axis=-1)


def chance_level(confusion: np.ndarray, metric: str) -> float:
    """Return the error of always answering the commonest class of one confusion matrix."""
    tested = confusion.sum(axis=-1)
    shares = (tested > 0) * 1.0 if metric == "balanced_error" else tested
    return float(1 - shares.max() / shares.sum())
