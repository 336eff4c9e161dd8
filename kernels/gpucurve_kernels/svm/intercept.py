"""Choose an intercept where a whole range of them is optimal, as happens in small sets.

The loss is flat in the intercept when the costs of the two classes' margin violators cancel.
libsvm then takes the middle of the range, unless its rounding leaves one multiplier a bit short
of its cost, when it takes that row's end. Class weights such as 4/3 often do that, and the two
choices can differ on most predictions, so its arithmetic is followed here.
"""

from gpucurve_kernels.lanes import LANES, Array, lane, sum_of_lanes, sync

NEARLY_FLAT = 1e-7  # of the costs' sum; a greater slope leaves the solver no range to choose from


def settle(pulls: Array, low: float, high: float, otherwise: float) -> float:
    """Return the intercept from `low` to `high`, or `otherwise` if the loss is not flat.

    `pulls` holds each violator's sign times its cost, and 0 for the other rows.
    """
    slope = size = 0.0
    for row in range(lane(), len(pulls), LANES):
        slope, size = slope + pulls[row], size + abs(pulls[row])
    if abs(sum_of_lanes(slope)) >= NEARLY_FLAT * sum_of_lanes(size):
        return otherwise
    sync()
    side = side_left_short(pulls)
    return high if side > 0 else low if side < 0 else (low + high) / 2


def side_left_short(pulls: Array) -> int:
    """Raise a positive and a negative multiplier together until all of one sign are full.

    Return the sign that is then left with room, or 0.
    """
    positive, negative, up, down = next_of(pulls, 1, 0), next_of(pulls, -1, 0), 0.0, 0.0
    while positive < len(pulls) and negative < len(pulls):
        most_up, most_down, lead = pulls[positive], -pulls[negative], up - down
        if lead > most_up - most_down:
            up, down = most_up, most_up - lead
        else:
            up, down = most_down + lead, most_down
        if up >= most_up:
            positive, up = next_of(pulls, 1, positive + 1), 0.0
        if down >= most_down:
            negative, down = next_of(pulls, -1, negative + 1), 0.0
    return 1 if positive < len(pulls) else -1 if negative < len(pulls) else 0


def next_of(pulls: Array, sign: int, row: int) -> int:
    while row < len(pulls) and sign * pulls[row] <= 0:
        row += 1
    return row
