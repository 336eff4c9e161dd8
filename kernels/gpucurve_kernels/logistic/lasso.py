"""Directions for an L1 penalty: proximal Newton steps (Lee, Sun and Saunders, SIAM J. Optim. 2014).

A direction leads to the minimum of the penalty plus the loss's quadratic model, over a *working
set* of coefficients: those that are not 0, and those whose gradient most exceeds the penalty.
Coordinate descent finds which of them stay, and with what signs. It is slow on correlated
features, so between its sweeps conjugate gradients solve for those that stayed.

No Hessian is stored. Under a softmax, moving a row's logits by ``changes`` moves class k's
residual by ``weight * p[k] * (changes[k] - mean)``, where ``mean`` is ``p @ changes``. Keeping
that mean for each row makes a coefficient's cost independent of the number of classes. With two
classes the first has a fixed logit of 0, and the same formula holds.
"""

from typing import NamedTuple

from gpucurve_kernels.bits import bits_float, float_bits
from gpucurve_kernels.lanes import (
    LANES,
    Array,
    Scalar,
    any_order,
    float32,
    inlined,
    int32,
    lane,
    max_of_lanes,
    sum_of_lanes,
    sync,
    team,
    teams,
)
from gpucurve_kernels.logistic.state import (
    CHANCES,
    CHANGES,
    COEFFICIENTS,
    CURVATURE,
    DIRECTION,
    FIRST_STEP,
    GRADIENT,
    HALF,
    LONGEST_STEP,
    ONE,
    PENALTY,
    PENALTY_CURVATURE,
    PENALTY_SLOPE,
    SLOPE,
    ZERO,
    State,
)

MOST_SWEEPS, MOST_CONJUGATE_STEPS = 5, 50
ENTRY = float32(0.5)  # of the worst violation: a coefficient at 0 with less stays out for now
PROGRESS = float32(0.2)  # of the worst violation: once the model's is smaller, it is solved
ROUNDING = float32(2e-6)  # of the curvature: a smaller gradient is the rounding of the residuals

# The rows of `Space.members`: a coefficient's logit and column.
LOGIT, COLUMN = range(2)
# The rows of `Space.values`: a coefficient's new value, its penalty, its diagonal element of the
# Hessian and the loss's gradient. The last two are conjugate gradients' residual and search vector.
VALUE, COST, DIAGONAL, START_SLOPE, MODEL_SLOPE, SEARCH = range(6)


class Space(NamedTuple):
    """Scratch arrays, each with a leading axis of teams.

    Attributes
    ----------
    members : uint32, (2, n_logits * n_columns)
    values : float32, (6, n_logits * n_columns)
    weighted : float32, (n_logits, n_rows)
        Each row's weight times its probabilities.
    moves : float32, (2, n_logits + 1, n_rows)
        The changes of the logits, followed by their means: for the direction so far, and for the
        search vector of conjugate gradients.
    """

    members: Array
    values: Array
    weighted: Array
    moves: Array


class Model(NamedTuple):
    """One fit's quadratic model: its subset's columns, its probabilities, and a team's `Space`."""

    columns: Array
    chances: Array
    members: Array
    values: Array
    weighted: Array


def lasso_directions(
    state: State, factors: Array, tolerance: Scalar, columns: Array, space: Space
) -> None:
    """Choose each unsolved fit's next direction and its changes, or mark the fit as solved.

    A fit is solved when no condition of optimality is violated by more than `tolerance` times the
    largest gradient. `factors`, (n_subsets, n_columns), are the columns' multiples of the penalty.
    """
    n_fits, me = len(state.numbers), team()
    moves, trial = space.moves[me, 0], space.moves[me, 1]
    for fit in range(me, n_fits, teams()):
        if not state.is_unsolved[fit]:
            continue
        subset, numbers = fit // (n_fits // len(factors)), state.numbers[fit]
        worst, steepest = measure_violations(state, fit, factors[subset])
        enough = tolerance * steepest + ROUNDING * numbers[CURVATURE] + float32(1e-15)
        slope = penalty_slope = ZERO
        if worst > enough:
            model = Model(
                columns[subset], state.rows[CHANCES, fit],
                space.members[me], space.values[me], space.weighted[me],
            )  # fmt: skip
            n_members = start_model(state, fit, factors[subset], ENTRY * worst, model)
            aim = max(PROGRESS * worst, HALF * enough)
            clear(moves)
            for _ in range(MOST_SWEEPS):
                if sweep(model, n_members, moves) < aim:
                    break
                conjugate_gradients(model, n_members, aim, moves, trial)
            slope, penalty_slope = write_direction(state, fit, model, n_members, moves)
        sync()
        if lane() == 0:
            state.is_unsolved[fit] = slope + penalty_slope < ZERO
            numbers[SLOPE], numbers[PENALTY_SLOPE] = slope + penalty_slope, penalty_slope
            numbers[PENALTY_CURVATURE], numbers[FIRST_STEP], numbers[LONGEST_STEP] = ZERO, ONE, ONE


