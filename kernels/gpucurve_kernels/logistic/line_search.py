"""Move each fit along its direction, and bring its probabilities and residuals up to date.

The search follows the objective's slope to 0 and never evaluates the objective, whose changes
near the optimum would be lost in the rounding of a float32.
"""

from gpucurve_kernels.bits import exp_below_zero
from gpucurve_kernels.lanes import (
    LANES,
    Array,
    Scalar,
    any_order,
    float32,
    lane,
    sum_of_lanes,
    team,
    teams,
    uint8,
)
from gpucurve_kernels.logistic.state import (
    CHANCES,
    CHANGES,
    COEFFICIENTS,
    CURVATURE,
    DIRECTION,
    FIRST_STEP,
    LOGITS,
    LONGEST_STEP,
    ONE,
    PENALTY_CURVATURE,
    PENALTY_SLOPE,
    RESIDUALS,
    SLOPE,
    ZERO,
    State,
)

MOST_TRIES = 12
FLAT_ENOUGH = float32(0.1)  # of the slope at the start
MOST_GROWTH = float32(4)  # times the last move, after a step that was too short
MARGIN = float32(0.1)  # of an interval: how far from its ends the next try must lie


def step_one_logit(state: State) -> None:
    """Step each unsolved fit of two classes. One whose slope is 0 is only evaluated."""
    for fit in range(team(), len(state.numbers), teams()):
        if state.is_unsolved[fit]:
            search(state, fit, None)


def step_many_logits(state: State, scratch: Array) -> None:
    """Do the same for more classes. `scratch` is float32, (n_teams, 3, n_rows)."""
    for fit in range(team(), len(state.numbers), teams()):
        if state.is_unsolved[fit]:
            search(state, fit, scratch[team()])


def search(state: State, fit: int, scratch: Array | None) -> None:
    """Find a step by the secant method: outwards until the slope turns, and then in between."""
    numbers = state.numbers[fit]
    start, longest, step = numbers[SLOPE], numbers[LONGEST_STEP], numbers[FIRST_STEP]
    low, low_slope, high, high_slope = ZERO, start, ZERO, ZERO
    taken = curvature = ZERO
    for _ in range(MOST_TRIES):
        if scratch is None:
            slope, curvature = move_one_logit(state, fit, step - taken)
        else:
            slope, curvature = move_many_logits(state, fit, step - taken, scratch)
        taken = step
        slope += numbers[PENALTY_SLOPE] + step * numbers[PENALTY_CURVATURE]
        if abs(slope) <= -FLAT_ENOUGH * start or (slope < ZERO and step == longest):
            break
        if slope > ZERO:
            high, high_slope = step, slope
        elif high > ZERO:
            low, low_slope = step, slope
        else:
            reach = (step - low) * slope / min(low_slope - slope, slope / MOST_GROWTH)
            low, low_slope, step = step, slope, min(step + reach, longest)
            continue
        share = min(max(low_slope / (low_slope - high_slope), MARGIN), ONE - MARGIN)
        step = low + share * (high - low)
    for logit in range(state.rows.shape[2]):
        coefficients = state.columns[COEFFICIENTS, fit, logit]
        direction = state.columns[DIRECTION, fit, logit]
        for column in range(lane(), len(direction), LANES):
            coefficients[column] += taken * direction[column]
    if lane() == 0:
        numbers[CURVATURE] = curvature


@any_order
def move_one_logit(state: State, fit: int, step: Scalar) -> tuple[Scalar, Scalar]:
    """Return the loss's slope along the direction, and its `CURVATURE`, after a step."""
    labels, weights = state.labels[fit], state.weights[fit]
    logits, changes = state.rows[LOGITS, fit, 0], state.rows[CHANGES, fit, 0]
    chances, residuals = state.rows[CHANCES, fit, 0], state.rows[RESIDUALS, fit, 0]
    slope = curvature = ZERO
    for row in range(lane(), len(labels), LANES):
        change, weight = changes[row], weights[row]
        logit = logits[row] + step * change
        odds = exp_below_zero(-abs(logit))
        larger = ONE / (ONE + odds)
        smaller = odds * larger
        second, first = (larger, smaller) if logit > ZERO else (smaller, larger)
        residual = weight * (-first if labels[row] else second)
        logits[row], chances[row], residuals[row] = logit, second, residual
        slope += residual * change
        curvature += weight * larger * smaller
    return sum_of_lanes(slope), sum_of_lanes(curvature)


@any_order
def move_many_logits(state: State, fit: int, step: Scalar, scratch: Array) -> tuple[Scalar, Scalar]:
    """Do as `move_one_logit` does, with a softmax. Each lane keeps to its own rows.

    The odds of a row's other classes are summed apart from those of its own class, because a
    confident row's 1 - p would otherwise round to 0.
    """
    labels, weights, n_classes = state.labels[fit], state.weights[fit], state.rows.shape[2]
    top, others, own = scratch[0], scratch[1], scratch[2]
    for row in range(lane(), len(labels), LANES):
        top[row], others[row], own[row] = float32(-1e30), ZERO, ZERO
    for label in range(n_classes):
        logits, changes = state.rows[LOGITS, fit, label], state.rows[CHANGES, fit, label]
        for row in range(lane(), len(labels), LANES):
            logit = logits[row] + step * changes[row]
            logits[row], top[row] = logit, max(top[row], logit)
    for label in range(n_classes):
        logits, chances = state.rows[LOGITS, fit, label], state.rows[CHANCES, fit, label]
        for row in range(lane(), len(labels), LANES):
            odds = exp_below_zero(logits[row] - top[row])
            if_own, if_other = (odds, ZERO) if labels[row] == uint8(label) else (ZERO, odds)
            chances[row], own[row], others[row] = odds, own[row] + if_own, others[row] + if_other
    scales, own_errors = top, own
    for row in range(lane(), len(labels), LANES):
        scale = ONE / (others[row] + own[row])
        scales[row], own_errors[row] = scale, -others[row] * scale
    slope = curvature = ZERO
    for label in range(n_classes):
        chances, changes = state.rows[CHANCES, fit, label], state.rows[CHANGES, fit, label]
        residuals = state.rows[RESIDUALS, fit, label]
        for row in range(lane(), len(labels), LANES):
            chance, if_own = chances[row] * scales[row], own_errors[row]
            error = if_own if labels[row] == uint8(label) else chance
            residual = weights[row] * error
            slope += residual * changes[row]
            curvature += abs(residual) * (ONE - abs(error))
            chances[row], residuals[row] = chance, residual
    return sum_of_lanes(slope), sum_of_lanes(curvature) / float32(n_classes)
