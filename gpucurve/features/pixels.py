"""The measures of a pixel or voxel.

Distances are in *steps*: pixels for a picture, and one length in millimetres for all the scans of
a cohort. Smoothing and derivatives are 3-D in a volume. Windows and Gabor filters lie in the plane
of its two finest axes.
"""

import functools
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpucurve.features.planes import GABOR_ANGLES, GABOR_WIDTH, Measure, Plane
from gpucurve_kernels.lanes import Array
from gpucurve_kernels.target import Target
from gpucurve_kernels.texture import STATISTICS

SCALES = (1, 2, 4, 8, 16)
WAVELENGTHS = (4, 8)
WINDOW_RADIUS = 2
TRUNCATE = 3.0
MATRIX_SIGMAS = 200  # Longer lines than this many sigmas are left to the sliding filter.
GABOR_TRUNCATE = 2.5


@dataclass(kw_only=True, eq=False)
class PixelPlane(Plane):
    """A plane with its `steps`: the pixels in one step along each axis, 0 along an absent one."""

    steps: np.ndarray

    @property
    def finest_axes(self) -> list[int]:
        """The two axes with the closest pixels. A near tie goes to the rows and columns."""
        return sorted(np.argsort(self.steps * (0.95, 1, 1), kind="stable")[1:].tolist())


def _smooth_along(target: Target, values: Array, axis: int, sigma: float, box: slice) -> Array:
    """Return part of a Gaussian's output along one axis."""
    smooth = functools.partial(target.ndimage.gaussian_filter1d, sigma=sigma, truncate=TRUNCATE)
    length = values.shape[axis]
    if TRUNCATE * sigma < 0.5:  # It would not reach the next pixel.
        return values[(slice(None),) * axis + (box,)]
    if length > MATRIX_SIGMAS * sigma or values.size < 8 * length**2:
        return smooth(values, axis=axis)[(slice(None),) * axis + (box,)]
    # The same filter as a matrix. For a wide one and many lines, BLAS is several times faster.
    matrix = smooth(target.xp.eye(length, dtype=np.float32), axis=0)[box]
    if axis == 2:
        return values @ matrix.T
    return (matrix @ values.swapaxes(1, axis)).swapaxes(1, axis)


def _stencil(plane: PixelPlane, scale: int) -> Array:
    """Return the smoothed values at each row and its neighbours, as (3, 3, 3, n_rows)."""
    xp, values, places = plane.xp, plane.values, []
    radii = (TRUNCATE * scale * plane.steps + 0.5).astype(int).tolist()
    starts = np.maximum(plane.target.to_host(plane.corners.min(axis=1)) - 1, 0).tolist()
    stops = np.minimum(plane.target.to_host(plane.corners.max(axis=1)) + 2, values.shape).tolist()
    # Only the box around the rows is needed, so each pass leaves less for the next.
    outer = [max(start - radius, 0) for start, radius in zip(starts, radii, strict=True)]
    values = values[tuple(map(slice, outer, np.add(stops, radii).tolist()))]
    for axis, step in enumerate(plane.steps.tolist()):
        box = slice(starts[axis] - outer[axis], stops[axis] - outer[axis])
        values = _smooth_along(plane.target, values, axis, scale * step, box)
        around = plane.corners[axis] - starts[axis] + xp.arange(-1, 2)[:, np.newaxis]
        places.append(around.clip(0, values.shape[axis] - 1))
    z, y, x = places
    z = z if plane.steps[0] else z[1:2]
    stencil = values[z[:, np.newaxis, np.newaxis], y[:, np.newaxis], x]
    return xp.broadcast_to(stencil, (3, *stencil.shape[1:]))


def _neighbours(plane: PixelPlane, scale: int) -> Callable[[np.ndarray], Array]:
    """Return a function from a move of at most one pixel along each axis to the values there."""
    stencil = plane.once(_stencil, scale)
    return lambda move: stencil[tuple((move + 1).tolist())]


def _moves(plane: PixelPlane, scale: int) -> list[tuple[np.ndarray, float]]:
    """Return one pixel's move along each axis that exists, and how many make up the scale."""
    units = zip(np.eye(3, dtype=int), plane.steps.tolist(), strict=True)
    return [(move, step * scale) for move, step in units if step]


def _gradient(plane: PixelPlane, scale: int) -> Array:
    at = _neighbours(plane, scale)
    slopes = ((at(move) - at(-move)) * (n / 2) for move, n in _moves(plane, scale))
    return plane.xp.sqrt(sum(slope**2 for slope in slopes))


def _curvatures(plane: PixelPlane, scale: int) -> Array:
    """Return the eigenvalues of the Hessian, in ascending order."""
    at, moves = _neighbours(plane, scale), _moves(plane, scale)
    hessian = plane.xp.empty((plane.corners.shape[1], len(moves), len(moves)), np.float32)
    for (row, (a, m)), (column, (b, n)) in itertools.product(enumerate(moves), repeat=2):
        if row == column:
            difference = at(a) + at(-a) - 2 * at(0 * a)
        else:
            difference = (at(a + b) + at(-a - b) - at(a - b) - at(b - a)) / 4
        hessian[:, row, column] = difference * (m * n)
    return _eigenvalues(plane.xp, hessian)


