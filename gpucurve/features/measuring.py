"""Turn one case into rows of features."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gpucurve.errors import InputError
from gpucurve.features.appearance import Appearance, Map, appraise
from gpucurve.features.columns import Columns, channel_names, user_columns
from gpucurve.features.pixels import PixelPlane
from gpucurve.features.planes import Plane
from gpucurve.features.recipe import Recipe
from gpucurve.features.regions import RegionPlane
from gpucurve.features.rows import Rows, choose_rows
from gpucurve.features.sketch import Sketch
from gpucurve.features.survey import Findings
from gpucurve.features.tiles import Tile, plan_tiles
from gpucurve.io.images.mask_classes import classes_of_masks
from gpucurve.io.images.masks import Contents
from gpucurve.io.images.raster import Window, extent
from gpucurve.io.images.scan import Scan
from gpucurve_kernels.lanes import Array
from gpucurve_kernels.target import Target

FARTHEST = 1e4  # In spreads. Padding of -3e38 would otherwise overflow the filters.


@dataclass(frozen=True, kw_only=True)
class Measured:
    """One case's rows. `coordinates` are in pixels of its first image, as that is stored."""

    rows: Rows
    coordinates: np.ndarray
    features: dict[str, np.ndarray]
    thumbnail: str | None


def measure_case(
    found: Findings,
    scan: Scan,
    recipe: Recipe,
    columns: Columns,
    target: Target,
    each: Map,
    sketched: bool,
) -> Measured:
    """Choose a case's rows, and measure them a tile at a time."""
    seen, foreground_in = look_at(found, scan, recipe, columns, each)
    sketch = Sketch(seen) if sketched else None

    def labels_in(window: Window) -> np.ndarray:
        if scan.mask and found.mask:
            classes = recipe.classes.decode(scan.mask.read(window)[0], found.mask)
            if sketch:
                sketch.add(window, classes)
            return classes
        return np.full(extent(window), recipe.classes.code(found.case.label or ""), np.int8)

    rows = choose_rows(found.case.name, seen, labels_in, foreground_in, each)
    features = measure_rows(seen, columns, target, rows.corners, each)
    coordinates = rows.corners * scan.first.shape // scan.shape
    return Measured(
        rows=rows,
        coordinates=coordinates.astype(np.int32),
        features=features,
        thumbnail=sketch.jpeg() if sketch else None,
    )


def look_at(
    found: Findings, scan: Scan, recipe: Recipe, columns: Columns, each: Map
) -> tuple[Appearance, Callable[[Window], np.ndarray]]:
    """Return a case's appearance, and what tells which pixels of a window count."""
    inside_roi = _roi_rule(found.roi)
    planes = [*columns.by_plane, *(channel_names(recipe) if columns.functions else [])]
    seen = appraise(scan, recipe, planes, inside_roi, each)

    def foreground_in(window: Window) -> np.ndarray:
        return inside_roi(scan.roi.read(window)[0]) if scan.roi else seen.foreground(window)

    return seen, foreground_in


def measure_rows(
    seen: Appearance, columns: Columns, target: Target, corners: np.ndarray, each: Map
) -> dict[str, np.ndarray]:
    """Return the features of the pixels or regions that begin at `corners`, (n_rows, 3)."""
    scan, recipe = seen.scan, seen.recipe
    steps = _steps(scan, recipe)
    if recipe.unit == "pixel":
        margin = np.ceil(columns.reach * steps).astype(int) + 1
    else:
        margin = np.array([0, 1, 1]) * int(columns.reach) * recipe.side
    tiles = plan_tiles(corners, recipe.side, margin, scan.shape, len(channel_names(recipe)))

    def measure(tile: Tile) -> dict[str, np.ndarray]:
        inside = corners[tile.rows] - [part.start for part in tile.window]
        return _measure_tile(seen, columns, target, tile.window, inside, steps)

    features: dict[str, np.ndarray] = {}
    for tile, measured in zip(tiles, each(measure, tiles), strict=True):
        for name, values in measured.items():
            features.setdefault(name, np.empty(len(corners), np.float32))[tile.rows] = values
    return features


def _roi_rule(roi: Contents | None) -> Callable[[np.ndarray], np.ndarray]:
    if roi is None:
        return np.ones_like
    classes = classes_of_masks([roi], ["nonzero"])
    return lambda values: classes.decode(values, roi) > 0


def _steps(scan: Scan, recipe: Recipe) -> np.ndarray:
    """Return the pixels in one step along each axis."""
    spacing = scan.first.spacing_mm
    if spacing is not None and recipe.step_mm is not None:
        steps = recipe.step_mm / spacing
    else:
        steps = np.array([scan.first.shape[2] / scan.shape[2] / scan.first.slice_pixels, 1, 1])
    return steps * (scan.shape[0] > 1, 1, 1)


def _measure_tile(
    seen: Appearance,
    columns: Columns,
    target: Target,
    window: Window,
    corners: np.ndarray,
    steps: np.ndarray,
) -> dict[str, np.ndarray]:
    xp, recipe = target.xp, seen.recipe
    channels = {name: xp.asarray(values) for name, values in seen.channels(window).items()}
    places = xp.asarray(np.ascontiguousarray(corners.T))

    def normalised(name: str) -> Array:
        centre, spread = seen.scales[name]
        values = xp.ascontiguousarray(seen.plane(xp, name, channels))
        values -= np.float32(centre)
        values /= np.float32(spread)
        values[~xp.isfinite(values)] = 0
        return xp.clip(values, -FARTHEST, FARTHEST, out=values)

    def plane(name: str) -> Plane:
        shared = {"target": target, "values": normalised(name), "corners": places}
        if recipe.unit == "pixel":
            return PixelPlane(steps=steps, **shared)
        return RegionPlane(side=recipe.side, scale=seen.scales[name], **shared)

    measured: dict[str, np.ndarray] = {}
    for name, measures in columns.by_plane.items():
        one = plane(name)
        measured |= {column: target.to_host(it.of(one)).copy() for column, it in measures.items()}
    if columns.functions:
        shown = (
            seen.plane(xp, name, channels) if recipe.is_stained else normalised(name)
            for name in channels
        )
        tile = target.to_host(xp.stack(list(shown), axis=-1))
        for function in columns.functions:
            added = user_columns(function, tile.copy(), corners, recipe.side)
            if repeated := added.keys() & measured.keys():
                raise InputError(f"Two features are named {min(repeated)!r}. Rename a function.")
            measured |= added
    return measured
