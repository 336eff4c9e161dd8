"""Apply a model to every pixel or region of a case, a block at a time."""

import itertools
import math
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from gpucurve.errors import InputError
from gpucurve.features.case.appearance import appearance_of
from gpucurve.features.case.each_case import ParallelMap
from gpucurve.features.case.survey import Survey, survey_case
from gpucurve.features.dense.gpu_check import measures_agree, measuring
from gpucurve.features.dense.sampling import usable_cells
from gpucurve.features.options import NewImageOptions
from gpucurve.features.origin import Origin
from gpucurve.io.images.case import Case
from gpucurve.io.images.map_files import ProbabilityMap
from gpucurve.io.images.mask_classes import UNKNOWN
from gpucurve.io.images.raster import BLOCK_PIXELS, Shape, Window, blocks
from gpucurve.io.images.scan import Scan
from gpucurve.models.compatibility import (
    check_like_training_images,
    check_read_as_before,
    map_features,
)
from gpucurve.models.model import Model
from gpucurve.parallel.executors import raise_if_cancelled
from gpucurve.parallel.timings import target_for

BLOCK_ROWS = 2**20  # Each worker holds the features of at most this many cells.
MOST_HELD_BYTES = 2**30  # A larger map is kept in a temporary file.


class Mapper:
    """Draws a model's probability maps on a device. Temporary files go in the folder `scratch`."""

    def __init__(
        self, model: Model, options: NewImageOptions, device: str, scratch: Path | None
    ) -> None:
        self._origin = Origin.of(model.settings)
        self.model, self.recipe, self._scratch = model, self._origin.recipe, scratch
        self._features = map_features(self._origin, model.feature_names, options, device)
        self._device = device
        self.choose_target([], n_threads=1)

    def choose_target(self, surveys: Sequence[Survey], n_threads: int) -> None:
        """Let ``auto`` take a GPU, if that should map these cases sooner than the threads."""
        model, n_pixels = self.model, sum(math.prod(survey.shape) for survey in surveys)
        n_cells = n_pixels // self.recipe.cell_px**2
        steps = [*measuring(self._features, n_cells, n_pixels), model.scoring(n_cells)]
        self._target = target_for(
            self._device, lambda it: measures_agree(it) and model.agrees_on(it), steps, n_threads
        )
        self._score = model.on(self._target)

    def survey(self, case: Case, scan: Scan) -> Survey:
        """Survey a case, and refuse it if its features would not mean what the model's did."""
        survey = survey_case(case, scan)
        check_like_training_images(survey, self.recipe)
        if self._origin.is_from_first_release:
            check_read_as_before(scan)
        self._features.check_new_image(survey, self._origin.n_axes)
        return survey

    def map(self, survey: Survey, scan: Scan, parallel_map: ParallelMap) -> ProbabilityMap:
        """Score every cell that could have been a row, and the incomplete regions at the edges."""
        model, side = self.model, self.recipe.cell_px
        if min(scan.shape[1:]) < side:
            raise InputError(
                f"at the model's resolution, {scan.first.path} is smaller than one region of "
                f"{side} pixels. Leave it out."
            )
        case = self._features.prepare(survey, scan, parallel_map)
        size = np.array([1, side, side])
        grid, n_classes = tuple((-(-np.array(scan.shape) // size)).tolist()), len(model.class_names)
        maps = self._zeros((1 if n_classes == 2 else n_classes, *grid), np.float32)
        classes = self._zeros(grid, np.int8)
        classes[:] = UNKNOWN

        def score(windows: list[Window]) -> np.ndarray:
            """Fill in a block's cells. Return the sum of each feature, and the number of cells."""
            raise_if_cancelled()
            each = []
            for window in windows:
                is_foreground, is_measured = usable_cells(case, window)
                start = np.array([part.start for part in window])
                maps[:, *(np.argwhere(~is_measured) - (-start // size)).T] = np.nan
                each.append(start + np.argwhere(is_foreground & is_measured) * size)
            if not len(corners := np.concatenate(each)):
                return np.zeros(len(model.feature_names) + 1)
            cells = -(-corners // size)
            features = self._features.measure(case, corners, self._target, map)
            rows = np.array([features[name] for name in model.feature_names]).T
            with self._target.turn:
                probabilities, classes[*cells.T] = self._score(rows)
            maps[:, *cells.T] = probabilities[-len(maps) :]
            return np.append(rows.sum(axis=0, dtype=float), len(rows))

        *sums, n_cells = np.sum([*parallel_map(score, _blocks(scan.shape, side))], axis=0)
        known = model.training_range
        is_far = bool(known and n_cells and known.excludes(np.array([sums]) / n_cells)[0])
        is_far |= bool(model.usual_images and model.usual_images.excludes(appearance_of(case)))
        height, width = (np.divide(scan.first.shape, scan.shape)[1:] * side).tolist()
        return ProbabilityMap(
            probabilities=maps,
            classes=classes,
            class_names=model.class_names,
            outlined=range(0 if model.threshold is None else 1, n_classes),
            image=scan.first,
            cell_px=(height, width),
            is_far_from_training=is_far,
        )

    def _zeros(self, shape: tuple[int, ...], dtype: type) -> np.ndarray:
        if math.prod(shape) * np.dtype(dtype).itemsize <= MOST_HELD_BYTES:
            return np.zeros(shape, dtype)
        with tempfile.TemporaryFile(dir=self._scratch) as file:
            return np.memmap(file, dtype, "w+", shape=shape)


def _blocks(shape: Shape, side: int) -> list[list[Window]]:
    """Cover an image with blocks, each made of up to four windows of whole cells.

    An incomplete region at the edge is scored as the whole one that ends at that edge.
    """

    def parts(part: slice) -> list[slice]:
        whole = part.stop - (part.stop - part.start) % side
        last = [slice(part.stop - side, part.stop)] if whole < part.stop else []
        return [slice(part.start, whole), *last] if whole > part.start else last

    n_pixels = min(BLOCK_PIXELS, BLOCK_ROWS * side * side)
    return [
        [*itertools.product([slices], parts(rows), parts(columns))]
        for slices, rows, columns in blocks(shape, multiple=side, n_pixels=n_pixels)
    ]
