"""Look at a case as a whole: where its tissue is, and the scale of each of its planes.

A *plane* is one channel, or one stain separated from the colours. All that depends on the whole
case is fixed here, so that features do not depend on how it is then cut into tiles.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from gpucurve.features.background import air, glass
from gpucurve.features.recipe import Recipe
from gpucurve.io.images.raster import BLOCK_PIXELS, Raster, Window, blocks, full_scale, stretched
from gpucurve.io.images.resampling import rescaled
from gpucurve.io.images.scan import Scan
from gpucurve_kernels.lanes import Array

Map: TypeAlias = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]
"""The built-in `map`, or an executor's."""

OVERVIEW_VALUES = 2**24
SAMPLE_PIXELS = 2**18
N_PROBES, PROBE_SIDE = 256, 16
NORMAL_QUARTILES = 1.34898  # The interquartile range of a normal distribution.

# The optical densities of haematoxylin, eosin and DAB in red, green and blue. Ruifrok and
# Johnston, "Quantification of histochemical staining by color deconvolution", 2001.
STAINS = ("haematoxylin", "eosin", "dab")
UNMIXING = np.linalg.inv([[0.65, 0.70, 0.29], [0.07, 0.99, 0.11], [0.27, 0.57, 0.78]]).T.tolist()
LUMINANCE = (0.299, 0.587, 0.114)


@dataclass(frozen=True, kw_only=True)
class Appearance:
    """A case's foreground and the scale of its values.

    Attributes
    ----------
    overview : ndarray, (channels, slices, rows, columns)
        The first image as it is stored, on the grid of `tissue`.
    tissue : ndarray of bool, (slices, rows, columns)
        Perhaps with fewer rows and columns than the case.
    white : float
        The stored value of white, by which a stained image is divided.
    scales : dict
        Each plane's centre and spread over the foreground.
    """

    scan: Scan
    recipe: Recipe
    overview: np.ndarray
    tissue: np.ndarray
    white: float
    scales: dict[str, tuple[float, float]]

    def foreground(self, window: Window) -> np.ndarray:
        """Return which pixels of a window are neither air nor glass."""
        zooms = np.divide(self.tissue.shape, self.scan.shape)
        rows, columns = map(stretched, window[1:], zooms[1:])
        return self.tissue[window[0]].take(rows, axis=1).take(columns, axis=2)

    def channels(self, window: Window) -> dict[str, np.ndarray]:
        """Read a window of each channel, as it is stored."""
        return _by_name(self.recipe, (image.read(window) for image in self.scan.images.values()))

    def plane(self, xp: Any, name: str, channels: dict[str, Array]) -> Array:
        """Return a plane before it is normalised. Colours run from 0 to 1."""
        if not self.recipe.is_stained:
            return channels[name].astype(np.float32)
        if name in channels:
            return channels[name].astype(np.float32) / np.float32(self.white)
        colours = [self.plane(xp, colour, channels) for colour in channels]
        if name == "grey":
            return sum(map(xp.multiply, colours, LUMINANCE))
        return stain(xp, name, colours)


def stain(xp: Any, name: str, colours: Iterable[Array]) -> Array:
    """Return one stain's optical density, given red, green and blue from 0 to 1."""
    densities = (xp.log(xp.maximum(colour, 1 / 255)) / -math.log(10) for colour in colours)
    return sum(map(xp.multiply, densities, UNMIXING[STAINS.index(name)]))


def appraise(
    scan: Scan,
    recipe: Recipe,
    planes: Iterable[str],
    inside_roi: Callable[[np.ndarray], np.ndarray],
    each: Map,
) -> Appearance:
    """Find a case's tissue, and measure its planes there."""
    shrink = math.ceil(math.sqrt(scan.n_values / OVERVIEW_VALUES))
    shape = (scan.shape[0], *(math.ceil(side / shrink) for side in scan.shape[1:]))
    overviews = [overview_of(image, shape, each) for image in scan.images.values()]
    first = overviews[0]
    largest = float(np.max(first, where=np.isfinite(first), initial=0))
    white = 255.0 if first.dtype == np.uint8 else full_scale(largest) or largest
    if scan.roi is not None:
        tissue = inside_roi(overview_of(scan.roi, shape, each)[0])
    elif recipe.background == "none":
        tissue = np.ones(shape, bool)
    else:
        tissue = ~(air(first) if recipe.background == "air" else glass(first / np.float32(white)))

    seen = Appearance(
        scan=scan, recipe=recipe, overview=first, tissue=tissue, white=white, scales={}
    )
    places = np.flatnonzero(tissue) if tissue.any() else np.arange(tissue.size)
    if scan.first.streamed and shrink > 1:
        sample = _probe(seen, places, each)
    else:
        places = places[:: 1 + len(places) // SAMPLE_PIXELS]
        sample = {name: one.ravel()[places] for name, one in _by_name(recipe, overviews).items()}

    # One scale for all the time points of a series keeps the enhancement between them.
    together = {name: tuple(names) for names in recipe.series for name in names}
    groups = {name: together.get(name, (name,)) for name in planes}
    scales = {
        group: _scale(np.concatenate([seen.plane(np, name, sample) for name in group]))
        for group in set(groups.values())
    }
    return replace(seen, scales={name: scales[group] for name, group in groups.items()})


def _by_name(recipe: Recipe, sequences: Iterable[np.ndarray]) -> dict[str, np.ndarray]:
    return {
        name: values[index]
        for names, values in zip(recipe.channels.values(), sequences, strict=True)
        for index, name in enumerate(names)
    }


def overview_of(image: Raster, shape: tuple[int, ...], each: Map) -> np.ndarray:
    """Return every channel of an image, thinned to a shape, without holding the whole."""
    small = image if shape == image.shape else rescaled(image, shape, nearest=True)
    finest = image.levels[0] if image.levels else image
    n_pixels = BLOCK_PIXELS * math.prod(shape) // math.prod(finest.shape)
    windows = blocks(shape, n_pixels=max(n_pixels, 1))
    parts = list(each(small.read, windows))
    overview = np.empty((len(parts[0]), *shape), np.result_type(*{part.dtype for part in parts}))
    for window, part in zip(windows, parts, strict=True):
        overview[:, *window] = part
    return overview


def _probe(seen: Appearance, places: np.ndarray, each: Map) -> dict[str, np.ndarray]:
    """Sample a slide's tissue at the working resolution: its coarser levels have less contrast."""
    shape = np.array(seen.scan.shape)
    chosen = np.sort(np.random.default_rng(0).choice(places, N_PROBES))
    corners = np.transpose(np.unravel_index(chosen, seen.tissue.shape)) * shape // seen.tissue.shape
    stops = np.minimum(corners + np.array([1, PROBE_SIDE, PROBE_SIDE]), shape)
    windows = [
        tuple(map(slice, *ends)) for ends in zip(corners.tolist(), stops.tolist(), strict=True)
    ]
    probes = list(each(seen.channels, windows))
    is_tissue = np.concatenate([seen.foreground(window).ravel() for window in windows])
    sample = {name: np.concatenate([probe[name].ravel() for probe in probes]) for name in probes[0]}
    return {name: values[is_tissue] for name, values in sample.items()}


def _scale(values: np.ndarray) -> tuple[float, float]:
    """Return the median, and a standard deviation that lesions and outliers do not move."""
    values = np.sort(values[np.isfinite(values)])
    if values.size == 0:
        return 0.0, 1.0
    lower, median, upper = values[np.arange(1, 4) * len(values) // 4].tolist()
    return float(median), float(
        (upper - lower) / NORMAL_QUARTILES or values.std(dtype=float) or 1.0
    )
