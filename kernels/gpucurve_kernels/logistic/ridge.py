"""Directions for an L2 penalty: Polak and Ribière's conjugate gradients.

The columns are uncorrelated, so the Hessian's diagonal, with every row given the mean curvature,
is a good preconditioner.
"""

from gpucurve_kernels.lanes import (
    LANES,
    Array,
    Scalar,
    any_order,
    float32,
    lane,
    sum_of_lanes,
    sync,
    team,
    teams,
)
from gpucurve_kernels.logistic.state import (
    COEFFICIENTS,
    CURVATURE,
    DIRECTION,
    FIRST_STEP,
    GRADIENT,
    LAST_GRADIENT,
    LAST_SIZE,
    LONGEST_STEP,
    PENALTY,
    PENALTY_CURVATURE,
    PENALTY_SLOPE,
    SLOPE,
    WEIGHT,
    ZERO,
    State,
)

ROUNDING = float32(1e-13)  # the square of the least change of a logit that float32 can resolve


@any_order
def ridge_directions(state: State, factors: Array, tolerance: Scalar) -> None:
    """Choose each unsolved fit's next direction, or mark it as solved.

    A fit is solved when the preconditioned gradient is `tolerance` times as long as its
    coefficients, and the gradient itself is under `tolerance` for each row.
    `factors`, (n_subsets, n_columns), are the columns' multiples of the penalty.
    """
    _, n_fits, n_logits, n_columns = state.columns.shape
    for fit in range(team(), n_fits, teams()):
        if not state.is_unsolved[fit]:
            continue
        numbers, factor = state.numbers[fit], factors[fit // (n_fits // len(factors))]
        penalty, curvature = numbers[PENALTY], numbers[CURVATURE] + float32(1e-12)
        size = overlap = length = along_last = plain_size = ZERO
        for logit in range(n_logits):
            coefficients = state.columns[COEFFICIENTS, fit, logit]
            of_loss = state.columns[GRADIENT, fit, logit]
            last = state.columns[LAST_GRADIENT, fit, logit]
            direction = state.columns[DIRECTION, fit, logit]
            for column in range(lane(), n_columns, LANES):
                own, value = penalty * factor[column], coefficients[column]
                gradient = of_loss[column] + own * value
                scaled = gradient / (curvature + own)
                size += gradient * scaled
                plain_size += gradient * gradient
                overlap += last[column] * scaled
                along_last += gradient * direction[column]
                length += (curvature + own) * value * value if own > ZERO else ZERO
                last[column] = gradient
        size, overlap = sum_of_lanes(size), sum_of_lanes(overlap)
        length, along_last = sum_of_lanes(length), sum_of_lanes(along_last)
        last_size, flat = numbers[LAST_SIZE], tolerance * numbers[WEIGHT]
        is_steep = sum_of_lanes(plain_size) > flat * flat
        sync()
        if not (is_steep or size > tolerance * tolerance * length + ROUNDING * curvature):
            if lane() == 0:
                state.is_unsolved[fit] = False
            continue

        kept = max((size - overlap) / last_size, ZERO) if last_size > ZERO else ZERO
        kept = kept if kept * along_last < float32(0.5) * size else ZERO
        penalty_slope = penalty_curve = curve = ZERO
        for logit in range(n_logits):
            coefficients = state.columns[COEFFICIENTS, fit, logit]
            last = state.columns[LAST_GRADIENT, fit, logit]
            direction = state.columns[DIRECTION, fit, logit]
            for column in range(lane(), n_columns, LANES):
                own = penalty * factor[column]
                move = kept * direction[column] - last[column] / (curvature + own)
                direction[column] = move
                penalty_slope += own * coefficients[column] * move
                penalty_curve += own * move * move
                curve += curvature * move * move
        penalty_slope, penalty_curve = sum_of_lanes(penalty_slope), sum_of_lanes(penalty_curve)
        slope, curve = kept * along_last - size, sum_of_lanes(curve) + penalty_curve
        if lane() == 0:
            numbers[SLOPE], numbers[LAST_SIZE] = slope, size
            numbers[PENALTY_SLOPE], numbers[PENALTY_CURVATURE] = penalty_slope, penalty_curve
            numbers[FIRST_STEP], numbers[LONGEST_STEP] = -slope / curve, float32(1e30)
