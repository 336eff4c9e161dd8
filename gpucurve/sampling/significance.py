"""Do the true labels beat random ones?

Both tests count rows without their sampling weights, which would set the true labelling apart.
"""

from dataclasses import dataclass

import numpy as np

LEVEL = 0.05
MIN_PERMUTATIONS = 19  # with fewer, a p-value cannot reach the level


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


def untested(n_classifiers: int, n_sizes: int) -> Significance:
    """Return the outcome of a study that had no random labellings."""
    unknown = np.full((n_classifiers, n_sizes), np.nan)
    return Significance(
        p_values=unknown,
        fitted=np.ones(unknown.shape, bool),
        true_errors=unknown,
        random_errors=np.empty((*unknown.shape, 0)),
        signal=None,
    )
