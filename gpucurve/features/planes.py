"""One plane of one tile, as the measures of pixels and of regions both see it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gpucurve.features.texture import patch_texture
from gpucurve_kernels.lanes import Array
from gpucurve_kernels.target import Target

TEXTURE_RANGE = (-4.0, 4.0)  # In the case's spreads about its centre.
GABOR_ANGLES = np.arange(4) * np.pi / 4
GABOR_WIDTH = 0.5  # The envelope's standard deviation, in wavelengths.


class Measure(NamedTuple):
    """One number for each row, and how far from the row it looks: in steps, or in regions."""

    of: Callable[[Any], Array]
    reach: float = 0


@dataclass(kw_only=True, eq=False)
class Plane:
    """Values and the rows that lie in them, both on the target.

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
        self._known: dict[tuple[Any, ...], Array] = {}

    def once(self, work: Callable[..., Array], *arguments: Any) -> Array:
        """Return ``work(self, *arguments)``, which several measures may ask for."""
        key = work, *arguments
        if key not in self._known:
            self._known[key] = work(self, *arguments)
        return self._known[key]

    def patches(self, offsets: dict[int, np.ndarray], rows: slice = slice(None)) -> Array:
        """Gather a grid around each row, given offsets along two axes. Edge pixels repeat."""
        xp, (_, height, width), corners = self.xp, self.values.shape, self.corners[:, rows]
        moves = [xp.asarray(offsets.get(axis, [0])) for axis in range(3)]

        def flat(z: Array, y: Array, x: Array) -> Array:
            lines = z[..., np.newaxis] * height + y[..., np.newaxis, :]
            places = lines[..., np.newaxis] * width + x[..., np.newaxis, np.newaxis, :]
            return places.reshape(*z.shape[:-1], math.prod(map(len, moves)))

        # Away from the edges, one list of steps through memory serves every row.
        places = ((corners[0] * height + corners[1]) * width + corners[2])[:, np.newaxis] + flat(
            *moves
        )
        axes = [*zip(corners, moves, self.values.shape, strict=True)]
        is_near = sum((at + move[0] < 0) | (at + move[-1] >= side) for at, move, side in axes) > 0
        places[is_near] = flat(
            *((at[is_near, np.newaxis] + move).clip(0, side - 1) for at, move, side in axes)
        )
        return self.values.take(places).reshape(-1, *map(len, offsets.values()))

    def texture(self, patches: Array) -> Array:
        """Return Haralick's statistics of square patches."""
        return patch_texture(self.target, patches, TEXTURE_RANGE)
