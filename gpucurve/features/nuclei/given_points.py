"""Read every case's points, check them against its image, and keep the classes asked for."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from gpucurve.errors import InputError, keyword, listing, suggest
from gpucurve.features.case.survey import Survey
from gpucurve.features.nuclei.detection import USUAL_MICRONS
from gpucurve.io.images.case import Case
from gpucurve.io.manifest.problems import Problems
from gpucurve.io.tables.categories import merge_spellings
from gpucurve.io.tables.points import Points, read_points

# A point may lie this far outside its image: programs count from 0 or from 1, and from a pixel's
# corner or from its centre.
TOLERANCE_PX = 2


def microns_per_pixel(survey: Survey) -> float:
    """Return the resolution that a case states, or else that of a 20x scan."""
    return survey.microns_per_pixel or USUAL_MICRONS


def read_given_points(
    surveys: Sequence[Survey], wanted: Sequence[str] | None, problems: Problems
) -> tuple[list[np.ndarray], str]:
    """Return each case's x and y in microns, and sentences that say which points were used."""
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
    if wanted and not problems:
        source += f" {_describe_choice(wanted, sorted(classes), problems)}"
    return given, source


def _read(case: Case) -> Points:
    if case.points is None:
        raise InputError(
            "there are no points. Give every case a 'points' file, or use "
            f"{keyword('nuclei', 'detected')}."
        )
    if not case.points.is_file():
        raise InputError(f"{case.points} is not a file. Paths start from the manifest's folder.")
    return read_points(case.points)


def _in_microns(points: Points, survey: Survey) -> np.ndarray:
    if points.in_microns and survey.microns_per_pixel is None:
        raise InputError(
            f"{points.path} is in microns, but its image does not state its resolution. State it "
            "in a 'microns_per_pixel' column."
        )
    pixels = points.centres_xy / (microns_per_pixel(survey) if points.in_microns else 1)
    size = np.array(survey.shape[:0:-1])
    if len(outside := np.flatnonzero((abs(pixels - size / 2) > size / 2 + TOLERANCE_PX).any(1))):
        x, y = points.centres_xy[outside[0]]
        raise InputError(
            f"{points.path}, line {points.lines[outside[0]]}: x = {x:g}, y = {y:g} is outside the "
            f"image of {size[0]} x {size[1]} pixels. Check the order and the unit of x and y, and "
            "that the points belong to this image."
        )
    return pixels * microns_per_pixel(survey)


def _has_class(points: Points, wanted: Sequence[str]) -> np.ndarray:
    if points.classes is None:
        raise InputError(
            f"{points.path} has no column 'class'. Add it, or leave `point_class` out."
        )
    names, codes = np.unique(points.classes, return_inverse=True)
    return _is_among(names.tolist(), wanted)[codes]


def _is_among(names: Sequence[str], others: Sequence[str]) -> np.ndarray:
    """Return which names are among the others, whatever their letter case and spaces."""
    codes = merge_spellings([*names, *others], np.arange(len(names) + len(others))).codes
    return np.isin(codes[: len(names)], codes[len(names) :])


def _describe_choice(wanted: Sequence[str], classes: list[str], problems: Problems) -> str:
    """Name the classes that were left out too, so that a misspelt one will be noticed."""
    for name in compress(wanted, ~_is_among(wanted, classes)):
        problems.add(None, f"No point has the class {name!r}. {suggest(name, classes)}")
    others = listing(compress(classes, ~_is_among(classes, wanted)))
    return f"Classes kept: {listing(wanted)}. Classes left out: {others or 'none'}."
