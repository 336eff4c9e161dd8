"""A small picture of a case with its labels and its analysed area, to check them by eye."""

import base64
import io

import numpy as np
from PIL import Image

from gpucurve.features.appearance import Appearance
from gpucurve.io.images.raster import Raster, Window, full_scale, stretched

SIDE = 192
MOST_SKETCHED = 48  # cases of a cohort, spread evenly through its manifest
LEFT_OUT = np.array([0, 70, 160])
# From Okabe and Ito: those that stand out from both grey and pink come first.
PALETTE = np.array(
    [(0, 114, 178), (240, 228, 66), (0, 158, 115), (213, 94, 0), (86, 180, 233), (230, 159, 0)]
)


def is_sketched(at: int, n_cases: int) -> bool:
    return at * MOST_SKETCHED % n_cases < MOST_SKETCHED


class Sketch:
    """Collects a case's marks at the size of a thumbnail, as its windows are read anyway."""

    def __init__(self, seen: Appearance) -> None:
        self._seen, self._shape = seen, fitted_shape(seen.scan.first, SIDE)
        self._classes = np.zeros((seen.scan.shape[0], *self._shape), np.int8)

    def add(self, window: Window, classes: np.ndarray) -> None:
        """Keep some of a window's classes. Windows do not overlap, so any thread may call this."""
        inside, places = [], []
        for part, pixels in zip(window[1:], self._pixels(self._seen.scan.shape), strict=True):
            inside.append(slice(*np.searchsorted(pixels, [part.start, part.stop])))
            places.append(pixels[inside[-1]] - part.start)
        self._classes[window[0], *inside] = classes[:, *np.ix_(*places)]

    def add_points(self, shares_xy: np.ndarray) -> None:
        """Mark places that are given as shares of the width and the height."""
        size = np.array(self._shape)
        corners = (shares_xy[:, ::-1] * size - 0.5).astype(int).clip(0, size - 2)
        for step in np.ndindex(2, 2):
            self._classes[0][*(corners + step).T] = 1

    def jpeg(self) -> str:
        """Return the slice with the most marks, or else the middle one, in base64."""
        seen, n_marked = self._seen, (self._classes > 0).sum(axis=(1, 2))
        depth = int(n_marked.argmax()) if n_marked.any() else len(n_marked) // 2
        picture = backdrop(seen.overview[:, depth], self._shape, seen.recipe.is_stained)
        classes = self._classes[depth]
        is_used = seen.tissue[depth][np.ix_(*self._pixels(seen.tissue.shape))] & (classes >= 0)
        (rows, columns), side = self._pixels(seen.scan.shape), seen.recipe.side
        height, width = (length - length % side for length in seen.scan.shape[1:])
        is_used &= np.outer(rows < height, columns < width)  # beyond the last whole region
        picture[:, ~is_used] = 0.6 * picture[:, ~is_used] + 0.4 * LEFT_OUT[:, None]
        is_edge = edges(classes.clip(0))
        picture[:, is_edge] *= 0.2  # a dark line outside the coloured one shows on any ground
        is_edge &= classes > 0
        picture[:, is_edge] = class_colours(classes.max() + 1)[classes[is_edge]].T
        as_picture(picture).save(file := io.BytesIO(), "JPEG", quality=80, subsampling=0)
        return base64.b64encode(file.getvalue()).decode()

    def _pixels(self, shape: tuple[int, ...]) -> list[np.ndarray]:
        """Return the rows and the columns of a grid that lie under the sketch's."""
        pairs = zip(self._shape, shape[1:], strict=True)
        return [stretched(slice(0, own), other / own) for own, other in pairs]


def fitted_shape(image: Raster, longest: int) -> tuple[int, int]:
    """Return the rows and columns in which a slice has its true proportions."""
    lengths = np.multiply(image.shape, 1 if image.spacing_mm is None else image.spacing_mm)[1:]
    height, width = np.maximum(lengths * longest / lengths.max(), 2).round().astype(int).tolist()
    return height, width


def backdrop(values: np.ndarray, shape: tuple[int, int], is_stained: bool) -> np.ndarray:
    """Return a slice from 0 to 255, (3, rows, columns): in colour if stained, and else in grey."""
    values = np.nan_to_num(values.astype(np.float32), posinf=0, neginf=0)
    if is_stained:
        low, high = 0.0, full_scale(float(values.max())) or float(values.max())
    else:
        values = values.mean(axis=0, keepdims=True)
        low, high = np.quantile(values[:, ::2, ::2], [0.005, 0.995]).tolist()
    levels = ((values - low) * (255 / (high - low or 1))).clip(0, 255)
    resized = [Image.fromarray(it).resize(shape[::-1], Image.Resampling.BILINEAR) for it in levels]
    return np.array(resized * (3 // len(resized)))


def edges(classes: np.ndarray) -> np.ndarray:
    """Return the pixels that have a neighbour of another class."""
    around = np.pad(classes, 1, mode="edge")
    sides = around[:-2, 1:-1], around[2:, 1:-1], around[1:-1, :-2], around[1:-1, 2:]
    return np.any([classes != side for side in sides], axis=0)


def class_colours(n_classes: int) -> np.ndarray:
    """Return 8-bit RGB for each class."""
    return PALETTE[np.arange(n_classes) % len(PALETTE)]


def as_picture(colours: np.ndarray) -> Image.Image:
    return Image.fromarray(np.moveaxis(colours.round().astype(np.uint8), 0, -1))
