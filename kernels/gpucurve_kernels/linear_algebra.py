"""Small dense float64 routines that a team runs together."""

import math

from gpucurve_kernels.lanes import LANES, Array, any_order, inlined, lane, sum_of_lanes, sync


@any_order
def dot(first: Array, second: Array, length: int) -> float:
    """Return the inner product of two vectors' first `length` elements, to every lane."""
    total = 0.0
    for place in range(lane(), length, LANES):
        total += first[place] * second[place]
    return sum_of_lanes(total)


@any_order
def weighted_products(rows: Array, weights: Array, length: int, out: Array) -> None:
    """Set `out`'s lower triangle to ``rows @ diag(weights) @ rows.T``, over `length` columns.

    The number of rows is a multiple of three, so that six loads can feed nine products.
    """
    for i in range(0, len(rows), 3):
        a, b, c = rows[i], rows[i + 1], rows[i + 2]
        for j in range(0, i + 1, 3):
            x, y, z = rows[j], rows[j + 1], rows[j + 2]
            ax = ay = az = bx = by = bz = cx = cy = cz = 0.0
            for k in range(lane(), length, LANES):
                wa, wb, wc = weights[k] * a[k], weights[k] * b[k], weights[k] * c[k]
                ax, ay, az = ax + wa * x[k], ay + wa * y[k], az + wa * z[k]
                bx, by, bz = bx + wb * x[k], by + wb * y[k], bz + wb * z[k]
                cx, cy, cz = cx + wc * x[k], cy + wc * y[k], cz + wc * z[k]
            store_three_sums(out[i], j, ax, ay, az)
            store_three_sums(out[i + 1], j, bx, by, bz)
            store_three_sums(out[i + 2], j, cx, cy, cz)


@any_order
def products(rows: Array, vector: Array, length: int, out: Array) -> None:
    """Set `out` to ``rows @ vector``. The number of rows is a multiple of three."""
    for i in range(0, len(rows), 3):
        a, b, c = rows[i], rows[i + 1], rows[i + 2]
        first = second = third = 0.0
        for k in range(lane(), length, LANES):
            first, second, third = (
                first + vector[k] * a[k],
                second + vector[k] * b[k],
                third + vector[k] * c[k],
            )
        store_three_sums(out, i, first, second, third)


def add_combination(rows: Array, factors: Array, length: int, out: Array) -> None:
    """Add ``factors @ rows`` to `out`. The number of rows is a multiple of three."""
    for i in range(0, len(rows), 3):
        a, b, c = rows[i], rows[i + 1], rows[i + 2]
        first, second, third = factors[i], factors[i + 1], factors[i + 2]
        for k in range(lane(), length, LANES):
            out[k] += first * a[k] + second * b[k] + third * c[k]


@inlined
def store_three_sums(out: Array, start: int, first: float, second: float, third: float) -> None:
    """Sum each of three values over the lanes, and store the sums from `start` on."""
    first, second, third = sum_of_lanes(first), sum_of_lanes(second), sum_of_lanes(third)
    if lane() == 0:
        out[start], out[start + 1], out[start + 2] = first, second, third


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
