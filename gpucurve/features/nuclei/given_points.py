"""Read every case's points, check them against its image, and keep the classes asked for."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from gpucurve.data.notes import Note, NoteKind
from gpucurve.errors import InputError, keyword, listing, suggest
from gpucurve.features.case.survey import Survey
from gpucurve.features.nuclei.detection import USUAL_MICRONS
from gpucurve.io.images.case import Case
from gpucurve.io.images.raster import Box
from gpucurve.io.images.scanned_area import origin_of
from gpucurve.io.manifest.problems import Problems
from gpucurve.io.tables.categories import categorise
from gpucurve.io.tables.frame import Texts
from gpucurve.io.tables.points import Points, read_points

# A point may lie this far outside its image: programs count from 0 or from 1, and from a pixel's
# corner or from its centre.
TOLERANCE_PX = 2
FILLED, FEWEST_TO_TELL = 0.9, 20


def microns_per_pixel(survey: Survey) -> float:
    """Return the resolution that a case states, or else that of a 20x scan."""
    return survey.microns_per_pixel or USUAL_MICRONS


def pixel_microns_xy(survey: Survey) -> np.ndarray:
    return microns_per_pixel(survey) * np.array([1, survey.pixel_aspect])


def read_given_points(
    surveys: Sequence[Survey], wanted: Sequence[str] | None, problems: Problems
) -> tuple[list[np.ndarray], Note]:
    """Return each case's x and y in microns, and a note of which points were used."""
    given: list[np.ndarray] = []
    first_cases: dict[bytes, Case] = {}
    classes: set[str] = set()
    for survey in surveys:
        case = survey.case
        with problems.catching(case.place):
            points = _read(case)
            centres = _in_microns(points, survey)
            given.append(centres[_has_class(points, wanted)] if wanted else centres)
            classes.update(points.classes or ())
            first = first_cases.setdefault(np.unique(points.centres_xy, axis=0).tobytes(), case)
            if first.patient != case.patient:
                raise InputError(
                    f"the patients {first.patient!r} and {case.patient!r} have identical points "
                    f"({first.points} and {case.points}). Give each case its own file."
                )
    source = "The nuclei are the manifest's points."
    if not wanted or problems:
        return given, Note.public(source, NoteKind.NUCLEI)
    source += f" Classes kept: {listing(wanted)}."
    # The other classes may come from a column of names, so reports do not list them.
    others = _other_classes(wanted, sorted(classes), problems)
    return given, Note(f"{source} Classes left out: {others}.", NoteKind.NUCLEI, source)


def _read(case: Case) -> Points:
    if case.points is None:
        raise InputError(
            "there are no points. Give every case a 'points' file, or use "
            f"{keyword('nuclei', 'detected')}."
        )
    if not case.points.is_file():
        raise InputError(f"{case.points} is not a file. Paths start from the manifest's folder.")
    return read_points(case.points, case.points_encoding)


def _in_microns(points: Points, survey: Survey) -> np.ndarray:
    if points.in_microns and survey.microns_per_pixel is None:
        raise InputError(
            f"{points.path} is in microns, but its image does not state its resolution. State it "
            "in a 'microns_per_pixel' column."
        )
    pixels = points.centres_xy / (pixel_microns_xy(survey) if points.in_microns else 1)

    def share_in(box: Box) -> float:
        return float(((pixels >= box[:2]) & (pixels <= box[2:])).all(axis=1).mean())

    # QuPath gives microns. Without a region of interest, a shift changes no feature.
    usual = "shown" if points.in_microns or not survey.roi else None
    pixels = pixels + origin_of(
        points.path, survey.scanned_area, share_in, usual, survey.case.drawn_on
    )
    size = np.array(survey.shape[:0:-1])
    if not points.in_microns and survey.microns_per_pixel and not survey.case.microns_per_pixel:
        _check_not_microns(points, size * pixel_microns_xy(survey), size)
    if len(outside := np.flatnonzero((abs(pixels - size / 2) > size / 2 + TOLERANCE_PX).any(1))):
        x, y = points.centres_xy[outside[0]]
        raise InputError(
            f"{points.path}, line {points.lines[outside[0]]}: x = {x:g}, y = {y:g} is outside the "
            f"image of {size[0]} x {size[1]} pixels. Check the order and the unit of x and y, and "
            "that the points belong to this image."
        )
    return pixels * pixel_microns_xy(survey)


def _check_not_microns(points: Points, size_microns: np.ndarray, size_px: np.ndarray) -> None:
    """Stop if the points seem to be in microns, as Fiji's are for a file that has a scale."""
    reach = points.centres_xy.max(axis=0)
    fills = ((FILLED * size_microns < reach) & (reach <= size_microns)).all()
    if len(points.centres_xy) >= FEWEST_TO_TELL and fills and (reach < FILLED**2 * size_px).all():
        raise InputError(
            f"The points of {points.path} reach x = {reach[0]:g} and y = {reach[1]:g}, which is "
            "the size of the image in microns and not in pixels. Name their columns x_um and y_um. "
            "If they are pixels, state the image's resolution in a 'microns_per_pixel' column."
        )


def _has_class(points: Points, wanted: Sequence[str]) -> np.ndarray:
    if points.classes is None:
        raise InputError(
            f"{points.path} has no column 'class'. Add it, or leave `point_class` out."
        )
    names, codes = np.unique(points.classes, return_inverse=True)
    return _is_among(names.tolist(), wanted)[codes]


def _is_among(names: Sequence[str], others: Sequence[str]) -> np.ndarray:
    """Return which names are among the others, whatever their letter case and spaces."""
    codes = categorise(Texts.of([*names, *others])).codes
    return np.isin(codes[: len(names)], codes[len(names) :])


def _other_classes(wanted: Sequence[str], classes: list[str], problems: Problems) -> str:
    """Name the classes that were left out, so that a misspelt one will be noticed."""
    for name in compress(wanted, ~_is_among(wanted, classes)):
        problems.add(None, f"No point has the class {name!r}. {suggest(name, classes)}")
    return listing(compress(classes, ~_is_among(classes, wanted))) or "none"
