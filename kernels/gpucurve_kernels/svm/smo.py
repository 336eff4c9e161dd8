"""Sequential minimal optimisation of two-class C-SVMs that share a Gram matrix.

The working pair is chosen as in libsvm (Fan, Chen and Lin, JMLR 2005). Each row has a *limit*,
its sign times its cost, and a *weight* between 0 and that limit, its sign times its alpha. A row
whose limit is 0 takes no part. A row's *residual* is its sign less the model's output without the
intercept. At the optimum, no row whose weight can rise has a larger residual than one whose
weight can fall.
"""

import math

from gpucurve_kernels.bits import at, bits_float, float_bits, sort_key
from gpucurve_kernels.lanes import (
    LANES,
    Array,
    Scalar,
    any_order,
    float32,
    float64,
    int32,
    lane,
    max_of_lanes,
    min_of_lanes,
    rough_ratio,
    sum_of_lanes,
    sync,
    team,
    teams,
)
from gpucurve_kernels.svm.intercept import choose_intercept

ZERO, HALF, ONE, TWO = float32([0, 0.5, 1, 2])
TOLERANCE = float32(1e-3)  # libsvm's
# The residuals of identical rows differ by rounding, and nothing limits a step between such rows.
# Gaps this small are ignored, or weight would be passed among them for ever.
NOISE = float32(TOLERANCE / 8)
BLOCKED = float32(1e18)  # subtracted from a residual to take its row out of a search
ROUNDING = float32(4e-6)  # a weight within this share of a bound counts as being on it
WELL_INSIDE = float32(0.99)  # of the way to a bound
FLATTEST = float32(1e-12)  # stands in for the curvature between two identical rows

# A search keeps the row in the low bits of its score, and so finds both in one pass.
ROW_MASK = 2**15 - 1
ROW_MULTIPLE = 8  # padding to whole vectors leaves the solver's loops no scalar remainder


