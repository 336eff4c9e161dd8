"""The arrays in which the solver keeps all the fits of a stack."""

from typing import NamedTuple

from gpucurve_kernels.lanes import Array, float32

ZERO, HALF, ONE = float32([0, 0.5, 1])

# The planes of `State.rows`. A residual is a row's weight times its probability less its outcome,
# and a change is what one step along the direction adds to its logit.
LOGITS, CHANCES, RESIDUALS, CHANGES = range(4)

# The planes of `State.columns`. The gradient is that of the loss, without the penalty.
COEFFICIENTS, GRADIENT, DIRECTION, LAST_GRADIENT = range(4)

# The columns of `State.numbers`.
PENALTY = 0  # 1 / C, for weights whose mean is 1
CURVATURE = 1  # the sum over the rows of weight * p * (1 - p), averaged over the logits
SLOPE = 2  # of the objective along the direction, at its start
PENALTY_SLOPE, PENALTY_CURVATURE = 3, 4  # the penalty's first two derivatives along the direction
FIRST_STEP, LONGEST_STEP = 5, 6  # the step to try first, and the longest that is allowed
WEIGHT = 7  # of all the rows
LAST_SIZE = 8  # the squared length of the last gradient; 0 restarts the conjugate gradients


class State(NamedTuple):
    """All but `labels` and `is_unsolved` are float32. Fits are numbered through the subsets.

    Attributes
    ----------
    labels, weights : (n_fits, n_rows)
    rows : (4, n_fits, n_logits, n_rows)
    columns : (4, n_fits, n_logits, n_columns)
    numbers : (n_fits, 9)
    is_unsolved : (n_fits,)
    """

    labels: Array
    weights: Array
    rows: Array
    columns: Array
    numbers: Array
    is_unsolved: Array
