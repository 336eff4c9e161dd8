"""Mehrotra's primal-dual interior-point method for linear C-SVMs with few features.

Each step solves normal equations of the size of the hyperplane (Ferris and Munson, SIAM J. Optim.
2002), and about a dozen steps are enough for any labels. With z = sign * (x, 1) for
each row, the optimum has::

    z . plane + loss - surplus = 1        alpha * surplus = 0
    sum(alpha * z) = (w, 0)               (cost - alpha) * loss = 0
"""

import math
from typing import NamedTuple

import numpy as np

from gpucurve_kernels.bits import bits_float, float_bits
from gpucurve_kernels.lanes import (
    LANES,
    Array,
    any_order,
    float64,
    lane,
    max_of_lanes,
    min_of_lanes,
    sum_of_lanes,
    sync,
    team,
    teams,
)
from gpucurve_kernels.linear_algebra import (
    add_combination,
    dot,
    factorise,
    products,
    substitute,
    weighted_products,
)
from gpucurve_kernels.svm.intercept import choose_intercept
from gpucurve_kernels.target import Target

MAX_STEPS = 100
TOLERANCE = 1e-7  # of the duality gap, relative to the objective

# The vectors in `Space.state`. ROOM is cost - alpha, and STIFFNESS is a row's weight in the normal
# equations. D_ marks a step's direction, and AIM_ its target for one of the two products above.
COST, ALPHA, ROOM, SURPLUS, LOSS, MARGIN, STIFFNESS, WORK = range(8)
D_ALPHA, D_SURPLUS, D_LOSS, D_MARGIN, AIM_SURPLUS, AIM_LOSS = range(8, 14)


class Space(NamedTuple):
    """Scratch space, with a leading axis of teams."""

    members: Array
    z: Array
    state: Array
    normal: Array
    d_plane: Array


def solve_unsolved(target: Target, rows: Array, limits: Array, planes: Array) -> None:
    """Fill in the hyperplanes whose intercept is NaN.

    Parameters
    ----------
    rows : float64, (n_subsets, n_rows, n_features)
    limits : float64, (n_subsets, n_problems, n_rows)
        Each row's sign times its cost; 0 leaves the row out.
    planes : float64, (n_subsets, n_problems, n_features + 1)
        The intercept comes last.
    """
    n_subsets, n_problems, n_rows = limits.shape
    # Features that are all 0 are put first, to make the number a multiple of three.
    n_added = -planes.shape[2] % 3
    width = n_added + planes.shape[2]
    n_teams, arrays = target.scratch(
        n_subsets * n_problems,
        members=(np.uint32, n_rows),
        z=(np.float64, width, n_rows),
        state=(np.float64, AIM_LOSS + 1, n_rows),
        normal=(np.float64, width, width),
        d_plane=(np.float64, width),
    )
    target.launch(solve_planes, n_teams, rows, limits, planes, Space(**arrays), loop=n_rows)


def solve_planes(rows: Array, limits: Array, planes: Array, space: Space) -> None:
    n_subsets, n_problems, _ = limits.shape
    z, state = space.z[team()], space.state[team()]
    for task in range(team(), n_subsets * n_problems, teams()):
        subset, problem = task // n_problems, task % n_problems
        plane = planes[subset, problem]
        unsolved = math.isnan(plane[-1])
        sync()
        if unsolved:
            n = start(rows[subset], limits[subset, problem], space.members[team()], z, state, plane)
            balance = dot(z[-1], state[SURPLUS], n)  # every surplus starts at 1
            if abs(balance) < n:
                solve(z, n, state, space.normal[team()], space.d_plane[team()], plane)
                adjust_intercept(z[-1], n, state, plane)
            elif lane() == 0:
                plane[-1] = 1.0 if balance > 0 else -1.0
            sync()


def start(rows: Array, limit: Array, members: Array, z: Array, state: Array, plane: Array) -> int:
    """Gather the rows that take part, start well inside the bounds, and return their number."""
    n = 0
    if lane() == 0:
        for row in range(len(limit)):
            members[n] = row
            n += 1 if limit[row] != 0 else 0
    n = max_of_lanes(n)
    sync()
    for place in range(lane(), n, LANES):
        row = members[place]
        sign = 1.0 if limit[row] > 0 else -1.0
        for feature in range(rows.shape[1]):
            z[len(z) - len(plane) + feature, place] = sign * rows[row, feature]
        z[-1, place] = sign
        state[COST, place] = abs(limit[row])
        state[ALPHA, place] = state[ROOM, place] = abs(limit[row]) / 2
        state[SURPLUS, place] = state[LOSS, place] = 1.0
        state[MARGIN, place] = 0.0
    for feature in range(lane(), len(plane), LANES):
        plane[feature] = 0.0
    sync()
    return n


