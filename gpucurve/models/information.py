"""Entropy and information gain, in bits."""

from typing import Any

import numpy as np

from gpucurve.errors import InputError


def entropy(counts: Any) -> float:
    """Return the entropy H(Y) of counts or probabilities, in an array of any shape.

    Examples
    --------
    >>> round(entropy([8, 1]), 3), round(entropy([4, 5]), 3), entropy([0, 0])
    (0.503, 0.991, 0.0)
    """
    try:
        values = np.asarray(counts, float).ravel()
    except (TypeError, ValueError) as error:
        raise InputError(f"entropy takes the count of each class, not labels: {error}") from error
    if bad := values[~(np.isfinite(values) & (values >= 0))].tolist():
        raise InputError(
            f"`counts` has the value {bad[0]}. Give finite numbers that are not negative."
        )
    return float(entropies(values))


def entropies(counts: np.ndarray) -> np.ndarray:
    """Return the entropy along the last axis."""
    shares = counts / np.maximum(counts.sum(axis=-1, keepdims=True), np.finfo(float).tiny)
    return 0.0 - (shares * np.log2(np.where(shares > 0, shares, 1))).sum(axis=-1)


def joint_entropy(labels: Any, attribute: Any) -> float:
    """Return H(Y, X), given each row's label and its value of an attribute.

    Each distinct value is a category, and those that are missing (None or NaN) are one more.

    Examples
    --------
    >>> joint_entropy(["a", "a", "b", "b"], [1, 2, 1, 2])
    2.0
    """
    pairs = np.column_stack(_coded(labels, attribute))
    return entropy(np.unique(pairs, axis=0, return_counts=True)[1])


def conditional_entropy(labels: Any, attribute: Any) -> float:
    """Return H(Y | X) = H(Y, X) - H(X): the label's entropy once the attribute is known.

    Examples
    --------
    >>> conditional_entropy(["a", "a", "a", "b"], ["x", "x", None, None])
    0.5
    """
    _, values = _coded(labels, attribute)
    return max(joint_entropy(labels, attribute) - entropy(np.bincount(values)), 0.0)


def information_gain(labels: Any, attribute: Any) -> float:
    """Return H(Y) - H(Y | X): how much an attribute tells about the label.

    Each distinct value is a category. For a threshold on numbers, give ``values <= threshold``.

    Examples
    --------
    >>> information_gain(["a", "a", "b", "b"], [True, True, False, False])
    1.0
    """
    classes, _ = _coded(labels, attribute)
    return max(entropy(np.bincount(classes)) - conditional_entropy(labels, attribute), 0.0)


def _coded(labels: Any, attribute: Any) -> tuple[np.ndarray, np.ndarray]:
    import pandas as pd

    both = np.asarray(labels, object), np.asarray(attribute, object)
    if both[0].ndim != 1 or both[0].shape != both[1].shape:
        raise InputError(
            f"`labels` has the shape {both[0].shape}, but `attribute` has {both[1].shape}. "
            "Give one label and one value for each row."
        )
    first, second = (pd.factorize(values, use_na_sentinel=False)[0] for values in both)
    return first, second
