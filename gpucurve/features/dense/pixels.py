"""The features of a pixel or voxel.

Distances are counted in *steps*. A step is one pixel in a picture, and one length in millimetres
for all the scans of a cohort. In a volume, smoothing and derivatives are 3-D. Windows and Gabor
filters lie in the plane of the two axes with the finest spacing.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gpucurve.errors import InputError
from gpucurve.features.case.each_case import ParallelMap
from gpucurve.features.case.preparation import PreparedCase
from gpucurve.features.case.survey import Survey
from gpucurve.features.dense.filters import FilterFeatures, numbered_columns
from gpucurve.features.dense.line_filters import (
    TRUNCATE,
    extreme_along,
    gaussian_radius,
    smooth_along,
)
from gpucurve.features.dense.planes import GABOR_ANGLES, GABOR_WIDTH, Measure, Plane
from gpucurve.features.options import feature_name
from gpucurve.io.images.raster import Window, window_shape
from gpucurve.io.images.scan import Scan
from gpucurve_kernels.lanes import Array
from gpucurve_kernels.target import Target
from gpucurve_kernels.texture import STATISTICS

SCALES = (1, 2, 4, 8, 16)
WAVELENGTHS = (4, 8)
WINDOW_RADIUS = 2
MORPHOLOGY = {"opening": ("minimum", "maximum"), "closing": ("maximum", "minimum")}
MORPHOLOGY_RADII = (2, 4, 8)
PEAK_SCALE = 8
LEAST_PEAK = 0.3  # in robust SDs above the median; a lower one is only noise
GABOR_TRUNCATE = 2.5


@dataclass(kw_only=True, eq=False)
class PixelPlane(Plane):
    """A plane with the `peak` of its whole case, and `steps`.

    Those are the pixels in one step along each axis, or 0 for an absent axis.
    """

    steps: np.ndarray
    peak: float = 1.0

    @property
    def finest_axes(self) -> list[int]:
        """The two axes with the finest spacing. In a near tie, they are rows and columns."""
        return sorted(np.argsort(self.steps * (0.95, 1, 1), kind="stable")[1:].tolist())


def _bounds(plane: PixelPlane) -> np.ndarray:
    """Return the least and the greatest position of any row, along each axis."""
    corners = plane.corners
    return plane.target.to_host(plane.xp.stack([corners.min(axis=1), corners.max(axis=1)]))


def _grown(plane: PixelPlane, box: Window, radii: ArrayLike) -> Window:
    """Return a box with a margin, as far as the tile allows."""
    margins = np.broadcast_to(radii, 3).tolist()
    return tuple(
        slice(max(part.start - margin, 0), min(part.stop + margin, length))
        for part, margin, length in zip(box, margins, plane.values.shape, strict=True)
    )


def _box(plane: PixelPlane, radii: ArrayLike) -> Window:
    """Return the box around all the rows, with a margin of so many pixels along each axis."""
    least, greatest = plane.cached(_bounds)
    return _grown(plane, tuple(map(slice, least.tolist(), (greatest + 1).tolist())), radii)


def _smoothed(plane: PixelPlane, scale: int, box: Window, power: int = 1) -> Array:
    """Return a box of the smoothed values, or squares. Each pass leaves less for the next."""
    sigmas = (scale * plane.steps).tolist()
    outer = _grown(plane, box, [*map(gaussian_radius, sigmas)])
    values = plane.values[outer] ** power
    for axis, (sigma, part, whole) in enumerate(zip(sigmas, box, outer, strict=True)):
        own = slice(part.start - whole.start, part.stop - whole.start)
        values = smooth_along(plane.xp, values, axis, sigma, own)
    return values


def _at_rows(plane: PixelPlane, values: Array, box: Window) -> Array:
    """Return each row's own value, given those of a box."""
    (z, y, x), (_, height, width) = plane.corners, values.shape
    first = (box[0].start * height + box[1].start) * width + box[2].start
    return values.take((z * height + y) * width + x - first)


