"""The features of a pixel or voxel.

Distances are counted in *steps*. A step is one pixel in a picture, and one length in millimetres
for all the scans of a cohort. In a volume, smoothing and derivatives are 3-D. Windows and Gabor
filters lie in the plane of the two axes with the finest spacing.
"""

import functools
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpucurve.errors import InputError
from gpucurve.features.case.preparation import PreparedCase
from gpucurve.features.case.survey import Survey
from gpucurve.features.dense.filters import FilterFeatures, numbered_columns
from gpucurve.features.dense.planes import GABOR_ANGLES, GABOR_WIDTH, Measure, Plane
from gpucurve.features.options import feature_name
from gpucurve.io.images.scan import Scan
from gpucurve_kernels.lanes import Array
from gpucurve_kernels.target import Target
from gpucurve_kernels.texture import STATISTICS

SCALES = (1, 2, 4, 8, 16)
WAVELENGTHS = (4, 8)
WINDOW_RADIUS = 2
TRUNCATE = 3.0
MATRIX_SIGMAS = 200  # A line of up to this many sigmas is smoothed faster by a matrix product.
GABOR_TRUNCATE = 2.5


@dataclass(kw_only=True, eq=False)
class PixelPlane(Plane):
    """A plane with `steps`: the pixels in one step along each axis, or 0 for an absent axis."""

    steps: np.ndarray

    @property
    def finest_axes(self) -> list[int]:
        """The two axes with the finest spacing. In a near tie, they are rows and columns."""
        return sorted(np.argsort(self.steps * (0.95, 1, 1), kind="stable")[1:].tolist())


def _smooth_along(target: Target, values: Array, axis: int, sigma: float, box: slice) -> Array:
    """Smooth with a Gaussian along one axis, and return the part `box` of that axis."""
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
    """Return a function that gives the smoothed values at an offset of up to one pixel."""
    stencil = plane.cached(_stencil, scale)
    return lambda move: stencil[tuple((move + 1).tolist())]


def _moves(plane: PixelPlane, scale: int) -> list[tuple[np.ndarray, float]]:
    """For each axis, return the offset of one pixel along it, and the scale in pixels."""
    units = zip(np.eye(3, dtype=int), plane.steps.tolist(), strict=True)
    return [(move, step * scale) for move, step in units if step]


def _gradient(plane: PixelPlane, scale: int) -> Array:
    at = _neighbours(plane, scale)
    slopes = ((at(move) - at(-move)) * (n / 2) for move, n in _moves(plane, scale))
    return plane.xp.sqrt(sum(slope**2 for slope in slopes))


def _hessian_eigenvalues(plane: PixelPlane, scale: int) -> Array:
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
    """Return what `eigvalsh` would for matrices of up to 3 x 3, by formula (Smith, CACM 1961)."""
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
    """Return a window of 5 x 5 samples, one step apart, around each row."""
    grid = np.arange(-WINDOW_RADIUS, WINDOW_RADIUS + 1)
    return plane.patches(
        {axis: np.rint(grid * plane.steps[axis]).astype(int) for axis in plane.finest_axes}
    )


def _texture(plane: PixelPlane) -> Array:
    return plane.texture(plane.cached(_window))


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
    ordered = plane.xp.sort(plane.cached(_window).reshape(plane.corners.shape[1], -1), axis=1)
    return ordered[:, ordered.shape[1] // 2]


def _in_window(statistic: str) -> Measure:
    return Measure(
        lambda plane: getattr(plane.xp, statistic)(plane.cached(_window), axis=(1, 2)),
        WINDOW_RADIUS,
    )


def _haralick(index: int) -> Measure:
    return Measure(lambda plane: plane.cached(_texture)[:, index], WINDOW_RADIUS)


def _gabor_at(wavelength: int) -> Measure:
    reach = GABOR_TRUNCATE * GABOR_WIDTH * wavelength
    return Measure(lambda plane: _gabor(plane, wavelength), reach)


SETS: dict[str, dict[str, Measure]] = {
    "intensity": {"intensity": Measure(lambda plane: plane.values[tuple(plane.corners)])},
    "window": {"window_median": Measure(_median, WINDOW_RADIUS)}
    | {f"window_{name}": _in_window(name) for name in ("std", "min", "max")},
    "smooth": _at_scales("smooth", lambda plane, scale: plane.cached(_stencil, scale)[1, 1, 1]),
    "gradient": _at_scales("gradient", _gradient),
    "curvature": _at_scales(
        "ridge", lambda plane, scale: plane.cached(_hessian_eigenvalues, scale)[:, 0]
    )
    | _at_scales("valley", lambda plane, scale: plane.cached(_hessian_eigenvalues, scale)[:, -1])
    | _at_scales(
        "laplacian", lambda plane, scale: plane.cached(_hessian_eigenvalues, scale).sum(axis=1)
    ),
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
# Images with only one channel get more measures, since each adds only one column.
DEFAULT_ONE_CHANNEL = (
    *DEFAULT,
    "gradient_16",
    "ridge_4",
    "ridge_16",
    "valley_16",
    "laplacian_2",
    "laplacian_8",
    "gabor_8",
)


class PixelFeatures(FilterFeatures):
    """A choice among the measures above. A user's function is called once for each tile."""

    sets = SETS
    function_reach = 32

    def default_names(self) -> tuple[str, ...]:
        return DEFAULT_ONE_CHANNEL if len(self.recipe.channel_names) == 1 else DEFAULT

    def margin_px(self, scan: Scan, reach: float) -> np.ndarray:
        return np.ceil(reach * self._steps(scan)).astype(int) + 1

    def plane(
        self, case: PreparedCase, name: str, target: Target, values: Array, corners: Array
    ) -> PixelPlane:
        steps = self._steps(case.scan)
        return PixelPlane(target=target, values=values, corners=corners, steps=steps)

    def apply_function(
        self, function: Callable[..., Any], tile: np.ndarray, corners: np.ndarray
    ) -> dict[str, np.ndarray]:
        image, n_axes = (tile[0], 2) if len(tile) == 1 else (tile, 3)
        name, result = feature_name(function), np.asarray(function(image), float)
        if result.shape[:n_axes] != image.shape[:n_axes]:
            raise InputError(
                f"The feature {name} returned the shape {result.shape} for an image of "
                f"{image.shape}. Return one value, or one vector, for each pixel."
            )
        return numbered_columns(name, result[tuple(corners.T[-n_axes:])])

    def check_new_image(self, survey: Survey, n_axes: int | None) -> None:
        if n_axes not in (None, survey.n_axes):
            raise InputError(
                f"{survey.case.first_image} is {survey.n_axes}-D, but the model's filters are "
                f"{n_axes}-D. Give images like those that it was trained on."
            )

    def _steps(self, scan: Scan) -> np.ndarray:
        """Return the pixels in one step along each axis."""
        first, step_mm = scan.first, self.recipe.step_mm
        if first.spacing_mm is not None and step_mm is not None:
            steps = step_mm / first.spacing_mm
        else:
            steps = np.array([first.shape[2] / scan.shape[2] / first.slice_pixels, 1, 1])
        return steps * (scan.shape[0] > 1, 1, 1)