def _eigenvalues(xp: Any, matrices: Array) -> Array:
    """Do as `eigvalsh` does for up to 3 x 3, by formula (Smith, CACM 1961)."""
    size = matrices.shape[1]
    m = xp.ascontiguousarray(matrices.transpose(1, 2, 0), dtype=np.float64)
    mean = sum(m[i, i] for i in range(size)) / size
    for i in range(size):
        m[i, i] -= mean
    radius = xp.sqrt((m * m).sum(axis=(0, 1)) * (size - 1) / size)
    if size < 3:
        return xp.stack([mean - radius, mean + radius][-size:], axis=1)
    determinant = sum(
        m[0, i] * (m[1, i - 2] * m[2, i - 1] - m[1, i - 1] * m[2, i - 2]) for i in range(3)
    )
    angle = xp.arccos((4 * determinant / xp.maximum(radius**3, 1e-300)).clip(-1, 1)) / 3
    return xp.stack(
        [mean + radius * xp.cos(angle + turn * 2 * np.pi / 3) for turn in (1, 2, 0)], axis=1
    )


def _window(plane: PixelPlane) -> Array:
    """Return the 5 x 5 pixels nearest to a grid of steps around each row."""
    grid = np.arange(-WINDOW_RADIUS, WINDOW_RADIUS + 1)
    return plane.patches(
        {axis: np.rint(grid * plane.steps[axis]).astype(int) for axis in plane.finest_axes}
    )


def _texture(plane: PixelPlane) -> Array:
    return plane.texture(plane.once(_window))


def _gabor(plane: PixelPlane, wavelength: int) -> Array:
    """Return the magnitude of the response, averaged over the directions."""
    sigma, xp = GABOR_WIDTH * wavelength, plane.xp
    radii = {axis: int(GABOR_TRUNCATE * sigma * plane.steps[axis]) for axis in plane.finest_axes}
    offsets = {axis: np.arange(-radius, radius + 1) for axis, radius in radii.items()}
    grids = np.meshgrid(*(at / plane.steps[axis] for axis, at in offsets.items()), indexing="ij")
    y, x = (grid.reshape(-1, 1) for grid in grids)
    envelope = np.exp(-(x**2 + y**2) / (2 * sigma**2))
    envelope /= envelope.sum()
    waves = np.exp(2j * np.pi * (x * np.cos(GABOR_ANGLES) + y * np.sin(GABOR_ANGLES)) / wavelength)
    bank = envelope * (waves - envelope.T @ waves)  # No response to a flat image.
    bank = xp.asarray(np.hstack([bank.real, bank.imag]), np.float32)

    out = xp.empty(plane.corners.shape[1], np.float32)
    n_rows = max(1, plane.target.chunk_bytes // bank[:, 0].nbytes)
    for start in range(0, len(out), n_rows):
        rows = slice(start, start + n_rows)
        responses = plane.patches(offsets, rows).reshape(-1, len(bank)) @ bank
        out[rows] = xp.hypot(*xp.split(responses, 2, axis=1)).mean(axis=1)
    return out


def _at_scales(name: str, of: Callable[[PixelPlane, int], Array]) -> dict[str, Measure]:
    def measure(scale: int) -> Measure:
        return Measure(lambda plane: of(plane, scale), TRUNCATE * scale)

    return {f"{name}_{scale}": measure(scale) for scale in SCALES}


def _median(plane: PixelPlane) -> Array:
    ordered = plane.xp.sort(plane.once(_window).reshape(plane.corners.shape[1], -1), axis=1)
    return ordered[:, ordered.shape[1] // 2]


def _in_window(statistic: str) -> Measure:
    return Measure(
        lambda plane: getattr(plane.xp, statistic)(plane.once(_window), axis=(1, 2)), WINDOW_RADIUS
    )


def _haralick(index: int) -> Measure:
    return Measure(lambda plane: plane.once(_texture)[:, index], WINDOW_RADIUS)


def _gabor_at(wavelength: int) -> Measure:
    reach = GABOR_TRUNCATE * GABOR_WIDTH * wavelength
    return Measure(lambda plane: _gabor(plane, wavelength), reach)


SETS: dict[str, dict[str, Measure]] = {
    "intensity": {"intensity": Measure(lambda plane: plane.values[tuple(plane.corners)])},
    "window": {"window_median": Measure(_median, WINDOW_RADIUS)}
    | {f"window_{name}": _in_window(name) for name in ("std", "min", "max")},
    "smooth": _at_scales("smooth", lambda plane, scale: plane.once(_stencil, scale)[1, 1, 1]),
    "gradient": _at_scales("gradient", _gradient),
    "curvature": _at_scales("ridge", lambda plane, scale: plane.once(_curvatures, scale)[:, 0])
    | _at_scales("valley", lambda plane, scale: plane.once(_curvatures, scale)[:, -1])
    | _at_scales("laplacian", lambda plane, scale: plane.once(_curvatures, scale).sum(axis=1)),
    "gabor": {f"gabor_{wavelength}": _gabor_at(wavelength) for wavelength in WAVELENGTHS},
    "haralick": {name: _haralick(index) for index, name in enumerate(STATISTICS)},
}

# docs/benchmarks-images.md says how these were chosen.
DEFAULT = (
    "intensity",
    "window_median",
    "smooth_8",
    "gradient_4",
    "gradient_8",
    "ridge_8",
    "valley_4",
    "gabor_4",
    "sum_entropy",
)
# With only one channel there is room for more.
DEFAULT_ALONE = (
    *DEFAULT,
    "gradient_16",
    "ridge_4",
    "ridge_16",
    "valley_16",
    "laplacian_2",
    "laplacian_8",
    "gabor_8",
)
