"""Turn outlines into a mask, one window at a time."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely

from gpucurve.errors import InputError
from gpucurve.io.images.formats.outlines import read_drawing
from gpucurve.io.images.orientation import as_stored, is_drawn_as_shown, turned
from gpucurve.io.images.raster import Box, Raster, Shape, Window, window_shape
from gpucurve.io.images.scanned_area import origin_of

NESTED = 0.9  # An outline is inside another if this fraction of its area is.


def open_outlines(
    path: Path, image: Raster, shape: Shape, drawn_on: str | None = None, only: Sequence[str] = ()
) -> Raster:
    """Return the mask of the outlines drawn on an image, as it is when rescaled to `shape`.

    A pixel belongs to an outline that holds its centre, and to the innermost if there are several.
    """
    if image.shape[0] > 1:
        raise InputError(
            f"{path} holds 2-D outlines, but {image.path} has {image.geometry()}. Give a 3-D mask."
        )
    if is_drawn_as_shown(str(path), image, drawn_on):
        shown, resized = (
            turned(it, image.orientation) for it in (image, replace(image, shape=shape))
        )
        return as_stored(open_outlines(path, shown, resized.shape, only=only), image)
    drawn, usual = read_drawing(path)
    outlines = [outline for outline in drawn if not outline.area.is_empty]
    if drawn and not outlines:
        raise InputError(f"{path} holds only points and lines. Outline the areas to label.")
    wanted = {name.casefold() for name in only}
    n_areas = len(outlines)
    if any(outline.name.casefold() in wanted for outline in outlines):
        outlines = [it for it in outlines if it.name.casefold() in wanted or it.name == "Ignore*"]
    outlines.sort(key=lambda outline: (-_enclosed_area(outline.area), outline.name))
    names = sorted({outline.name for outline in outlines})
    values = [names.index(outline.name) + 1 for outline in outlines]
    scale = np.divide(shape, image.shape)[:0:-1]
    as_drawn = np.array([area for _, area in outlines], object)

    def share_in(box: Box) -> float:
        inside = shapely.intersection(as_drawn, shapely.box(*box))
        return float(shapely.area(inside).sum() / shapely.area(as_drawn).sum())

    origin = origin_of(path, image.scanned_area if outlines else None, share_in, usual, drawn_on)
    areas = shapely.transform(as_drawn, lambda xy: (xy + origin) * scale)
    tree = shapely.STRtree(areas)

    n_inside = len(tree.query(shapely.box(0, 0, shape[2], shape[1]), "intersects"))
    if outlines and not n_inside:
        left, top, right, bottom = shapely.total_bounds(as_drawn)
        raise InputError(
            f"{path} has outlines from ({left:.0f}, {top:.0f}) to ({right:.0f}, {bottom:.0f}), "
            f"outside the {image.geometry()} of {image.path}. Pair it with its own image."
        )

    def read(window: Window) -> np.ndarray:
        _, rows, columns = window
        mask = np.zeros(window_shape(window)[1:], np.min_scalar_type(len(names)))
        box = shapely.box(columns.start, rows.start, columns.stop, rows.stop)
        for index in np.sort(tree.query(box)):
            # A copy for this thread, since GEOS builds a shape's index while it is queried.
            area = shapely.transform(areas[index], lambda xy: xy - (columns.start, rows.start))
            shapely.prepare(area)
            left, top, right, bottom = np.floor(area.bounds).astype(int)
            corner = max(left, 0), max(top, 0)
            paint(mask[corner[1] : bottom + 1, corner[0] : right + 1], *corner, area, values[index])
        return mask[np.newaxis, np.newaxis]

    unused = {
        "points, lines or detected objects, which were not used": len(drawn) - n_areas,
        "outlines outside the image": len(outlines) - n_inside,
    }
    return Raster(
        path=path,
        shape=shape,
        read=read,
        streamed=True,
        names=dict(enumerate(names, start=1)),
        outermost=tuple(
            name
            for value, name in enumerate(names, start=1)
            if _has_outermost(tree, np.equal(values, value))
        ),
        oddities=tuple(what for what, count in unused.items() if count),
    )


def _has_outermost(tree: shapely.STRtree, is_own: np.ndarray) -> bool:
    """Return whether any of a class's outlines is not inside one of another class."""
    for area in tree.geometries[is_own]:
        others = (tree.geometries[index] for index in tree.query(area) if not is_own[index])
        if not any(it.intersection(area).area > NESTED * area.area for it in others):
            return True
    return False


def _enclosed_area(area: shapely.Geometry) -> float:
    """Return a shape's area with its holes filled, so a thin ring exceeds its contents."""
    return float(
        shapely.area(shapely.polygons(shapely.get_exterior_ring(shapely.get_parts(area)))).sum()
    )


def paint(part: np.ndarray, left: int, top: int, area: shapely.Geometry, value: int) -> None:
    """Paint an area on part of a mask. Only where a row meets its edge can the answer change."""
    if not part.size:
        return
    height, width = part.shape
    rows, x = _crossings(area, top, height)
    columns = np.floor(x - left - 0.5).clip(-2, width).astype(int)[:, np.newaxis] + (0, 1, 2)
    near_edge = rows[:, np.newaxis] * width + columns.clip(0, width - 1)
    starts = np.union1d(near_edge, np.arange(height) * width)
    is_inside = shapely.contains_xy(area, left + starts % width + 0.5, top + starts // width + 0.5)
    part[is_inside.repeat(np.diff(starts, append=part.size)).reshape(part.shape)] = value


def _crossings(area: shapely.Geometry, top: int, height: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the row, counted from `top`, and the x of each point where an edge meets its middle.

    An edge that runs along the middle of a row gives the point where it starts.
    """
    rings = shapely.get_rings(shapely.get_parts(area))
    corners, ring = shapely.get_coordinates(rings, return_index=True)
    is_edge, middles = ring[:-1] == ring[1:], top + np.arange(height) + 0.5
    (x, y), (next_x, next_y) = corners[:-1][is_edge].T, corners[1:][is_edge].T
    firsts = middles.searchsorted(np.minimum(y, next_y))
    n_rows = middles.searchsorted(np.maximum(y, next_y), "right") - firsts
    edges = np.repeat(np.arange(len(x)), n_rows)
    rows = np.arange(len(edges)) + (firsts + n_rows - n_rows.cumsum())[edges]
    slopes = (next_x - x) / np.where(next_y == y, np.inf, next_y - y)
    return rows, x[edges] + (middles[rows] - y[edges]) * slopes[edges]
