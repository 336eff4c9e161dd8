"""Group a case's rows into tiles that fit in memory, reading as few pixels as possible."""

from typing import NamedTuple

import numpy as np

from gpucurve.io.images.raster import Shape, Window

TILE_VALUES = 2**24
TILE_ROWS = 2**18
# Opening a tile costs about as much as working through this many pixels.
TILE_OVERHEAD = 2**15


class Tile(NamedTuple):
    """Some rows, and a window that holds every pixel that their features depend on."""

    rows: np.ndarray
    window: Window
    cost: int


def plan_tiles(
    corners: np.ndarray, side: int, margin: np.ndarray, shape: Shape, n_channels: int
) -> list[Tile]:
    """Split the rows in half until each part fits in memory, and further where that reads less."""
    size = np.array([1, side, side])
    pixels_per_row = np.minimum(size + 2 * margin, shape).prod()
    # A tile that was limited to fewer pixels than this would be nearly all margin.
    most_pixels = max(TILE_VALUES // n_channels, 4 * pixels_per_row)

    def plan(rows: np.ndarray) -> list[Tile]:
        own = corners.T.take(rows, axis=1)
        low, high = own.min(axis=1), own.max(axis=1)
        start, stop = np.maximum(low - margin, 0), np.minimum(high + size + margin, shape)
        n_pixels = int((stop - start).prod())
        window = tuple(map(slice, start.tolist(), stop.tolist()))
        one = Tile(rows, window, n_pixels + TILE_OVERHEAD)
        fits = n_pixels <= most_pixels and len(rows) <= TILE_ROWS
        if fits and n_pixels <= len(rows) * (pixels_per_row + TILE_OVERHEAD) / 2 + pixels_per_row:
            return [one]
        axis = np.argmax((high - low) / (margin + 1))
        is_before = own[axis] <= (low[axis] + high[axis]) // 2
        halves = plan(rows[is_before]) + plan(rows[~is_before])
        return [one] if fits and one.cost <= sum(tile.cost for tile in halves) else halves

    return plan(np.arange(len(corners))) if len(corners) else []
