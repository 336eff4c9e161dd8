"""Apply a model to every pixel or region of a case, a block at a time."""

import math
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from gpucurve.features.appearance import Map
from gpucurve.features.measuring import look_at, measure_rows
from gpucurve.features.rows import label_units
from gpucurve.features.survey import Findings
from gpucurve.io.images.map_files import ProbabilityMap
from gpucurve.io.images.mask_classes import UNKNOWN
from gpucurve.io.images.raster import BLOCK_PIXELS, Window, blocks, extent
from gpucurve.io.images.scan import Scan
from gpucurve.models.model import Model
from gpucurve.models.suitability import recipe_of
from gpucurve.parallel.executors import raise_if_cancelled
from gpucurve_kernels.target import Target

BLOCK_ROWS = 2**20  # whose features are in memory at once, for each worker
MOST_HELD_BYTES = 2**30


class Mapper:
    """A model that has been sent to a target. Maps too large for memory wait in `scratch`."""

    def __init__(self, model: Model, target: Target, scratch: Path | None) -> None:
        self.model, self.target, self.scratch = model, target, scratch
        self.recipe, self.columns = recipe_of(model)
        self._chances_of: Callable[[np.ndarray], np.ndarray] = model.on(target)

    def map(self, found: Findings, scan: Scan, each: Map) -> ProbabilityMap:
        """Score the cells that would have been rows, had this case been in the cohort."""
        model, side = self.model, self.recipe.side
        seen, foreground_in = look_at(found, scan, self.recipe, self.columns, each)
        size = np.array([1, side, side])
        grid, n_classes = tuple((-(-np.array(scan.shape) // size)).tolist()), len(model.class_names)
        probabilities = self._zeros((1 if n_classes == 2 else n_classes, *grid), np.float32)
        classes = self._zeros(grid, np.int8)
        classes[:] = UNKNOWN

        def score(window: Window) -> None:
            raise_if_cancelled()
            blank = np.zeros(extent(window), np.int8)
            kept, _ = label_units(seen, window, blank, foreground_in(window))
            cells = np.argwhere(kept != UNKNOWN) + [part.start for part in window] // size
            if len(cells):
                features = measure_rows(seen, self.columns, self.target, cells * size, map)
                chances = self._chances_of(np.array([features[it] for it in model.feature_names]).T)
                probabilities[:, *cells.T] = chances[-len(probabilities) :]
                classes[*cells.T] = model.decide(chances)

        n_pixels = min(BLOCK_PIXELS, BLOCK_ROWS * side * side)
        list(each(score, blocks(scan.shape, multiple=side, n_pixels=n_pixels)))
        height, width = (np.divide(scan.first.shape, scan.shape)[1:] * side).tolist()
        return ProbabilityMap(
            probabilities=probabilities,
            classes=classes,
            class_names=model.class_names,
            outlined=range(model.threshold is not None, n_classes),
            image=scan.first,
            cell_px=(height, width),
        )

    def _zeros(self, shape: tuple[int, ...], kind: type) -> np.ndarray:
        if math.prod(shape) * np.dtype(kind).itemsize <= MOST_HELD_BYTES:
            return np.zeros(shape, kind)
        with tempfile.TemporaryFile(dir=self.scratch) as file:
            return np.memmap(file, kind, "w+", shape=shape)