def measure_violations(state: State, fit: int, factors: Array) -> tuple[Scalar, Scalar]:
    """Return the worst violation of optimality, and the largest gradient.

    The direction receives each coefficient's violation or, if it is not at 0, a huge number.
    """
    penalty, worst, steepest = state.numbers[fit, PENALTY], int32(0), int32(0)
    for logit in range(state.columns.shape[2]):
        coefficients = state.columns[COEFFICIENTS, fit, logit]
        gradients = state.columns[GRADIENT, fit, logit]
        violations = state.columns[DIRECTION, fit, logit]
        for column in range(lane(), len(factors), LANES):
            value = coefficients[column]
            gradient = gradients[column]
            cost = penalty * factors[column]
            if_moved = abs(gradient + (cost if value > ZERO else -cost))
            violation = abs(gradient) - cost if value == ZERO else if_moved
            violations[column] = violation if value == ZERO else float32(1e30)
            worst = max(worst, float_bits(violation))
            steepest = max(steepest, float_bits(abs(gradient)))
    return bits_float(max_of_lanes(worst)), bits_float(max_of_lanes(steepest))


def start_model(state: State, fit: int, factors: Array, least: Scalar, model: Model) -> int:
    """List the intercepts and the coefficients whose violation is over `least`, and count them."""
    members, values, weights, n_members = model.members, model.values, state.weights[fit], 0
    sync()
    for logit in range(len(model.chances)):
        violations = state.columns[DIRECTION, fit, logit]
        for column in range(len(factors) if lane() == 0 else 0):
            if violations[column] > least or column == 0:
                members[LOGIT, n_members], members[COLUMN, n_members] = logit, column
                n_members += 1
        chances, weighted = model.chances[logit], model.weighted[logit]
        for row in range(lane(), len(weights), LANES):
            weighted[row] = weights[row] * chances[row]
    n_members = max_of_lanes(n_members)
    sync()
    for member in range(n_members):
        logit, column = members[LOGIT, member], members[COLUMN, member]
        diagonal = diagonal_of(model.columns[column], model.weighted[logit], model.chances[logit])
        if lane() == 0:
            values[VALUE, member] = state.columns[COEFFICIENTS, fit, logit, column]
            values[COST, member] = state.numbers[fit, PENALTY] * factors[column]
            values[DIAGONAL, member] = diagonal + float32(1e-4) * state.numbers[fit, CURVATURE]
            values[START_SLOPE, member] = state.columns[GRADIENT, fit, logit, column]
    sync()
    return n_members


def sweep(model: Model, n_members: int, moves: Array) -> Scalar:
    """Minimise the model along each coefficient in turn. Return the worst violation that it met."""
    values, worst = model.values, ZERO
    for member in range(n_members):
        value, diagonal = values[VALUE, member], values[DIAGONAL, member]
        pull = value * diagonal - values[START_SLOPE, member] - added_slope(model, member, moves)
        cost = values[COST, member]
        new = (pull - min(max(pull, -cost), cost)) / diagonal
        if new != value:
            add_column(model, member, new - value, moves)
            worst = max(worst, abs(new - value) * diagonal)
        sync()
        if lane() == 0:
            values[VALUE, member] = new
    sync()
    return worst


