"""A probability map over its image, to judge at a glance."""

from pathlib import Path

import numpy as np

from gpucurve.features.case.each_case import ParallelMap
from gpucurve.features.case.preparation import read_overview
from gpucurve.features.case.thumbnail import (
    as_picture,
    class_colours,
    class_edges,
    display_colours,
    display_shape,
)
from gpucurve.io.images.map_files import ProbabilityMap
from gpucurve.io.images.orientation import turned_array
from gpucurve.io.images.raster import whole_window
from gpucurve.io.store.atomic import replacing

SMALLEST, LARGEST = 256, 1024  # the picture's longer side
OPACITY = 0.6


def save_overlay(
    found: ProbabilityMap, is_stained: bool, parallel_map: ParallelMap, path: Path
) -> None:
    """Tint the image by each class's probability, and outline where the class is assigned.

    Of a volume, this shows the slice with the most probability.
    """
    image, n_classes = found.image, len(found.class_names)
    codes = np.arange(n_classes)[-len(found.probabilities) :]
    shown = slice(int(codes[0] not in found.outlined), None)
    slices = found.probabilities[shown].swapaxes(0, 1)
    depth = int(np.argmax([*map(np.nansum, slices)])) if len(slices) > 1 else 0
    shape = display_shape(image, int(np.clip(max(image.shape[1:]), SMALLEST, LARGEST)))
    if image.streamed:
        values = read_overview(image, (image.shape[0], *shape), parallel_map)[:, depth]
    else:
        values = image.read((slice(depth, depth + 1), *whole_window(image.shape)[1:]))[:, 0]

    picture, colours = display_colours(values, shape, is_stained), class_colours(n_classes)
    chances = OPACITY * np.nan_to_num(found.stretched(found.probabilities[shown, depth], shape))
    picture *= 1 - chances.sum(axis=0)
    picture += np.tensordot(colours[codes[shown]].T.astype(np.float32), chances, 1)
    classes = found.stretched(found.classes[depth], shape)
    is_edge = (classes >= found.outlined.start) & class_edges(classes)
    picture[:, is_edge] = colours[classes[is_edge]].T
    with replacing(path) as draft:
        as_picture(turned_array(picture, image.orientation)).save(draft, compress_level=1)
