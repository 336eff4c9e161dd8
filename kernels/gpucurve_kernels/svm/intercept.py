"""Choose an intercept where a whole range of them is optimal, as happens in small sets.

The loss is flat in the intercept when the costs of the two classes' margin violators cancel.
libsvm then takes the middle of the range, but an end if they differ in even their last bit. To
agree with it, costs are summed without rounding, as a float32 part and a remainder.
"""

from gpucurve_kernels.lanes import Scalar, float32, float64, sum_of_lanes

NEARLY_FLAT = 1e-7  # of the costs' sum; a greater slope leaves the solver no range to choose from


def add_exactly(sums: tuple[float, float, float], limit: float) -> tuple[float, float, float]:
    """Add a violator's signed cost to the sums of coarse parts, remainders and magnitudes."""
    coarse = float64(float32(limit))
    return sums[0] + coarse, sums[1] + (limit - coarse), sums[2] + abs(limit)


def settle(
    sums: tuple[float, float, float], low: Scalar, high: Scalar, otherwise: Scalar
) -> Scalar:
    """Return the best intercept from `low` to `high`, or `otherwise` if the loss is not flat."""
    tilt = sum_of_lanes(sums[0]) + sum_of_lanes(sums[1])
    if abs(tilt) >= NEARLY_FLAT * sum_of_lanes(sums[2]):
        return otherwise
    return high if tilt > 0 else low if tilt < 0 else (low + high) / 2
