"""Make rows of stored embeddings, labelled by their case or by the outlines over each tile."""

import hashlib
import zlib
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from gpucurve.data.notes import Note
from gpucurve.errors import InputError
from gpucurve.features.bags.tiling import Tiling
from gpucurve.features.bags.unit import BagRecipe
from gpucurve.features.case.each_case import in_order
from gpucurve.features.case.lesion import length_unit
from gpucurve.features.case.rows import CaseRows
from gpucurve.features.case.shape import shape_features
from gpucurve.features.case.survey import ImageSurvey, Survey
from gpucurve.features.cohort import Cohort
from gpucurve.features.dense.sampling import majority_classes
from gpucurve.features.dense.unmarked import check_unmarked_share
from gpucurve.features.pooling import pooled_columns
from gpucurve.features.unit import Extractor, Unit
from gpucurve.io.images.case import Case
from gpucurve.io.images.embeddings import Embeddings, open_embeddings
from gpucurve.io.images.mask_classes import IGNORED, UNKNOWN, classes_of_roi
from gpucurve.io.images.masks import contents_of
from gpucurve.io.images.raster import whole_window
from gpucurve.parallel.executors import Workers

HASHED_ROWS = 64
RUN_ROWS = 2**12
IMAGE_OPTIONS = (
    "features",
    "background",
    "region_size",
    "microns_per_pixel",
    "step_mm",
    "drawn_on",
)


class BagExtractor(Extractor):
    """Reads each case's file. A case that is pooled uses all of its tiles."""

    recipe: BagRecipe

    def __init__(self, unit: Unit, cohort: Cohort) -> None:
        if not cohort.manifest.has_embeddings:
            raise InputError(f"{cohort.manifest.path} has no column 'embeddings'. Add one.")
        for name in () if cohort.is_new else {*IMAGE_OPTIONS} & {*cohort.options.changed()}:
            raise InputError(f"`{name}` does not apply to stored embeddings. Leave it out.")
        self._surveys = cohort.surveys = _survey_all(cohort)
        cohort.microns_per_pixel = None
        recipe, self.classes = cohort.choose_recipe(unit.name)
        n_dimensions = getattr(recipe, "n_dimensions", self._surveys[0].shape[2])
        self.recipe = recipe.extended(
            BagRecipe,
            background="none",
            rows_per_class=None if recipe.is_pooled else cohort.options.row_cap,
            n_dimensions=n_dimensions,
        )
        for survey in (it for it in self._surveys if it.shape[2] != n_dimensions):
            others = "the model's" if cohort.is_new else "the first case's"
            cohort.problems.add(
                survey.case.place,
                f"the embeddings in {survey.case.first_image} have {survey.shape[2]:,} numbers "
                f"each, and {others} have {n_dimensions:,}. Make them all with one encoder.",
            )
        cohort.problems.raise_if_any()
        if recipe.masks and cohort.options.unmarked is None and not self.classes.ignores_unmarked:
            check_unmarked_share(self._surveys, self.classes, self._unmarked_share)

    def measure(self, indexes: Sequence[int], workers: Workers) -> Iterator[CaseRows]:
        shared = workers.share(self.measure_case)
        return in_order(workers, _call, [(shared, index) for index in indexes])

    def measure_case(self, index: int) -> CaseRows:
        survey, recipe = self._surveys[index], self.recipe
        names = [f"embedding_{number}" for number in range(recipe.n_dimensions)]
        with open_embeddings(survey.case.first_image) as stored:
            labels = self._labels(survey, stored)
            if not (is_used := labels != UNKNOWN).any():
                return CaseRows(features={}, labels=labels[:0], weights=np.ones(0))
            if recipe.is_pooled:
                columns = pooled_columns(stored.features, names, is_used)
                columns |= _lesion_shape(survey, stored) if recipe.has_lesions else {}
                return CaseRows(features=columns, labels=labels[is_used][:1], weights=np.ones(1))
            rows, corners = self._sample(survey.case.name, labels), stored.corners_xy
            n_all, n_kept = np.bincount(labels[is_used]), np.bincount(labels[rows])
            return CaseRows(
                features=dict(zip(names, _read_rows(stored, rows).T, strict=True)),
                labels=labels[rows],
                weights=n_all[labels[rows]] / n_kept[labels[rows]],
                coordinates=None if corners is None else corners[rows, ::-1].astype(np.int32),
            )

    def review(self, measured: Sequence[CaseRows]) -> list[Note]:
        return []

    def why_no_rows(self, index: int, rows: CaseRows) -> str:
        has_tiles = self._surveys[index].shape[1]
        return (
            "no tile is mostly inside their outlines" if has_tiles else "their files have no tiles"
        )

    def _labels(self, survey: Survey, stored: Embeddings) -> np.ndarray:
        """Return the class of each tile, or `UNKNOWN` for one that gives no row."""
        case, classes = survey.case, self.classes
        label = classes.code(case.label) if case.label else classes.unmarked_code
        labels = np.full(len(stored.features), UNKNOWN if label == IGNORED else label, np.int8)
        if self.recipe.has_lesions and not (survey.mask and survey.mask.marks):
            return np.full_like(labels, UNKNOWN)
        if not (survey.mask or survey.roi):
            return labels
        tiling = Tiling(stored)
        if case.mask and survey.mask and self.recipe.masks:
            codes = classes.decode(tiling.under_tiles(tiling.outlines(case.mask)), survey.mask)
            first_mark, side = int(self.recipe.has_background), tiling.n_samples
            labels = majority_classes(codes, side, range(first_mark, len(classes.names))).ravel()
            labels[(codes != IGNORED).mean(axis=(1, 2)) <= 0.5] = UNKNOWN
        if self.recipe.has_lesions:
            path, contents, names, role = case.mask, survey.mask, case.lesion_names, "lesion"
        else:
            path, contents, names, role = case.roi, survey.roi, case.roi_names, "roi"
        if path and contents:
            values = tiling.under_tiles(tiling.outlines(path, names))
            shares = (classes_of_roi(contents, names, role).decode(values, contents) > 0).mean(
                (1, 2)
            )
            # As in images, the fullest tile stands for a case in which none is mostly inside.
            is_fullest = self.recipe.is_pooled & (shares == shares.max()) & (shares > 0)
            labels[(shares <= 0.5) & ~is_fullest] = UNKNOWN
        return labels

    def _sample(self, name: str, labels: np.ndarray) -> np.ndarray:
        random = np.random.default_rng([self.recipe.seed, zlib.crc32(name.encode())])
        each = (np.flatnonzero(labels == code) for code in range(len(self.classes.names)))
        drawn = [random.permutation(rows)[: self.recipe.rows_per_class] for rows in each]
        return np.sort(np.concatenate(drawn))

    def _unmarked_share(self, survey: Survey) -> float:
        assert survey.case.mask
        with open_embeddings(survey.case.first_image) as stored:
            tiling = Tiling(stored)
            return float(np.mean(tiling.under_tiles(tiling.outlines(survey.case.mask)) == 0))