def conjugate_gradients(
    model: Model, n_members: int, aim: Scalar, moves: Array, trial: Array
) -> None:
    """Minimise the model over the coefficients that are not 0, until one of them reaches 0."""
    values, last_size = model.values, ZERO
    for _ in range(MOST_CONJUGATE_STEPS):
        size = worst = ZERO
        for member in range(n_members):
            value, cost, slope = values[VALUE, member], values[COST, member], ZERO
            if value != ZERO or cost == ZERO:
                slope = values[START_SLOPE, member] + added_slope(model, member, moves)
                slope += cost if value > ZERO else -cost
            size, worst = size + slope * slope / values[DIAGONAL, member], max(worst, abs(slope))
            if lane() == 0:
                values[MODEL_SLOPE, member] = slope
        if worst < aim:
            break
        sync()
        kept = size / last_size if last_size else ZERO
        last_size = size
        room, blocking = float32(1e30), -1  # the step at which a coefficient reaches 0, and which
        clear(trial)
        for member in range(n_members):
            value, search = values[VALUE, member], kept * values[SEARCH, member] if kept else ZERO
            search -= values[MODEL_SLOPE, member] / values[DIAGONAL, member]
            if search != ZERO:
                add_column(model, member, search, trial)
            if value * search < ZERO and values[COST, member] > ZERO and -value / search < room:
                room, blocking = -value / search, member
            sync()
            if lane() == 0:
                values[SEARCH, member] = search
        step = min(size / (curvature_along(model, trial) + float32(1e-5) * size), room)
        sync()
        for member in range(lane(), n_members, LANES):
            value = values[VALUE, member] + step * values[SEARCH, member]
            values[VALUE, member] = ZERO if step == room and member == blocking else value
        for logit in range(len(moves)):
            total, added = moves[logit], trial[logit]
            for row in range(lane(), len(total), LANES):
                total[row] += step * added[row]
        sync()
        if step == room:
            break


def write_direction(
    state: State, fit: int, model: Model, n_members: int, moves: Array
) -> tuple[Scalar, Scalar]:
    """Store the direction and its changes. Return the slopes of the loss and of the penalty."""
    direction, values = state.columns[DIRECTION, fit], model.values
    clear(direction)
    for logit in range(len(direction)):
        changes, moved = state.rows[CHANGES, fit, logit], moves[logit]
        for row in range(lane(), len(changes), LANES):
            changes[row] = moved[row]
    sync()
    slope = penalty_slope = ZERO
    for member in range(lane(), n_members, LANES):
        logit, column = model.members[LOGIT, member], model.members[COLUMN, member]
        old, new = state.columns[COEFFICIENTS, fit, logit, column], values[VALUE, member]
        direction[logit, column] = new - old
        slope += values[START_SLOPE, member] * (new - old)
        penalty_slope += values[COST, member] * (abs(new) - abs(old))
    return sum_of_lanes(slope), sum_of_lanes(penalty_slope)


@inlined
@any_order
def added_slope(model: Model, member: int, moves: Array) -> Scalar:
    """Return how much some moves of the logits add to a coefficient's gradient."""
    logit = model.members[LOGIT, member]
    column, weighted = model.columns[model.members[COLUMN, member]], model.weighted[logit]
    changes, means, total = moves[logit], moves[-1], ZERO
    for row in range(lane(), len(column), LANES):
        total += column[row] * weighted[row] * (changes[row] - means[row])
    return sum_of_lanes(total)


@inlined
def add_column(model: Model, member: int, amount: Scalar, moves: Array) -> None:
    """Add the effect of moving one coefficient. Each lane keeps to its own rows."""
    logit = model.members[LOGIT, member]
    column, chances = model.columns[model.members[COLUMN, member]], model.chances[logit]
    changes, means = moves[logit], moves[-1]
    for row in range(lane(), len(column), LANES):
        change = amount * column[row]
        changes[row] += change
        means[row] += change * chances[row]


@any_order
def curvature_along(model: Model, moves: Array) -> Scalar:
    """Return the model's second derivative along some moves of the logits."""
    means, total = moves[-1], ZERO
    for logit in range(len(model.weighted)):
        weighted, changes = model.weighted[logit], moves[logit]
        for row in range(lane(), len(means), LANES):
            total += weighted[row] * changes[row] * (changes[row] - means[row])
    return max(sum_of_lanes(total), ZERO)


@any_order
def diagonal_of(column: Array, weighted: Array, chances: Array) -> Scalar:
    total = ZERO
    for row in range(lane(), len(column), LANES):
        total += column[row] * column[row] * weighted[row] * (ONE - chances[row])
    return sum_of_lanes(total)


def clear(matrix: Array) -> None:
    for index in range(len(matrix)):
        vector = matrix[index]
        for place in range(lane(), len(vector), LANES):
            vector[place] = ZERO
