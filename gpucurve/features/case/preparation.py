"""Prepare a case as a whole: find its tissue, and how to normalise each of its planes.

A *plane* is one channel, or one stain separated from the colours. All that depends on the whole
case is fixed here, so that features do not depend on how the case is later cut into tiles.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from gpucurve.features.case.background import find_air, find_glass
from gpucurve.features.case.each_case import ParallelMap
from gpucurve.features.case.stains import stain_density
from gpucurve.features.case.survey import Survey
from gpucurve.features.recipe import Recipe
from gpucurve.io.images.mask_classes import classes_of_roi
from gpucurve.io.images.raster import (
    BLOCK_PIXELS,
    Raster,
    Window,
    blocks,
    nearest_pixels,
    white_level,
)
from gpucurve.io.images.resampling import rescaled
from gpucurve.io.images.scan import Scan
from gpucurve_kernels.lanes import Array

OVERVIEW_VALUES = 2**24
SAMPLE_PIXELS = 2**18
N_PATCHES, PATCH_PX = 256, 16
NORMAL_IQR = 1.34898  # The interquartile range of the standard normal distribution.
LUMINANCE = (0.299, 0.587, 0.114)
# Normalised values are clipped here. Padding of -3e38 would otherwise overflow the filters.
LARGEST_VALUE = 1e4


class Normalisation(NamedTuple):
    """A plane is normalised by subtracting `centre` and dividing by `spread`."""

    centre: float
    spread: float


@dataclass(frozen=True, kw_only=True)
class PreparedCase:
    """An open case, with its tissue and the normalisation of its planes.

    Attributes
    ----------
    overview : ndarray, (channels, slices, rows, columns)
        The stored values of the first image, on the grid of `tissue`.
    overviews : dict
        The same for each channel of every sequence, by its name.
    tissue : ndarray of bool, (slices, rows, columns)
        The region of interest, or else what is neither air nor glass. For a large case it has
        fewer rows and columns than the images.
    white : float
        The stored value of white, by which a stained image is divided.
    normalisations : dict
        For each plane, as measured over the tissue.
    peaks : dict
        For each plane, its brightest structure after normalising, if a feature needs that.
    is_in_roi : function
        Tells which values of the region of interest's mask are inside it.
    """

    scan: Scan
    recipe: Recipe
    overview: np.ndarray
    overviews: dict[str, np.ndarray]
    tissue: np.ndarray
    white: float
    normalisations: dict[str, Normalisation]
    peaks: dict[str, float] = field(default_factory=dict)
    is_in_roi: Callable[[np.ndarray], np.ndarray]

    def tissue_in(self, window: Window) -> np.ndarray:
        """Return a window of `tissue`, enlarged to the resolution of the images."""
        zooms = np.divide(self.tissue.shape, self.scan.shape)
        rows, columns = map(nearest_pixels, window[1:], zooms[1:])
        return self.tissue[window[0]].take(rows, axis=1).take(columns, axis=2)

    def foreground_in(self, window: Window) -> np.ndarray:
        """Return which pixels of a window are analysed. A region of interest is read exactly."""
        roi = self.scan.roi
        return self.is_in_roi(roi.read(window)[0]) if roi else self.tissue_in(window)

    def channels(self, window: Window) -> dict[str, np.ndarray]:
        """Read the stored values of each channel in a window."""
        return _by_name(self.recipe, (image.read(window) for image in self.scan.images.values()))

    def plane(self, xp: Any, name: str, channels: Mapping[str, Array]) -> Array:
        """Return a plane before it is normalised. Colours run from 0 to 1."""
        if not self.recipe.stained:
            return channels[name].astype(np.float32)
        if name in channels:
            return channels[name].astype(np.float32) / np.float32(self.white)
        colours = [self.plane(xp, colour, channels) for colour in channels]
        if name == "grey":
            return sum(map(xp.multiply, colours, LUMINANCE))
        return stain_density(xp, name, colours)

    def normalised(self, xp: Any, name: str, channels: Mapping[str, Array]) -> Array:
        """Return a plane after it is normalised, with zero where a value is missing."""
        centre, spread = self.normalisations[name]
        values = xp.ascontiguousarray(self.plane(xp, name, channels))
        values -= np.float32(centre)
        values /= np.float32(spread)
        values[~xp.isfinite(values)] = 0
        return xp.clip(values, -LARGEST_VALUE, LARGEST_VALUE, out=values)


def prepare_case(
    survey: Survey, scan: Scan, recipe: Recipe, planes: Iterable[str], parallel_map: ParallelMap
) -> PreparedCase:
    """Find a case's tissue, and measure the centre and spread of each of `planes` in it."""
    shrink = math.ceil(math.sqrt(scan.n_values / OVERVIEW_VALUES))
    shape = (scan.shape[0], *(math.ceil(side / shrink) for side in scan.shape[1:]))
    overviews = [read_overview(image, shape, parallel_map) for image in scan.images.values()]
    first, is_in_roi = overviews[0], _roi_test(survey)
    largest = float(np.max(first, where=np.isfinite(first), initial=0))
    white = 255.0 if first.dtype == np.uint8 else white_level(largest) or largest
    if scan.roi is not None:
        tissue = is_in_roi(read_overview(scan.roi, shape, parallel_map)[0])
    elif recipe.background == "none":
        tissue = np.ones(shape, bool)
    elif recipe.background == "air":
        tissue = ~find_air(first)
    else:
        tissue = ~find_glass(first / np.float32(white))

    case = PreparedCase(
        scan=scan,
        recipe=recipe,
        overview=first,
        overviews=_by_name(recipe, overviews),
        tissue=tissue,
        white=white,
        normalisations={},
        is_in_roi=is_in_roi,
    )
    places = np.flatnonzero(tissue) if tissue.any() else np.arange(tissue.size)
    if scan.first.streamed and shrink > 1:
        sample = _sample_patches(case, places, parallel_map)
    else:
        places = places[:: 1 + len(places) // SAMPLE_PIXELS]
        sample = {name: one.ravel()[places] for name, one in case.overviews.items()}

    # The time points of a series are normalised together, which preserves their enhancement.
    together = {name: tuple(names) for names in recipe.series for name in names}
    groups = {name: together.get(name, (name,)) for name in planes}
    by_group = {
        group: _normalisation(np.concatenate([case.plane(np, name, sample) for name in group]))
        for group in set(groups.values())
    }
    return replace(case, normalisations={name: by_group[group] for name, group in groups.items()})


def read_overview(image: Raster, shape: tuple[int, ...], parallel_map: ParallelMap) -> np.ndarray:
    """Return every channel of an image, subsampled to a shape, without loading all of it."""
    small = image if shape == image.shape else rescaled(image, shape, nearest=True)
    finest = image.levels[0] if image.levels else image
    n_pixels = BLOCK_PIXELS * math.prod(shape) // math.prod(finest.shape)
    windows = blocks(shape, n_pixels=max(n_pixels, 1))
    parts = list(parallel_map(small.read, windows))
    overview = np.empty((len(parts[0]), *shape), np.result_type(*{part.dtype for part in parts}))
    for window, part in zip(windows, parts, strict=True):
        overview[:, *window] = part
    return overview


def _roi_test(survey: Survey) -> Callable[[np.ndarray], np.ndarray]:
    if (roi := survey.roi) is None:
        return np.ones_like
    classes = classes_of_roi(roi, survey.case.roi_names)
    return lambda values: classes.decode(values, roi) > 0


def _by_name(recipe: Recipe, sequences: Iterable[np.ndarray]) -> dict[str, np.ndarray]:
    """Split the values of each sequence into its named channels."""
    return {
        name: values[index]
        for names, values in zip(recipe.channels.values(), sequences, strict=True)
        for index, name in enumerate(names)
    }


def _sample_patches(
    case: PreparedCase, places: np.ndarray, parallel_map: ParallelMap
) -> dict[str, np.ndarray]:
    """Sample a slide's tissue at the working resolution, because its overview has less contrast."""
    shape = np.array(case.scan.shape)
    chosen = np.sort(np.random.default_rng(0).choice(places, N_PATCHES))
    corners = np.transpose(np.unravel_index(chosen, case.tissue.shape)) * shape // case.tissue.shape
    stops = np.minimum(corners + np.array([1, PATCH_PX, PATCH_PX]), shape)
    windows = [
        tuple(map(slice, *ends)) for ends in zip(corners.tolist(), stops.tolist(), strict=True)
    ]
    patches = list(parallel_map(case.channels, windows))
    is_tissue = np.concatenate([case.tissue_in(window).ravel() for window in windows])
    return {
        name: np.concatenate([patch[name].ravel() for patch in patches])[is_tissue]
        for name in patches[0]
    }


def _normalisation(values: np.ndarray) -> Normalisation:
    """Return the median, and a robust standard deviation that lesions and outliers do not move."""
    values = np.sort(values[np.isfinite(values)])
    if values.size == 0:
        return Normalisation(0.0, 1.0)
    lower, median, upper = values[np.arange(1, 4) * len(values) // 4].tolist()
    spread = (upper - lower) / NORMAL_IQR or values.std(dtype=float) or 1.0
    return Normalisation(float(median), float(spread))
