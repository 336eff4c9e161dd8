"""A lesion: the part of a case that its mask marks and its label describes."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gpucurve.features.case.preparation import PreparedCase
from gpucurve.features.case.survey import Survey
from gpucurve.io.images.mask_classes import classes_of_roi
from gpucurve.io.images.raster import blocks
from gpucurve.io.manifest.problems import Problems

MOST_SHAPE_PIXELS = 2**26  # The outline of a larger lesion is measured on a coarser grid.


def within_lesion(case: PreparedCase, survey: Survey) -> PreparedCase:
    """Return the case with its lesion as all that is analysed.

    It stays normalised by the whole of its tissue, so that a dark lesion has dark features.
    """
    contents, scan = survey.mask, case.scan
    if contents is None or not contents.marks:
        nothing = np.zeros_like(case.tissue)
        return replace(case, scan=replace(scan, roi=None, mask=None), tissue=nothing)
    classes = classes_of_roi(contents, survey.case.lesion_names, "lesion")
    return replace(
        case,
        scan=replace(scan, roi=scan.mask, mask=None),
        is_in_roi=lambda values: classes.decode(values, contents) > 0,
    )


def check_lesions(surveys: Sequence[Survey], problems: Problems) -> None:
    """Report the masks whose lesion is in doubt, and those that cannot be measured as the rest."""
    first = surveys[0]
    for survey in surveys:
        with problems.catching(survey.case.place):
            if survey.mask and survey.mask.marks:
                classes_of_roi(survey.mask, survey.case.lesion_names, "lesion")
        if (own := _geometry(survey)) != _geometry(first):
            problems.add(
                survey.case.place,
                f"this lesion would be measured {own}, and that of {first.case.name!r} "
                f"{_geometry(first)}. Give images of one kind, which all state the size of their "
                "pixels, or state it in a 'pixel_mm' column.",
            )


def length_unit(survey: Survey) -> str:
    is_known = survey.case.pixel_mm or survey.finest_mm or survey.microns_per_pixel
    return "mm" if is_known else "px"


def lesion_shape(lesion: PreparedCase, survey: Survey) -> dict[str, float]:
    """Measure the size and shape of what `within_lesion` returned, which must not be empty."""
    from gpucurve.features.case.shape import shape_features

    low, high = _bounds(lesion)
    stride = math.ceil(math.sqrt((high - low).prod() / MOST_SHAPE_PIXELS))
    strides = np.array([1, stride, stride])
    inside = np.zeros(-(-(high - low) // strides), bool)
    for block in blocks(tuple((high - low).tolist()), multiple=stride):
        starts, stops = np.array([(part.start, part.stop) for part in block]).T
        window = tuple(map(slice, (low + starts).tolist(), (low + stops).tolist()))
        places = map(slice, starts // strides, -(-stops // strides))
        inside[*places] = lesion.foreground_in(window)[:, ::stride, ::stride]
    steps = _stored_steps(lesion, survey) * strides * lesion.scan.first.shape / lesion.scan.shape
    if survey.n_axes == 2:
        inside, steps = inside[0], steps[:, 1:]
    return shape_features(inside, steps, length_unit(survey)) if inside.any() else {}


def _geometry(survey: Survey) -> str:
    return f"in {survey.n_axes}-D and in {'mm' if length_unit(survey) == 'mm' else 'pixels'}"


def _bounds(lesion: PreparedCase) -> tuple[np.ndarray, np.ndarray]:
    low, high = np.array(lesion.scan.shape), np.zeros(3, int)
    for window in blocks(lesion.scan.shape):
        inside = lesion.foreground_in(window)
        for axis, others in enumerate([(1, 2), (0, 2), (0, 1)] if inside.any() else []):
            places = np.flatnonzero(inside.any(axis=others)) + window[axis].start
            low[axis], high[axis] = min(low[axis], places[0]), max(high[axis], places[-1] + 1)
    return low, high


def _stored_steps(lesion: PreparedCase, survey: Survey) -> np.ndarray:
    """Return, as columns, the move from one stored pixel to the next along each axis."""
    image, stated = lesion.scan.first, survey.case.pixel_mm
    if image.affine is not None and not stated:
        return image.affine[:3, :3]
    width = stated or (image.microns_per_pixel or 1000) / 1000
    depth = width * image.slice_pixels if image.spacing_mm is None else image.spacing_mm[0]
    return np.diag([depth, width * (1 if stated else image.pixel_aspect), width])
