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
    true_errors, random_errors : (n_classifiers, n_sizes) and (n_classifiers, n_sizes, n_random)
        What the test compares.
    signal : bool or None
        None when there were too few random labellings to tell.
    p_value : float or None
        Of the whole study, where the protocol has one.
    """

    p_values: np.ndarray
    fitted: np.ndarray
    true_errors: np.ndarray
    random_errors: np.ndarray
    signal: bool | None
    p_value: float | None = None


def significance(counts: Counts, protocol: str, metric: str) -> Significance:
    n_classifiers, n_sizes, _, n_labellings, _ = counts.missed.shape
    everywhere = np.ones((n_classifiers, n_sizes), bool)
    enough = n_labellings - 1 >= MIN_PERMUTATIONS
    if protocol == "paper" and n_labellings > 1:
        whole, unit = _whole_errors(counts, metric)
        p_values, errors = paper_p_values(whole), (whole / unit).astype(float)
        fitted = p_values < LEVEL
        return Significance(
            p_values=p_values,
            fitted=fitted,
            true_errors=errors[..., 0].mean(axis=2),
            random_errors=errors[..., 1:].reshape(n_classifiers, n_sizes, -1),
            signal=bool((fitted.sum(axis=1) >= MIN_SIZES).any()) if enough else None,
        )

    # The statistic is always the balanced error: renaming classes changes how common they are,
    # and the plain error would take a rare true class for signal.
    errors = balanced_error(counts.missed.sum(axis=2), counts.tested.sum(axis=1))
    p_value = float(permutation_p_values(errors.mean(axis=1).min(axis=0)))
    return Significance(
        p_values=permutation_p_values(errors) if n_labellings > 1 else everywhere * np.nan,
        fitted=everywhere,
        true_errors=errors[..., 0],
        random_errors=errors[..., 1:],
        signal=p_value <= LEVEL if enough else None,
        p_value=p_value if n_labellings > 1 else None,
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


def _whole_errors(counts: Counts, metric: str) -> tuple[np.ndarray, int]:
    """Return each run's error on the fixed test set as a whole numerator, and the denominator."""
    tested = counts.tested[0, 0, 0].tolist()
    if metric == "error":
        return counts.missed.sum(axis=-1, dtype=np.int64), sum(tested)
    common = math.lcm(*tested)
    shares = np.array([common // rows for rows in tested], object)
    return counts.missed.astype(object) @ shares, common * len(tested)
