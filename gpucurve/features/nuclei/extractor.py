"""Turn each case into one row, which describes the arrangement of its nuclei in microns."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from gpucurve.data.notes import Note, NoteKind
from gpucurve.errors import InputError, keyword
from gpucurve.features.case.each_case import ParallelMap, run_each
from gpucurve.features.case.preparation import PreparedCase, prepare_case
from gpucurve.features.case.rows import CaseRows
from gpucurve.features.case.thumbnail import Thumbnail, gets_thumbnail
from gpucurve.features.cohort import Cohort
from gpucurve.features.naming import note_naming
from gpucurve.features.nuclei.detection import USUAL_MICRONS, check_detectable, find_nuclei
from gpucurve.features.nuclei.given_points import (
    microns_per_pixel,
    pixel_microns_xy,
    read_given_points,
)
from gpucurve.features.nuclei.graph_features import choose_features, graph_features
from gpucurve.features.nuclei.unit import NucleiRecipe
from gpucurve.features.unit import Extractor, Unit
from gpucurve.io.images.scan import Resolution, Scan
from gpucurve.parallel.executors import Workers

WORKING_MICRONS = 1.0  # The detector was fitted at this resolution.
SAME_AREA = 1.1


class NucleiExtractor(Extractor):
    """Measures the manifest's points, or else the nuclei that it detects in the images."""

    recipe: NucleiRecipe
    reviews_features = True

    def __init__(self, unit: Unit, cohort: Cohort) -> None:
        options = cohort.options
        _check_options(cohort)
        _forget_masks(cohort)
        self._names = choose_features(options.features)
        recipe, self.classes = cohort.choose_recipe(unit.name)
        has_points = options.point_class or any(case.points for case in cohort.manifest.cases)
        self.recipe = recipe.extended(
            NucleiRecipe,
            nuclei=options.nuclei or ("points" if has_points else "detected"),
            point_class=None if options.point_class is None else list(options.point_class),
        )
        self._surveys = cohort.surveys

        self._given: list[np.ndarray] | None = None  # Each case's x and y, in microns.
        if self.recipe.nuclei == "points":
            self._given, self._source_note = read_given_points(
                self._surveys, options.point_class, cohort.problems
            )
        elif recipe.stained:
            kind = "lymphocyte-like nuclei" if self.recipe.nuclei == "lymphocytes" else "nuclei"
            source = f"The {kind} were detected in the images."
            self._source_note = Note.public(source, NoteKind.NUCLEI)
        else:
            raise InputError(
                f"{cohort.manifest.path}: nuclei can be detected only in bright colour pictures of "
                "H&E, and these images are not. Give the nuclei's centres in a 'points' column."
            )
        _check_images(cohort, will_detect=self._given is None)
        cohort.problems.raise_if_any()

    def measure(self, indexes: Sequence[int], workers: Workers) -> Iterator[CaseRows]:
        surveys = {index: self._surveys[index] for index in indexes}
        cases = {
            index: survey.case
            if survey.microns_per_pixel
            else replace(survey.case, microns_per_pixel=USUAL_MICRONS)
            for index, survey in surveys.items()
        }
        return run_each(workers, cases, self.measure_case, Resolution(WORKING_MICRONS))

    def measure_case(self, index: int, scan: Scan, parallel_map: ParallelMap) -> CaseRows:
        survey, picture = self._surveys[index], None
        size_microns = np.multiply(survey.shape[:0:-1], pixel_microns_xy(survey))
        area = size_microns.prod()
        centres = None if self._given is None else self._given[index]
        has_thumbnail = gets_thumbnail(index, len(self._surveys))
        if centres is None or survey.roi or has_thumbnail:
            case = prepare_case(survey, scan, self.recipe, [], parallel_map)
            if centres is None:
                image = next(iter(scan.images.values()))
                only_lymphocytes = self.recipe.nuclei == "lymphocytes"
                centres = find_nuclei(image, case.white, only_lymphocytes, parallel_map)
                centres *= size_microns / scan.shape[:0:-1]
            if self._given is None or survey.roi:
                centres = centres[_is_on_tissue(case, centres / size_microns)]
                area *= case.tissue.mean()
            else:  # Given points count even where the image looks like glass.
                case = replace(case, tissue=np.ones_like(case.tissue))
            if has_thumbnail:
                thumbnail = Thumbnail(case)
                thumbnail.add_points(centres / size_microns)
                picture = thumbnail.jpeg()

        values = graph_features(centres, self._names)
        return CaseRows(
            features={name: np.array([value]) for name, value in values.items()},
            labels=np.array([self.classes.code(survey.case.label or "")]),
            weights=np.ones(1),
            pixel_counts=Counter(searched=round(area / WORKING_MICRONS**2)),
            thumbnail=picture,
        )

    def review(self, measured: Sequence[CaseRows]) -> list[Note]:
        notes = [self._source_note]
        if not any(survey.microns_per_pixel for survey in self._surveys):
            text = (
                f"No image states its resolution, so {USUAL_MICRONS} microns per pixel (20x) was "
                "assumed. If that is wrong, add a 'microns_per_pixel' column to the manifest."
            )
            notes.append(Note.public(text, NoteKind.RESOLUTION))
        if self.recipe.features == ["default"] and _areas_differ_by_class(measured):
            for rows in measured:
                del rows.features["count"]
            text = (
                "The classes differ in the area that was searched for nuclei, which the feature "
                "'count' would give away. It was left out. To keep it, give "
                f"{keyword('features', 'all')}."
            )
            notes.append(Note.public(text, NoteKind.LEFT_OUT))
        pairs = zip(self._surveys, measured, strict=True)
        if sparse := [
            it.case.name for it, rows in pairs if np.isnan([*rows.features.values()]).any()
        ]:
            text = "In {} there are too few nuclei for some features, which are left missing."
            notes.append(note_naming(text, sparse, "case", NoteKind.NUCLEI))
        return notes


