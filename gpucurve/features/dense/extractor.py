"""Extract a cohort's pixels or regions: sample the cells of each case, and measure those."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from gpucurve.data.notes import Note
from gpucurve.features.case.appearance import appearance_of
from gpucurve.features.case.each_case import ParallelMap, run_each
from gpucurve.features.case.lesion import lesion_shape, within_lesion
from gpucurve.features.case.rows import CaseRows
from gpucurve.features.case.thumbnail import Thumbnail, gets_thumbnail
from gpucurve.features.cohort import Cohort
from gpucurve.features.dense.gpu_check import measures_agree, measuring
from gpucurve.features.dense.grid import GridFeatures, features_of, resolution_of
from gpucurve.features.dense.left_out import (
    check_background_loss,
    left_out_notes,
    lost_marks_notes,
    why_no_rows,
)
from gpucurve.features.dense.sampling import fullest_cell, sample_cells
from gpucurve.features.dense.unmarked import check_unmarked_tissue
from gpucurve.features.pooling import pooled_case
from gpucurve.features.unit import Extractor, Unit
from gpucurve.io.images.raster import Window, window_shape
from gpucurve.io.images.scan import Scan
from gpucurve.parallel.executors import Workers
from gpucurve.parallel.timings import Multiple, target_for
from gpucurve_kernels.target import CPU

MOST_ROWS = 100_000_000


class GridExtractor(Extractor):
    """The extractor of any unit that has `grid_features`."""

    def __init__(
        self,
        unit: Unit,
        cohort: Cohort,
        *,
        region_size: int | None = None,
        step_mm: float | None = None,
    ) -> None:
        _check_row_count(cohort, unit, region_size or 1)
        recipe, self.classes = cohort.choose_recipe(unit.name)
        self.recipe = replace(
            recipe,
            region_size=region_size,
            microns_per_pixel=cohort.microns_per_pixel,
            step_mm=step_mm,
            rows_per_class=cohort.options.row_cap,
        )
        runtime, wanted = cohort.runtime, cohort.options.features
        features = features_of(unit, self.recipe, wanted, cohort.encoder, runtime.device)
        assert features is not None
        self.recipe = replace(self.recipe, engine=_engine(cohort, features, self.classes.names))
        runtime.workers.call(features.load)
        self._features, self._surveys = features, cohort.surveys
        self._manifest_path = cohort.manifest.path
        self._is_background_guessed = cohort.options.background is None
        if recipe.masks and cohort.options.unmarked is None and not self.classes.ignores_unmarked:
            check_unmarked_tissue(cohort, self.recipe, self.classes)

    def measure(self, indexes: Sequence[int], workers: Workers) -> Iterator[CaseRows]:
        cases = {index: self._surveys[index].case for index in indexes}
        return run_each(workers, cases, self.measure_case, resolution_of(self.recipe))

    def measure_case(self, index: int, scan: Scan, parallel_map: ParallelMap) -> CaseRows:
        survey, classes, recipe = self._surveys[index], self.classes, self.recipe
        case = self._features.prepare(survey, scan, parallel_map)
        thumbnail = Thumbnail(case) if gets_thumbnail(index, len(self._surveys)) else None
        label = classes.code(survey.case.label) if survey.case.label else classes.unmarked_code
        appearance = appearance_of(case)
        if recipe.has_lesions:
            case = within_lesion(case, survey)

        def labels_in(window: Window) -> np.ndarray:
            if recipe.has_lesions and thumbnail:
                thumbnail.add_labels(window, case.foreground_in(window))
            if not (case.scan.mask and survey.mask):
                return np.full(window_shape(window), label, np.int8)
            labels = classes.decode(case.scan.mask.read(window)[0], survey.mask)
            if thumbnail:
                thumbnail.add_labels(window, labels)
            return labels

        # A whole case is sampled alike under any name, so that renaming it cannot change its score.
        name = "" if recipe.is_pooled else survey.case.name
        sample = sample_cells(name, case, labels_in, len(classes.names), parallel_map)
        if recipe.is_pooled and not len(sample.labels):
            sample = fullest_cell(case, label, sample)
        target = target_for(recipe.engine, measures_agree)
        rows = CaseRows(
            features=self._features.measure(case, sample.corners, target, parallel_map),
            labels=sample.labels,
            weights=sample.weights,
            coordinates=(sample.corners * scan.first.shape // scan.shape).astype(np.int32),
            pixel_counts=Counter() if recipe.has_lesions else sample.pixel_counts,
            thumbnail=thumbnail.jpeg() if thumbnail else None,
            appearance=appearance,
        )
        if not recipe.is_pooled:
            return rows
        has_shape = recipe.has_lesions and len(rows.labels)
        return pooled_case(rows, lesion_shape(case, survey) if has_shape else None)

    def review(self, measured: Sequence[CaseRows]) -> list[Note]:
        surveys, background = self._surveys, self.recipe.background
        counts = [rows.pixel_counts for rows in measured]
        if self._is_background_guessed:
            check_background_loss(self._manifest_path, surveys, counts, background)
        return [
            *left_out_notes(surveys, counts, background),
            *lost_marks_notes(surveys, measured, self.recipe),
        ]

    def why_no_rows(self, index: int, rows: CaseRows) -> str:
        return why_no_rows(self._surveys[index], rows.pixel_counts, self.recipe)


def _engine(cohort: Cohort, features: GridFeatures, classes: Sequence[str]) -> str:
    """Return ``cpu`` or ``cuda``, by the hardware of a worker."""
    workers, device, cap = cohort.runtime.workers, cohort.runtime.device, cohort.options.row_cap
    n_pixels = [math.prod(survey.shape) for survey in cohort.surveys]
    most = cap * len(classes) if cap else math.inf
    n_cells = sum(min(it / features.recipe.cell_px**2, most) for it in n_pixels)
    steps = measuring(features, n_cells, sum(n_pixels))
    return workers.call(_working_engine, device, steps, workers.threads_a_gpu())


def _working_engine(device: str, steps: Sequence[Multiple], n_threads: int | None) -> str:
    return "cpu" if target_for(device, measures_agree, steps, n_threads) is CPU else "cuda"


def _check_row_count(cohort: Cohort, unit: Unit, cell_px: int) -> None:
    if cohort.options.row_cap is not None:
        return
    n_rows = 0.0
    for survey in cohort.surveys:
        n_rows += math.prod(survey.shape) * (cohort.zoom(survey) / cell_px) ** 2
    if n_rows > MOST_ROWS:
        cohort.problems.add(
            None,
            f"The images hold {n_rows:,.0f} {unit.noun}s, and at most {MOST_ROWS:,} rows can be "
            "kept. Set `rows_per_class` to a number.",
        )
