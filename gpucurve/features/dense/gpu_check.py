"""What a GPU must show before it measures any image: that it is right, and that it is quicker."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from gpucurve.features.case.preparation import Normalisation
from gpucurve.features.dense import pixels, regions
from gpucurve.features.dense.filters import FilterFeatures
from gpucurve.features.dense.grid import GridFeatures
from gpucurve.features.dense.tiles import TILE_OVERHEAD
from gpucurve.parallel.timings import Multiple, Trial
from gpucurve_kernels.target import CPU, Target

MOST_TRIAL_PIXELS, MOST_TRIAL_CELLS = 2**20, 2**16


def measures_agree(target: Target) -> bool:
    """Return whether every measure of a pixel and of a region is the same as on the CPU."""
    values = np.random.default_rng(0).standard_normal((4, 12, 12), np.float32)
    corners = np.array([[0, 3], [0, 6], [6, 0]])
    got, expected = (
        [column for side in (None, 6) for column in _measure(values, corners, side, None, on)]
        for on in (target, CPU)
    )
    return bool(np.allclose(got, expected, rtol=1e-3, atol=1e-3))


def measuring(features: GridFeatures, n_cells: float, n_pixels: float) -> list[Multiple]:
    """Describe the measuring of some cells, among so many pixels, as multiples of one tile."""
    if not isinstance(features, FilterFeatures) or not features.measure_names or n_cells < 1:
        return []
    side, names = features.recipe.region_size, max(features.measure_names, key=len)
    # Rounding lets similar cohorts share a trial. Cells that are far apart have a tile each.
    pixels_each = 2 ** round(math.log2(max(n_pixels / n_cells, features.recipe.cell_px**2)))
    in_tile = min(MOST_TRIAL_PIXELS // pixels_each, MOST_TRIAL_CELLS)
    if pixels_each > TILE_OVERHEAD:
        in_tile, pixels_each = 1, TILE_OVERHEAD
    width = max(math.isqrt(in_tile * pixels_each), features.recipe.cell_px)
    name = f"{in_tile} cells of side {side} in a tile of {width}: {names}"
    n_planes = sum(map(len, features.measure_names)) / len(names)
    trial = Trial(name, functools.partial(_measure_noise, width, in_tile, side, names))
    return [Multiple(trial, n_planes * n_cells / in_tile)]


def _measure_noise(
    width: int, n_cells: int, side: int | None, names: Sequence[str], target: Target
) -> None:
    _measure(*_noise(width, n_cells, side or 1), side, names, target)


@functools.lru_cache(1)
def _noise(width: int, n_cells: int, cell_px: int) -> tuple[np.ndarray, np.ndarray]:
    rng, n_across = np.random.default_rng(0), width // cell_px
    cells = np.sort(rng.integers(n_across**2, size=n_cells))
    corners = np.unravel_index(cells, (1, n_across, n_across))
    return rng.standard_normal((1, width, width), np.float32), cell_px * np.array(corners)


def _measure(
    values: np.ndarray,
    corners: np.ndarray,
    side: int | None,
    names: Sequence[str] | None,
    target: Target,
) -> list[np.ndarray]:
    """Return the named measures, or all, of pixels or of regions with a `side`."""
    send = target.xp.asarray
    shared: dict[str, Any] = {"target": target, "values": send(values), "corners": send(corners)}
    plane = (
        regions.RegionPlane(side=side, normalisation=Normalisation(1.0, 2.0), **shared)
        if side
        else pixels.PixelPlane(steps=np.array([0.5 * (len(values) > 1), 1, 1]), **shared)
    )
    return [
        target.to_host(measure.of(plane))
        for measures in (regions if side else pixels).SETS.values()
        for name, measure in measures.items()
        if names is None or name in names
    ]