def _areas_differ_by_class(measured: Sequence[CaseRows]) -> bool:
    labels = np.concatenate([rows.labels for rows in measured])
    areas = np.array([rows.pixel_counts["searched"] for rows in measured])
    means = [areas[labels == code].mean() for code in np.unique(labels)]
    return bool(max(means) > SAME_AREA * min(means))


def _check_options(cohort: Cohort) -> None:
    options, manifest = cohort.options, cohort.manifest
    if options.point_class and options.nuclei not in (None, "points"):
        raise InputError(
            "`point_class` chooses among the manifest's points, which "
            f"{keyword('nuclei', options.nuclei)} does not use. Leave one of them out."
        )
    if not (manifest.labels or manifest.problems or cohort.is_new):
        raise InputError(
            f"{manifest.path} has masks, but the nuclei of a case give one row, which needs one "
            f"label. Name a column of labels with `label`, or use {keyword('unit', 'region')}."
        )
    if any(map(callable, options.features)):
        raise InputError(
            "Feature functions are for pixels and regions. For nuclei, give `features` by name."
        )


def _forget_masks(cohort: Cohort) -> None:
    """Beside points, masks often outline the nuclei themselves, so they are not read as lesions."""
    manifest = cohort.manifest
    if manifest.has_lesions:
        text = "The masks were not used. To count only the nuclei in them, name their column 'roi'."
        cohort.manifest = replace(
            manifest,
            cases=tuple(replace(case, mask=None) for case in manifest.cases),
            has_lesions=False,
            notes=(*manifest.notes, Note.public(text, NoteKind.MASKS)),
        )


def _check_images(cohort: Cohort, will_detect: bool) -> None:
    for survey in cohort.surveys:
        path, n_slices = survey.case.first_image, survey.shape[0]
        with cohort.problems.catching(survey.case.place):
            if n_slices > 1:
                raise InputError(f"{path} has {n_slices} slices. Give one section for each case.")
            if will_detect:
                check_detectable(str(path), survey.shape, microns_per_pixel(survey))


def _is_on_tissue(case: PreparedCase, fractions_xy: np.ndarray) -> np.ndarray:
    """Return which points, given as fractions of the image's width and height, lie on tissue."""
    size = np.array(case.tissue.shape[1:])
    return case.tissue[0][*(fractions_xy[:, ::-1] * size).astype(int).clip(0, size - 1).T]