def _stencil_places(plane: PixelPlane) -> Array:
    """Return where each row and its neighbours lie in the flattened box with a margin of one."""
    xp, box, moves = plane.xp, _box(plane, 1), plane.xp.arange(-1, 2)[:, np.newaxis]
    z, y, x = (
        xp.clip(at + moves, part.start, part.stop - 1) - part.start
        for at, part in zip(plane.corners, box, strict=True)
    )
    _, height, width = window_shape(box)
    z = z if plane.steps[0] else z[1:2]
    return ((z[:, np.newaxis] * height + y) * width)[:, :, np.newaxis] + x


def _stencil(plane: PixelPlane, scale: int) -> Array:
    """Return the smoothed values at each row and its neighbours, as (3, 3, 3, n_rows)."""
    stencil = _smoothed(plane, scale, _box(plane, 1)).take(plane.cached(_stencil_places))
    return plane.xp.broadcast_to(stencil, (3, *stencil.shape[1:]))


def _smooth(plane: PixelPlane, scale: int) -> Array:
    return plane.cached(_stencil, scale)[1, 1, 1]


def _spread(plane: PixelPlane, scale: int) -> Array:
    """Return the standard deviation of the values around each row, with Gaussian weights."""
    box = _box(plane, 0)
    squares = _at_rows(plane, _smoothed(plane, scale, box, power=2), box)
    return plane.xp.sqrt(plane.xp.maximum(squares - _smooth(plane, scale) ** 2, 0))


def _extreme(plane: PixelPlane, radius: int, picks: tuple[str, ...]) -> Array:
    """Smooth by one step. Then take the maximum or minimum within `radius`, for each of `picks`."""
    xp, radii = plane.xp, (radius * plane.steps).astype(int)
    box = _box(plane, len(picks) * radii)
    values = _smoothed(plane, 1, box)
    for pick, axis in itertools.product(picks, np.flatnonzero(radii).tolist()):
        values = extreme_along(xp, values, axis, int(radii[axis]), getattr(xp, pick))
    return _at_rows(plane, values, box)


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
    hessian = plane.xp.empty((len(moves), len(moves), plane.corners.shape[1]))
    pairs = itertools.combinations_with_replacement(enumerate(moves), 2)
    for (row, (a, m)), (column, (b, n)) in pairs:
        if row == column:
            difference = at(a) + at(-a) - 2 * at(0 * a)
        else:
            difference = (at(a + b) + at(-a - b) - at(a - b) - at(b - a)) / 4
        hessian[row, column] = hessian[column, row] = difference * (m * n)
    return _eigenvalues(plane.xp, hessian)


def _eigenvalues(xp: Any, m: Array) -> Array:
    """Return what `eigvalsh` would for matrices of up to 3 x 3, by formula (Smith, CACM 1961).

    The matrices, and their eigenvalues, lie along the last axis. `m` is overwritten.
    """
    size = len(m)
    mean = sum(m[i, i] for i in range(size)) / size
    for i in range(size):
        m[i, i] -= mean
    radius = xp.sqrt((m * m).sum(axis=(0, 1)) * (size - 1) / size)
    if size < 3:
        return xp.stack([mean - radius, mean + radius][-size:])
    determinant = sum(
        m[0, i] * (m[1, i - 2] * m[2, i - 1] - m[1, i - 1] * m[2, i - 2]) for i in range(3)
    )
    angle = xp.arccos((4 * determinant / xp.maximum(radius**3, 1e-300)).clip(-1, 1)) / 3
    return xp.stack([mean + radius * xp.cos(angle + turn * 2 * np.pi / 3) for turn in (1, 2, 0)])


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


def _morphology(radius: int, picks: tuple[str, ...]) -> Measure:
    return Measure(lambda plane: _extreme(plane, radius, picks), TRUNCATE + len(picks) * radius)


def _share_of_peak(plane: PixelPlane, scale: int) -> Array:
    return _smooth(plane, scale) / np.float32(plane.peak)