def start_at_limits(limits: Array, weights: Array) -> None:
    """Put as many weights at their limits as can be while they still sum to zero.

    With random labels nearly every weight ends at its limit, so this start saves most steps.
    """
    n_subsets, n_problems, n_rows = limits.shape
    for task in range(team() * LANES + lane(), n_subsets * n_problems, teams() * LANES):
        limit = limits[task // n_problems, task % n_problems]
        weight = weights[task // n_problems, task % n_problems]
        positive = negative = 0.0
        for row in range(n_rows):
            positive += max(limit[row], 0.0)
            negative -= min(limit[row], 0.0)
        positive = negative = min(positive, negative)
        for row in range(n_rows):
            taken = min(max(limit[row], -negative), positive)
            weight[row] = taken
            positive -= max(taken, 0.0)
            negative += min(taken, 0.0)


def solve_all(
    grams: Array,
    diagonals: Array,
    lengths: Array,
    limits: Array,
    max_steps: int,
    overshoot: Scalar,
    weights: Array,
    outputs: Array,
    intercepts: Array,
    scratch: Array,
) -> None:
    """Solve every problem, from the given weights unless zero is a better start.

    Parameters
    ----------
    grams, diagonals : float32, (n_subsets, n_rows, n_rows) and (n_subsets, n_rows)
    lengths : int32, (n_subsets,)
        The rows that are not padding.
    limits : float64, (n_subsets, n_problems, n_rows)
        Those of a solved problem are overwritten.
    overshoot : float32
        Each step is this multiple, from 1 to under 2, of the best one along its own line.
    weights, outputs : float32, shaped like `limits`
        The start, and its product with the Gram matrix. `weights` receives the solution.
    intercepts : float32, (n_subsets, n_problems)
        Receives NaN where `max_steps` were too few.
    scratch : float32, (n_teams, 3, n_rows)
    """
    n_subsets, n_problems = intercepts.shape
    limit, no_rise, no_fall = scratch[team(), 0], scratch[team(), 1], scratch[team(), 2]
    for task in range(team(), n_subsets * n_problems, teams()):
        subset, problem = task // n_problems, task % n_problems
        exact, weight = limits[subset, problem], weights[subset, problem]
        residual = outputs[subset, problem]
        for row in range(lane(), len(limit), LANES):
            limit[row] = exact[row]
        start(limit, weight, residual, no_rise, no_fall)
        used = limit[: -(-lengths[subset] // ROW_MULTIPLE) * ROW_MULTIPLE]
        solved = solve(
            grams[subset], diagonals[subset], used, max_steps, overshoot,
            weight, residual, no_rise, no_fall,
        )  # fmt: skip
        intercept = intercept_of(exact, weight, residual, no_rise, no_fall) if solved else math.nan
        if lane() == 0:
            intercepts[subset, problem] = intercept
        sync()


def improve(
    gram: Array,
    diagonal: Array,
    limit: Array,
    max_steps: int,
    weight: Array,
    residual: Array,
    scratch: Array,
) -> None:
    """Run SMO on a block of a problem's rows, with one team. `scratch` is (2, n_rows)."""
    no_rise, no_fall = scratch[0], scratch[1]
    for row in range(lane(), len(limit), LANES):
        set_weight(row, weight[row], limit, weight, no_rise, no_fall)
    sync()
    solve(gram, diagonal, limit, max_steps, ONE, weight, residual, no_rise, no_fall)


@any_order
def start(limit: Array, weight: Array, residual: Array, no_rise: Array, no_fall: Array) -> None:
    """Turn outputs into residuals. If the weights are a worse start than zeros, clear them."""
    objective = ZERO
    for row in range(lane(), len(limit), LANES):
        objective += abs(weight[row]) - HALF * weight[row] * residual[row]
    keep = ONE if sum_of_lanes(objective) > ZERO else ZERO
    for row in range(lane(), len(limit), LANES):
        residual[row] = (ONE if limit[row] > ZERO else -ONE) - keep * residual[row]
        set_weight(row, keep * weight[row], limit, weight, no_rise, no_fall)
    sync()


def set_weight(
    row: int, value: Scalar, limit: Array, weight: Array, no_rise: Array, no_fall: Array
) -> None:
    bound = limit[row]
    value = bound if abs(bound - value) <= ROUNDING * abs(bound) else value
    value = ZERO if abs(value) <= ROUNDING * abs(weight[row]) else value
    weight[row] = value
    no_rise[row] = ZERO if value < max(bound, ZERO) else BLOCKED
    no_fall[row] = ZERO if value > min(bound, ZERO) else BLOCKED


def with_row(score: Scalar, row: int) -> Scalar:
    return int32((score & ~ROW_MASK) | row)


def solve(
    gram: Array,
    diagonal: Array,
    limit: Array,
    max_steps: int,
    overshoot: Scalar,
    weight: Array,
    residual: Array,
    no_rise: Array,
    no_fall: Array,
) -> bool:
    """Move pairs of weights until they are optimal. Return whether `max_steps` were enough."""
    n_rows = len(limit)
    rising, falling, step, top = at(0), at(0), ZERO, ZERO
    for _ in range(max_steps):
        # Residuals are measured from the last top one, so that their low bits can hold the row.
        first, second = gram[rising], gram[falling]
        best = sort_key(-TWO * BLOCKED)
        for row in range(lane(), n_rows, LANES):
            moved = residual[row] - step * (first[row] - second[row])
            residual[row] = moved
            best = max(best, with_row(sort_key(moved - top - no_rise[row]), row))
        rising = at(max_of_lanes(best) & ROW_MASK)
        sync()
        if no_rise[rising] > ZERO:
            return True  # there are no positive rows

        first, top, own = gram[rising], residual[rising], diagonal[rising]
        best = widest = int32(0)
        for row in range(lane(), n_rows, LANES):
            gap = max(float_bits(top - NOISE - residual[row] - no_fall[row]), int32(0))
            curvature = float_bits(own + diagonal[row] - TWO * first[row])
            bend = bits_float(max(curvature, float_bits(FLATTEST)))
            gain = rough_ratio(bits_float(gap) * bits_float(gap), bend)
            best = max(best, with_row(float_bits(gain), row))
            widest = max(widest, gap)
        if bits_float(max_of_lanes(widest)) < TOLERANCE - NOISE:
            return True
        falling = at(max_of_lanes(best) & ROW_MASK)

        up, down = weight[rising], weight[falling]
        bend = max(own + diagonal[falling] - TWO * first[falling], FLATTEST)
        step = overshoot * (top - residual[falling]) / bend
        room = min(max(limit[rising], ZERO) - up, down - min(limit[falling], ZERO))
        stay_free = step < WELL_INSIDE * room and no_fall[rising] + no_rise[falling] == ZERO
        sync()
        if not stay_free:
            step = min(step, room)
            if lane() == 0:
                set_weight(rising, up + step, limit, weight, no_rise, no_fall)
                set_weight(falling, down - step, limit, weight, no_rise, no_fall)
        elif lane() == 0:  # the usual case in a hard problem, in which no flag changes
            weight[rising], weight[falling] = up + step, down - step
        sync()
    return False


def intercept_of(
    limit: Array, weight: Array, residual: Array, no_rise: Array, no_fall: Array
) -> float:
    """Return the intercept of a solved problem; with one class, that class's sign.

    The limit of each row whose weight is not at that limit is set to 0.
    """
    low, high = -BLOCKED, BLOCKED
    for row in range(lane(), len(limit), LANES):
        low, high = max(low, residual[row] - no_rise[row]), min(high, residual[row] + no_fall[row])
        limit[row] *= weight[row] == float32(limit[row])
    low, high = max_of_lanes(low), min_of_lanes(high)
    if low < -HALF * BLOCKED or high > HALF * BLOCKED:
        return -1.0 if low < -HALF * BLOCKED else 1.0
    return choose_intercept(limit, float64(low), float64(high), float64(low + high) / 2)
