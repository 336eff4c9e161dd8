"""One plane of one tile: the input of every built-in measure of pixels and regions."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gpucurve.features.dense.texture import patch_texture
from gpucurve_kernels.lanes import Array
from gpucurve_kernels.target import Target

TEXTURE_RANGE = (-4.0, 4.0)  # The normalised values that the grey levels span.
GABOR_ANGLES = np.arange(4) * np.pi / 4
GABOR_WIDTH = 0.5  # The envelope's standard deviation, in wavelengths.


class Measure(NamedTuple):
    """A function that gives one number for each row of a `Plane`.

    `reach` is how far around a row it looks: in steps for pixels, and in regions for regions.
    """

    of: Callable[[Any], Array]
    reach: float = 0


@dataclass(kw_only=True, eq=False)
class Plane:
    """A tile's values and the positions of its rows, both on the CPU or both on the GPU.

    Attributes
    ----------
    values : array of float32, (slices, rows, columns)
        Normalised for the case, and zero where a value is missing.
    corners : array of int, (3, n_rows)
    """

    target: Target
    values: Array
    corners: Array

    def __post_init__(self) -> None:
        self.xp = self.target.xp
        self._cache: dict[tuple[Any, ...], Array] = {}

    def cached(self, work: Callable[..., Array], *arguments: Any) -> Array:
        """Return ``work(self, *arguments)``, and cache it for other measures that need it."""
        key = work, *arguments
        if key not in self._cache:
            self._cache[key] = work(self, *arguments)
        return self._cache[key]

    def patches(self, offsets: dict[int, np.ndarray], rows: slice = slice(None)) -> Array:
        """Return the patch around each row, given offsets along two axes. Edge pixels repeat."""
        xp, (_, height, width), corners = self.xp, self.values.shape, self.corners[:, rows]
        moves = [xp.asarray(offsets.get(axis, [0])) for axis in range(3)]

        def flat(z: Array, y: Array, x: Array) -> Array:
            lines = z[..., np.newaxis] * height + y[..., np.newaxis, :]
            places = lines[..., np.newaxis] * width + x[..., np.newaxis, np.newaxis, :]
            return places.reshape(*z.shape[:-1], math.prod(map(len, moves)))

        # Away from the edges, the same offsets into the flattened array serve every row.
        places = ((corners[0] * height + corners[1]) * width + corners[2])[:, np.newaxis] + flat(
            *moves
        )
        axes = [*zip(corners, moves, self.values.shape, strict=True)]
        is_near_edge = (
            sum((at + move[0] < 0) | (at + move[-1] >= side) for at, move, side in axes) > 0
        )
        places[is_near_edge] = flat(
            *((at[is_near_edge, np.newaxis] + move).clip(0, side - 1) for at, move, side in axes)
        )
        return self.values.take(places).reshape(-1, *map(len, offsets.values()))

    def texture(self, patches: Array) -> Array:
        """Return Haralick's statistics of square patches."""
        return patch_texture(self.target, patches, TEXTURE_RANGE)
