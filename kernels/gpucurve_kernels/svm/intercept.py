"""Choose an intercept where a whole range of them is optimal, as happens in small sets.

The loss is flat in the intercept when the costs of the two classes' margin violators cancel.
libsvm then takes the middle of the range, unless its rounding leaves one multiplier just short
of its cost. In that case it takes the end of the range that belongs to that row's class.

Class weights such as 4/3 often cause this, and the two choices can differ on most predictions. So
libsvm's arithmetic is followed here.
"""

from gpucurve_kernels.lanes import LANES, Array, lane, sum_of_lanes, sync

NEARLY_FLAT = 1e-7  # of the costs' sum; a greater slope leaves the solver no range to choose from


def choose_intercept(signed_costs: Array, low: float, high: float, otherwise: float) -> float:
    """Return the intercept from `low` to `high`, or `otherwise` if the loss is not flat.

    `signed_costs` holds each violator's sign times its cost, and 0 for the other rows.
    """
    slope = size = 0.0
    for row in range(lane(), len(signed_costs), LANES):
        slope, size = slope + signed_costs[row], size + abs(signed_costs[row])
    if abs(sum_of_lanes(slope)) >= NEARLY_FLAT * sum_of_lanes(size):
        return otherwise
    sync()
    side = sign_with_room_left(signed_costs)
    return high if side > 0 else low if side < 0 else (low + high) / 2


def sign_with_room_left(signed_costs: Array) -> int:
    """Raise a positive and a negative multiplier together until all of one sign are full.

    Return the sign whose multipliers are then not all full, or 0.
    """
    positive, negative = next_with_sign(signed_costs, 1, 0), next_with_sign(signed_costs, -1, 0)
    up = down = 0.0
    while positive < len(signed_costs) and negative < len(signed_costs):
        most_up, most_down, lead = signed_costs[positive], -signed_costs[negative], up - down
        if lead > most_up - most_down:
            up, down = most_up, most_up - lead
        else:
            up, down = most_down + lead, most_down
        if up >= most_up:
            positive, up = next_with_sign(signed_costs, 1, positive + 1), 0.0
        if down >= most_down:
            negative, down = next_with_sign(signed_costs, -1, negative + 1), 0.0
    return 1 if positive < len(signed_costs) else -1 if negative < len(signed_costs) else 0


def next_with_sign(signed_costs: Array, sign: int, row: int) -> int:
    while row < len(signed_costs) and sign * signed_costs[row] <= 0:
        row += 1
    return row
