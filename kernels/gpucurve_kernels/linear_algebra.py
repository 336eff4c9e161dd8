"""Small dense float64 routines that a team runs together."""

import math

from gpucurve_kernels.lanes import LANES, Array, any_order, lane, sum_of_lanes, sync


@any_order
def dot(first: Array, second: Array, length: int) -> float:
    """Return the inner product of two vectors' first `length` elements, to every lane."""
    total = 0.0
    for place in range(lane(), length, LANES):
        total += first[place] * second[place]
    return sum_of_lanes(total)


def factorise(matrix: Array) -> None:
    """Replace a positive definite matrix's lower triangle by its Cholesky factor.

    The diagonal receives reciprocals. A direction that rounding has made singular gets 0 there,
    so that `substitute` does not move along it.
    """
    for column in range(len(matrix)):
        pivot = matrix[column, column] - dot(matrix[column], matrix[column], column)
        scale = 1 / math.sqrt(pivot) if pivot > 1e-15 * matrix[column, column] else 0.0
        sync()
        for row in range(column + 1, len(matrix)):
            shared = dot(matrix[row], matrix[column], column)
            if lane() == 0:
                matrix[row, column] = (matrix[row, column] - shared) * scale
        if lane() == 0:
            matrix[column, column] = scale
        sync()


def substitute(factor: Array, vector: Array) -> None:
    """Solve, in place, the system whose matrix went through `factorise`."""
    for row in range(len(vector)):
        known = dot(factor[row], vector, row)
        if lane() == 0:
            vector[row] = (vector[row] - known) * factor[row, row]
        sync()
    for row in range(len(vector) - 1, -1, -1):
        value = vector[row] * factor[row, row]
        sync()
        for column in range(lane(), row, LANES):
            vector[column] -= factor[row, column] * value
        if lane() == 0:
            vector[row] = value
        sync()