def solve(z: Array, n: int, state: Array, normal: Array, d_plane: Array, plane: Array) -> None:
    infeasibility = 1.0
    for _ in range(MAX_STEPS):
        gap = dot(state[ALPHA], state[SURPLUS], n) + dot(state[ROOM], state[LOSS], n)
        size = dot(state[ALPHA], state[MARGIN], n) + dot(state[COST], state[LOSS], n)
        if infeasibility < TOLERANCE and gap < TOLERANCE * size:
            return
        build_normal(z, n, state, normal)
        length = direction(z, n, state, normal, plane, d_plane)
        aim = (gap_after(min(length, 1.0), n, state) / gap) ** 3 * gap / (2 * n)
        for place in range(lane(), n, LANES):
            state[AIM_SURPLUS, place] = aim - state[D_ALPHA, place] * state[D_SURPLUS, place]
            state[AIM_LOSS, place] = aim + state[D_ALPHA, place] * state[D_LOSS, place]
        length = min(0.995 * direction(z, n, state, normal, plane, d_plane), 1.0)
        add_multiple(state[ALPHA], length, state[D_ALPHA], n)
        add_multiple(state[ROOM], -length, state[D_ALPHA], n)
        add_multiple(state[SURPLUS], length, state[D_SURPLUS], n)
        add_multiple(state[LOSS], length, state[D_LOSS], n)
        add_multiple(state[MARGIN], length, state[D_MARGIN], n)
        add_multiple(plane, length, d_plane[len(z) - len(plane) :], len(plane))
        infeasibility *= 1 - length
        sync()


def add_multiple(vector: Array, factor: float, other: Array, length: int) -> None:
    for place in range(lane(), length, LANES):
        vector[place] += factor * other[place]


@any_order
def gap_after(length: float, n: int, state: Array) -> float:
    """Return the duality gap after a step of this length."""
    gap = 0.0
    for place in range(lane(), n, LANES):
        change = length * state[D_ALPHA, place]
        surplus = state[SURPLUS, place] + length * state[D_SURPLUS, place]
        loss = state[LOSS, place] + length * state[D_LOSS, place]
        gap += (state[ALPHA, place] + change) * surplus + (state[ROOM, place] - change) * loss
    return sum_of_lanes(gap)


def build_normal(z: Array, n: int, state: Array, normal: Array) -> None:
    """Factorise this step's normal equations, and set the products' targets to zero."""
    alpha, room, stiffness = state[ALPHA], state[ROOM], state[STIFFNESS]
    surplus, loss = state[SURPLUS], state[LOSS]
    for place in range(lane(), n, LANES):
        spread = surplus[place] * room[place] + loss[place] * alpha[place]
        stiffness[place] = alpha[place] * room[place] / spread
    for place in range(lane(), n, LANES):
        state[AIM_SURPLUS, place] = state[AIM_LOSS, place] = 0.0
    weighted_products(z, stiffness, n, normal)
    for row in range(len(z) - 1 if lane() == 0 else 0):  # the intercept is not penalised
        normal[row, row] += 1
    sync()
    factorise(normal)


def direction(z: Array, n: int, state: Array, normal: Array, plane: Array, d_plane: Array) -> float:
    """Work out Newton's direction, and return how far along it the nearest bound lies."""
    alpha, room, stiffness, work = state[ALPHA], state[ROOM], state[STIFFNESS], state[WORK]
    d_alpha, d_margin = state[D_ALPHA], state[D_MARGIN]
    for place in range(lane(), n, LANES):
        pull = state[AIM_SURPLUS, place] / alpha[place] - state[AIM_LOSS, place] / room[place]
        d_alpha[place] = stiffness[place] * (1 - state[MARGIN, place] + pull)
    for place in range(lane(), n, LANES):
        work[place] = alpha[place] + d_alpha[place]
        d_margin[place] = 0.0
    sync()
    products(z, work, n, d_plane)
    for row in range(len(plane) - 1 if lane() == 0 else 0):
        d_plane[len(z) - len(plane) + row] -= plane[row]
    sync()
    substitute(normal, d_plane)
    add_combination(z, d_plane, n, d_margin)
    for place in range(lane(), n, LANES):
        d_alpha[place] -= stiffness[place] * d_margin[place]
    return 1 / max(
        slack_directions(
            n, alpha, 1.0, d_alpha, state[AIM_SURPLUS], state[SURPLUS], state[D_SURPLUS]
        ),
        slack_directions(n, room, -1.0, d_alpha, state[AIM_LOSS], state[LOSS], state[D_LOSS]),
    )


def slack_directions(
    n: int, dual: Array, sign: float, d_alpha: Array, aim: Array, slack: Array, d_slack: Array
) -> float:
    """Set each slack's direction so that its product with its dual reaches the target.

    Return the largest relative fall of any slack or dual over a whole step.
    """
    steepest = float_bits(1e-9)
    for place in range(lane(), n, LANES):
        inverse = 1 / (dual[place] * slack[place])
        dual_falls = -sign * d_alpha[place] * slack[place] * inverse
        slack_falls = 1 - aim[place] * inverse - dual_falls
        d_slack[place] = -slack_falls * slack[place]
        steepest = max(steepest, float_bits(dual_falls), float_bits(slack_falls))
    return float64(bits_float(max_of_lanes(steepest)))


def adjust_intercept(signs: Array, n: int, state: Array, plane: Array) -> None:
    """Apply `choose_intercept` between the nearest intercepts at which a row crosses its margin."""
    low, high, signed_costs = -math.inf, math.inf, state[WORK, :n]
    for place in range(lane(), n, LANES):
        crossing = signs[place] * (1 - state[MARGIN, place])
        low, high = (max(low, crossing), high) if crossing < 0 else (low, min(high, crossing))
        signed_costs[place] = signs[place] * state[COST, place] * (state[MARGIN, place] < 1)
    shift = choose_intercept(signed_costs, max_of_lanes(low), min_of_lanes(high), 0.0)
    if lane() == 0:
        plane[-1] += shift