def _haralick(index: int) -> Measure:
    return Measure(lambda plane: plane.cached(_texture)[:, index], WINDOW_RADIUS)


def _gabor_at(wavelength: int) -> Measure:
    reach = GABOR_TRUNCATE * GABOR_WIDTH * wavelength
    return Measure(lambda plane: _gabor(plane, wavelength), reach)


SETS: dict[str, dict[str, Measure]] = {
    "intensity": {"intensity": Measure(lambda plane: plane.values[tuple(plane.corners)])},
    "window": {"window_median": Measure(_median, WINDOW_RADIUS)}
    | {f"window_{name}": _in_window(name) for name in ("std", "min", "max")},
    "smooth": _at_scales("smooth", _smooth),
    "spread": _at_scales("spread", _spread),
    "gradient": _at_scales("gradient", _gradient),
    "curvature": _at_scales(
        "ridge", lambda plane, scale: plane.cached(_hessian_eigenvalues, scale)[0]
    )
    | _at_scales("valley", lambda plane, scale: plane.cached(_hessian_eigenvalues, scale)[-1])
    | _at_scales(
        "laplacian", lambda plane, scale: plane.cached(_hessian_eigenvalues, scale).sum(axis=0)
    ),
    "morphology": {
        f"{name}_{radius}": _morphology(radius, picks)
        for name, picks in MORPHOLOGY.items()
        for radius in MORPHOLOGY_RADII
    },
    "peak": _at_scales("share_of_peak", _share_of_peak),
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
# Where masks outline something, the surroundings of a pixel say more than its texture.
CONTEXT = ("smooth_2", "spread_4", "opening_4", "closing_4", "share_of_peak_2")
FINE_TEXTURE = ("window_median", "gabor_4", "sum_entropy")


class PixelFeatures(FilterFeatures):
    """A choice among the measures above. A user's function is called once for each tile."""

    sets = SETS
    function_reach = 32

    def default_names(self) -> tuple[str, ...]:
        has_one_channel = len(self.recipe.channel_names) == 1
        usual = DEFAULT_ONE_CHANNEL if has_one_channel else DEFAULT
        if not self.recipe.segments_pixels:
            return usual
        return (*(it for it in usual if has_one_channel or it not in FINE_TEXTURE), *CONTEXT)

    def prepare(self, survey: Survey, scan: Scan, parallel_map: ParallelMap) -> PreparedCase:
        case = super().prepare(survey, scan, parallel_map)
        if SETS["peak"].keys().isdisjoint(itertools.chain(*self.measure_names)):
            return case
        return replace(case, peaks={name: self._peak(case, name) for name in self.planes})

    def margin_px(self, scan: Scan, reach: float) -> np.ndarray:
        return np.ceil(reach * self._steps(scan)).astype(int) + 1

    def plane(
        self, case: PreparedCase, name: str, target: Target, values: Array, corners: Array
    ) -> PixelPlane:
        steps, peak = self._steps(case.scan), case.peaks.get(name, 1.0)
        return PixelPlane(target=target, values=values, corners=corners, steps=steps, peak=peak)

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

    def _peak(self, case: PreparedCase, name: str) -> float:
        """Return the brightness of the brightest structure in a case's tissue."""
        values = case.normalised(np, name, case.overviews)
        sigmas = PEAK_SCALE * self._steps(case.scan) * values.shape / case.scan.shape
        for axis, sigma in enumerate(sigmas.tolist()):
            values = smooth_along(np, values, axis, sigma, slice(0, values.shape[axis]))
        return float(values.max(where=case.tissue, initial=LEAST_PEAK))

    def _steps(self, scan: Scan) -> np.ndarray:
        """Return the pixels in one step along each axis."""
        first, step_mm = scan.first, self.recipe.step_mm
        if first.spacing_mm is not None and step_mm is not None:
            steps = step_mm / first.spacing_mm
        else:
            steps = np.array([first.shape[2] / scan.shape[2] / first.slice_pixels, 1, 1])
        return steps * (scan.shape[0] > 1, 1, 1)
