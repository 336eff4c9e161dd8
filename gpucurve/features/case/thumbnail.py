"""A small picture of a case, for checking its labels and its analysed area by eye."""

import base64
import io

import numpy as np
from PIL import Image

from gpucurve.features.case.preparation import PreparedCase
from gpucurve.io.images.raster import Raster, Window, nearest_pixels, white_level

LONGER_SIDE_PX = 192
MOST_THUMBNAILS = 48
LEFT_OUT_TINT = np.array([0, 70, 160])
# Okabe and Ito's colours. Those that stand out from both grey and pink come first.
PALETTE = np.array(
    [(0, 114, 178), (240, 228, 66), (0, 158, 115), (213, 94, 0), (86, 180, 233), (230, 159, 0)]
)


def gets_thumbnail(index: int, n_cases: int) -> bool:
    """Choose up to `MOST_THUMBNAILS` cases, spread evenly through the manifest."""
    return index * MOST_THUMBNAILS % n_cases < MOST_THUMBNAILS


class Thumbnail:
    """Collects a case's labels at a small size while they are read, and then draws them."""

    def __init__(self, case: PreparedCase) -> None:
        self._case, self._shape = case, display_shape(case.scan.first, LONGER_SIDE_PX)
        self._classes = np.zeros((case.scan.shape[0], *self._shape), np.int8)

    def add_labels(self, window: Window, classes: np.ndarray) -> None:
        """Record the classes in a window. Windows do not overlap, so any thread may call this."""
        inside, places = [], []
        for part, pixels in zip(window[1:], self._pixels(self._case.scan.shape), strict=True):
            inside.append(slice(*np.searchsorted(pixels, [part.start, part.stop])))
            places.append(pixels[inside[-1]] - part.start)
        self._classes[window[0], *inside] = classes[:, *np.ix_(*places)]

    def add_points(self, fractions_xy: np.ndarray) -> None:
        """Draw a dot at each point, given as fractions of the image's width and height."""
        size = np.array(self._shape)
        corners = (fractions_xy[:, ::-1] * size - 0.5).astype(int).clip(0, size - 2)
        for step in np.ndindex(2, 2):
            self._classes[0][*(corners + step).T] = 1

    def jpeg(self) -> str:
        """Draw the slice with the most labelled pixels, or else the middle one, in base64."""
        case, n_marked = self._case, (self._classes > 0).sum(axis=(1, 2))
        depth = int(n_marked.argmax()) if n_marked.any() else len(n_marked) // 2
        picture = display_colours(case.overview[:, depth], self._shape, case.recipe.stained)
        classes = self._classes[depth]
        is_used = case.tissue[depth][np.ix_(*self._pixels(case.tissue.shape))] & (classes >= 0)
        (rows, columns), side = self._pixels(case.scan.shape), case.recipe.cell_px
        height, width = (length - length % side for length in case.scan.shape[1:])
        is_used &= np.outer(rows < height, columns < width)  # beyond the last whole region
        picture[:, ~is_used] = 0.6 * picture[:, ~is_used] + 0.4 * LEFT_OUT_TINT[:, None]
        # Where nothing is background, the first class is outlined like the others.
        shift = 1 if case.recipe.masks and not case.recipe.has_background else 0
        classes = np.where(classes < 0, 0, classes + shift)
        is_edge = class_edges(classes)
        picture[:, is_edge] *= 0.2  # A dark line beside the coloured one shows on any image.
        is_edge &= classes > 0
        picture[:, is_edge] = class_colours(classes.max() + 1)[classes[is_edge]].T
        as_picture(picture).save(file := io.BytesIO(), "JPEG", quality=80, subsampling=0)
        return base64.b64encode(file.getvalue()).decode()

    def _pixels(self, shape: tuple[int, ...]) -> list[np.ndarray]:
        """Return the row and column of a grid of this shape under each thumbnail pixel."""
        pairs = zip(self._shape, shape[1:], strict=True)
        return [nearest_pixels(slice(0, own), other / own) for own, other in pairs]


def display_shape(image: Raster, longest: int) -> tuple[int, int]:
    """Return the height and width, at most `longest`, that keep a slice's true proportions."""
    pixel = (image.pixel_aspect, 1) if image.spacing_mm is None else image.spacing_mm[1:]
    lengths = np.multiply(image.shape[1:], pixel)
    height, width = np.maximum(lengths * longest / lengths.max(), 2).round().astype(int).tolist()
    return height, width


def display_colours(values: np.ndarray, shape: tuple[int, int], stained: bool) -> np.ndarray:
    """Return a slice from 0 to 255, (3, rows, columns): in colour if stained, and else in grey."""
    values = np.nan_to_num(values.astype(np.float32), posinf=0, neginf=0)
    if stained:
        low, high = 0.0, white_level(float(values.max())) or float(values.max())
    else:
        values = values.mean(axis=0, keepdims=True)
        low, high = np.quantile(values[:, ::2, ::2], [0.005, 0.995]).tolist()
    levels = ((values - low) * (255 / (high - low or 1))).clip(0, 255)
    resized = [Image.fromarray(it).resize(shape[::-1], Image.Resampling.BILINEAR) for it in levels]
    return np.array(resized * (3 // len(resized)))


def class_edges(classes: np.ndarray) -> np.ndarray:
    """Return the pixels that have a neighbour of another class."""
    around = np.pad(classes, 1, mode="edge")
    sides = around[:-2, 1:-1], around[2:, 1:-1], around[1:-1, :-2], around[1:-1, 2:]
    return np.any([classes != side for side in sides], axis=0)


def class_colours(n_classes: int) -> np.ndarray:
    """Return 8-bit RGB for each class."""
    return PALETTE[np.arange(n_classes) % len(PALETTE)]


def as_picture(colours: np.ndarray) -> Image.Image:
    return Image.fromarray(np.moveaxis(colours.round().astype(np.uint8), 0, -1))
