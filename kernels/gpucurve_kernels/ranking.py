"""Count the correctly ordered pairs of test rows, for the AUC, by patient."""

import numpy as np

from gpucurve_kernels.drawing import TESTING, Drawn, Groups, Splits
from gpucurve_kernels.lanes import LANES, Array, add_to, inlined, int64, lane, sync, team, teams
from gpucurve_kernels.target import Target

INSIDE, OUTSIDE = 0, 1  # a row is in the class that is being ranked, or is among the rest
ORDERED, PAIRED = 0, 1


def ranked_pairs(
    target: Target,
    groups: Groups,
    splits: Splits,
    drawn: Drawn,
    scores: Array,
    pair_scales: Array,
    n_points: int,
) -> Array:
    """Pair each test row of a class with each of the rest, within its own test set.

    `pair_scales` has an entry for each class that is ranked, which are the last ones. It turns the
    product of two rows' weights into a whole number.

    Returns
    -------
    int64, (n_points, n_patients, n_ranked, 2, 2)
        For a patient's rows `INSIDE` and `OUTSIDE` the class: the weight of their pairs that the
        class's score has `ORDERED` correctly, with ties counting half, and of all that are
        `PAIRED`.
    """
    xp, n_ranked = target.xp, len(pair_scales)
    n_subsets, max_scored, n_classes = scores.shape
    scores = xp.ascontiguousarray(scores[..., n_classes - n_ranked :].swapaxes(1, 2))
    n_patients = (len(groups.starts) - 1) // n_classes
    pairs = xp.zeros((n_points, n_patients, n_ranked, 2, 2), np.int64)
    n_teams, space = target.scratch(
        n_subsets * n_ranked,
        below=(np.float64, max_scored + 1, 2),
        offsets=(np.float64, target.lanes, 2),
    )
    target.launch(
        rank_rows, n_teams,
        groups, splits, drawn, scores, scores.argsort(axis=2), pair_scales, pairs, *space.values(),
    )  # fmt: skip
    return pairs


def rank_rows(
    groups: Groups,
    splits: Splits,
    drawn: Drawn,
    scores: Array,
    orders: Array,
    pair_scales: Array,
    pairs: Array,
    below_space: Array,
    offset_space: Array,
) -> None:
    """A team takes one class of one subset, and each lane a run of its rows in order of score."""
    n_subsets, n_ranked, n_rows = scores.shape
    below, offsets, n_classes = below_space[team()], offset_space[team()], groups.n_classes
    start, stop = n_rows * lane() // LANES, n_rows * (lane() + 1) // LANES
    for task in range(team(), n_subsets * n_ranked, teams()):
        subset, ranked = task // n_ranked, task % n_ranked
        point, label = (drawn.first + subset) // splits.n_repeats, n_classes - n_ranked + ranked
        score, order, rows = scores[subset, ranked], orders[subset, ranked], drawn.scored[subset]
        scales, n_test = splits.scales[point, TESTING], drawn.n_test[subset]

        # below[i] is the weight of the test rows, inside and outside, before place i.
        inside = outside = 0.0
        for place in range(start, stop):
            if order[place] < n_test:
                group = groups.of_rows[rows[order[place]]]
                weight = groups.weights[rows[order[place]]] * scales[group]
                inside += weight if group % n_classes == label else 0.0
                outside += 0.0 if group % n_classes == label else weight
            below[place + 1, INSIDE], below[place + 1, OUTSIDE] = inside, outside
        offsets[lane(), INSIDE], offsets[lane(), OUTSIDE] = inside, outside
        sync()
        for earlier in range(lane()):
            for place in range(start, stop):
                below[place + 1, INSIDE] += offsets[earlier, INSIDE]
                below[place + 1, OUTSIDE] += offsets[earlier, OUTSIDE]
        sync()

        own, first, end = pairs[point - drawn.first // splits.n_repeats], start, start
        for place in range(start, stop):
            if place >= end:
                first, end = tied_run(score, order, place)
            if order[place] < n_test:
                group = groups.of_rows[rows[order[place]]]
                side = INSIDE if group % n_classes == label else OUTSIDE
                paired = below[n_rows, 1 - side]
                lower = (below[first, 1 - side] + below[end, 1 - side]) / 2
                unit = groups.weights[rows[order[place]]] * scales[group] * pair_scales[ranked]
                sums = own[group // n_classes, ranked, side]
                add_to(sums, ORDERED, int64(unit * (lower if side == INSIDE else paired - lower)))
                add_to(sums, PAIRED, int64(unit * paired))
        sync()


@inlined
def tied_run(score: Array, order: Array, place: int) -> tuple[int, int]:
    """Return the first place with this place's score, and the place after the last."""
    value, first, end = score[order[place]], place, place + 1
    while first > 0 and score[order[first - 1]] == value:
        first -= 1
    while end < len(order) and score[order[end]] == value:
        end += 1
    return first, end