def _call(measure_case: Callable[[int], CaseRows], index: int) -> CaseRows:
    return measure_case(index)


def _survey_all(cohort: Cohort) -> list[Survey]:
    surveys, each = [], [(case,) for case in cohort.manifest.cases]
    for n_done, outcome in enumerate(in_order(cohort.runtime.workers, _survey, each), start=1):
        if isinstance(outcome, InputError):
            cohort.problems.add(None, str(outcome))
        else:
            surveys.append(outcome)
        cohort.report(n_done)
    if not surveys:
        cohort.problems.raise_if_any()
    return surveys


def _survey(case: Case) -> Survey | InputError:
    """Describe a file as an image with a row for each tile, and a column for each dimension."""
    try:
        with open_embeddings(case.first_image) as stored:
            n_tiles, n_dimensions = stored.features.shape
            sample = np.ascontiguousarray(stored.features[:: n_tiles // HASHED_ROWS + 1], "f4")
            mask, roi = (
                Tiling(stored).outlines(path, only) if path and n_tiles else None
                for path, only in ((case.mask, case.lesion_names), (case.roi, case.roi_names))
            )
    except InputError as error:
        return InputError(f"{case.place}: {error}")
    digest = hashlib.sha256(sample.tobytes()).digest() if sample.any() else None
    image = ImageSurvey(
        n_channels=1,
        kind="separate",
        is_grey=True,
        brightness=1.0,
        digest=digest,
        channel_digests=(digest,),
    )
    return Survey(
        case=case,
        images=dict.fromkeys(case.images, image),
        shape=(1, n_tiles, n_dimensions),
        is_slide=True,
        finest_mm=None,
        in_slice_mm=None,
        microns_per_pixel=case.microns_per_pixel,
        pixel_aspect=1.0,
        scanned_area=None,
        mask=contents_of(mask) if mask else None,
        roi=contents_of(roi) if roi else None,
        mask_oddities=mask.oddities if mask else (),
    )


def _lesion_shape(survey: Survey, stored: Embeddings) -> dict[str, np.ndarray]:
    case, tiling = survey.case, Tiling(stored)
    assert case.mask
    assert survey.mask
    mask = tiling.outlines(case.mask, case.lesion_names)
    classes = classes_of_roi(survey.mask, case.lesion_names, "lesion")
    inside = classes.decode(mask.read(whole_window(mask.shape))[0, 0], survey.mask) > 0
    width = tiling.pixel_px * (case.pixel_mm or (case.microns_per_pixel or 1000) / 1000)
    shape = shape_features(inside, width * np.eye(2), length_unit(survey))
    return {name: np.array([value]) for name, value in shape.items()}


def _read_rows(stored: Embeddings, rows: np.ndarray) -> np.ndarray:
    """Read some rows, in order. HDF5 is slow to select many, so whole runs are read."""
    values = np.empty((len(rows), stored.features.shape[1]), np.float32)
    for start in np.unique(rows // RUN_ROWS) * RUN_ROWS:
        own = slice(*np.searchsorted(rows, [start, start + RUN_ROWS]))
        values[own] = stored.features[start : start + RUN_ROWS][rows[own] - start]
    return values
