"""A probability map over its image, to judge at a glance."""

from pathlib import Path

import numpy as np
from PIL import Image

from gpucurve.features.appearance import Map, overview_of
from gpucurve.io.atomic import replacing
from gpucurve.io.map_files import ProbabilityMap
from gpucurve.io.raster import full_scale, whole

SMALLEST, LARGEST = 256, 1024  # the picture's longer side
OPACITY = 0.6
# From Okabe and Ito: those that stand out from both grey and pink come first.
PALETTE = np.array(
    [(0, 114, 178), (240, 228, 66), (0, 158, 115), (213, 94, 0), (86, 180, 233), (230, 159, 0)]
)


def class_colours(n_classes: int) -> np.ndarray:
    """Return 8-bit RGB for each class."""
    return PALETTE[np.arange(n_classes) % len(PALETTE)]


def save_overlay(found: ProbabilityMap, is_stained: bool, each: Map, path: Path) -> None:
    """Tint the image by each class's probability, and outline where the class is assigned.

    Of a volume, this shows the slice with the most probability.
    """
    image, n_classes = found.image, len(found.class_names)
    codes = np.arange(n_classes)[-len(found.probabilities) :]
    shown = slice(int(codes[0] not in found.outlined), None)
    depth = int(found.probabilities[shown].sum(axis=(0, 2, 3)).argmax())
    lengths = np.multiply(image.shape, 1 if image.spacing_mm is None else image.spacing_mm)[1:]
    longest = np.clip(max(image.shape[1:]), SMALLEST, LARGEST)
    shape = tuple(np.maximum(lengths * longest / lengths.max(), 1).round().astype(int).tolist())

    picture, colours = _backdrop(found, depth, shape, is_stained, each), class_colours(n_classes)
    chances = OPACITY * found.stretched(found.probabilities[shown, depth], shape)
    picture *= 1 - chances.sum(axis=0)
    picture += np.tensordot(colours[codes[shown]].T.astype(np.float32), chances, 1)
    classes = found.stretched(found.classes[depth], shape)
    around = np.pad(classes, 1, mode="edge")
    sides = around[:-2, 1:-1], around[2:, 1:-1], around[1:-1, :-2], around[1:-1, 2:]
    is_edge = (classes >= found.outlined.start) & np.any([classes != it for it in sides], axis=0)
    picture[:, is_edge] = colours[classes[is_edge]].T
    pixels = np.moveaxis(picture.round().astype(np.uint8), 0, -1)
    with replacing(path) as draft:
        Image.fromarray(pixels).save(draft, compress_level=1)


def _backdrop(
    found: ProbabilityMap, depth: int, shape: tuple[int, ...], is_stained: bool, each: Map
) -> np.ndarray:
    """Return a slice from 0 to 255, (3, rows, columns): in colour if stained, and else in grey."""
    image = found.image
    if image.streamed:
        values = overview_of(image, (image.shape[0], *shape), each)[:, depth]
    else:
        values = image.read((slice(depth, depth + 1), *whole(image.shape)[1:]))[:, 0]
    values = np.nan_to_num(values.astype(np.float32), posinf=0, neginf=0)
    if is_stained:
        low, high = 0.0, full_scale(float(values.max())) or float(values.max())
    else:
        values = values.mean(axis=0, keepdims=True)
        low, high = np.quantile(values[:, ::2, ::2], [0.005, 0.995]).tolist()
    levels = ((values - low) * (255 / (high - low or 1))).clip(0, 255)
    size = shape[1], shape[0]
    resized = [Image.fromarray(it).resize(size, Image.Resampling.BILINEAR) for it in levels]
    return np.array(resized * (3 // len(resized)))
