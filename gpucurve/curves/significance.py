"""Do the true labels beat random ones?

Both tests count rows without their sampling weights, which would set the true labelling apart.
"""

import math
from dataclasses import dataclass

import numpy as np

from gpucurve.curves.metrics import balanced_error
from gpucurve.record import Counts

LEVEL = 0.05
MIN_PERMUTATIONS = 19  # with fewer, a p-value cannot reach the level
MIN_SIZES = 3  # to fit three parameters


@dataclass(frozen=True, kw_only=True, eq=False)
class Significance:
    """The outcome of a protocol's test.

    Attributes
    ----------
    p_values : (n_classifiers, n_sizes)
        NaN with no random labellings.
    fitted : bool, (n_classifiers, n_sizes)
        The sizes that a curve may be fitted to.
    signal : bool or None
        None when there were too few random labellings to tell.
    p_value : float or None
        Of the whole study, where the protocol has one.
    """

    p_values: np.ndarray
    fitted: np.ndarray
    signal: bool | None
    p_value: float | None = None


def significance(counts: Counts, protocol: str, metric: str) -> Significance:
    n_classifiers, n_sizes, _, n_labellings, _ = counts.missed.shape
    everywhere = np.ones((n_classifiers, n_sizes), bool)
    if n_labellings == 1:
        return Significance(p_values=everywhere * np.nan, fitted=everywhere, signal=None)
    enough = n_labellings - 1 >= MIN_PERMUTATIONS
    if protocol == "paper":
        p_values = paper_p_values(_whole_errors(counts, metric))
        fitted = p_values < LEVEL
        signal = bool((fitted.sum(axis=1) >= MIN_SIZES).any())
        return Significance(p_values=p_values, fitted=fitted, signal=signal if enough else None)

    # The statistic is always the balanced error: renaming classes changes how common they are,
    # and the plain error would take a rare true class for signal.
    errors = balanced_error(counts.missed.sum(axis=2), counts.tested.sum(axis=1))
    p_value = float(permutation_p_values(errors.mean(axis=1).min(axis=0)))
    return Significance(
        p_values=permutation_p_values(errors),
        fitted=everywhere,
        signal=p_value <= LEVEL if enough else None,
        p_value=p_value,
    )


def permutation_p_values(errors: np.ndarray) -> np.ndarray:
    """Return the share of labellings (the last axis) that do as well as the first, the true one.

    Examples
    --------
    >>> float(permutation_p_values(np.array([0.2, 0.5, 0.2, 0.4])))
    0.5
    """
    return (errors <= errors[..., :1] + 1e-12).mean(axis=-1)


def paper_p_values(errors: np.ndarray) -> np.ndarray:
    """Return P_n (Eq. 2): the share of random-label runs that do as well as the true runs' mean.

    `errors` is (..., n_repeats, n_labellings), in whole numbers so that ties are exact.

    Examples
    --------
    >>> float(paper_p_values(np.array([[1, 2, 5], [3, 3, 4]])))
    0.25
    """
    true_total = errors[..., :1].sum(axis=-2, keepdims=True)
    return (errors.shape[-2] * errors[..., 1:] <= true_total).mean(axis=(-2, -1))


def _whole_errors(counts: Counts, metric: str) -> np.ndarray:
    """Return each run's error on the fixed test set, times a constant that makes it whole."""
    if metric == "error":
        return counts.missed.sum(axis=-1, dtype=np.int64)
    tested = counts.tested[0, 0, 0].tolist()
    common = math.lcm(*tested)
    return counts.missed.astype(object) @ np.array([common // rows for rows in tested], object)
