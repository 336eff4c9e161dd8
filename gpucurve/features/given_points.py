"""Read every case's points, check them against its image, and keep the classes asked for."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from gpucurve.errors import InputError, listing, suggest
from gpucurve.features.detection import USUAL_MICRONS
from gpucurve.features.survey import Findings
from gpucurve.io.tables.categories import group
from gpucurve.io.tables.points import Points, read_points

SLACK_PIXELS = 2  # Programs count from 0 or 1, and from a pixel's corner or its centre.


def resolution(found: Findings) -> float:
    """Return a case's microns a pixel: its own, or else that of 20x."""
    return found.microns_per_pixel or USUAL_MICRONS


def given_points(
    found: Sequence[Findings], wanted: Sequence[str] | None, problems: list[str]
) -> tuple[list[np.ndarray], str]:
    """Return each case's x and y in microns, and a note. What is wrong is added to `problems`."""
    given: list[np.ndarray] = []
    owners: dict[bytes, Findings] = {}
    classes: set[str] = set()
    for findings in found:
        case = findings.case
        try:
            points = _read(findings)
            places = _in_microns(points, findings)
            given.append(places[_of_class(points, wanted)] if wanted else places)
        except InputError as error:
            problems.append(f"{case.place}: {error}")
            continue
        classes.update(points.classes or ())
        first = owners.setdefault(np.unique(points.places_xy, axis=0).tobytes(), findings).case
        if first.patient != case.patient:
            problems.append(
                f"{case.place}: the patients {first.patient!r} and {case.patient!r} have identical "
                f"points ({first.points} and {case.points}). Give each case its own."
            )
    note = "The nuclei are the manifest's points."
    if wanted and not problems:
        note += f" {_choice(wanted, sorted(classes), problems)}"
    return given, note


def _read(found: Findings) -> Points:
    if (path := found.case.points) is None:
        raise InputError(
            "there are no points. Give every case a 'points' file, or use --nuclei detected."
        )
    if not path.is_file():
        raise InputError(f"{path} is not a file. Give paths from the manifest's own folder.")
    return read_points(path)


def _in_microns(points: Points, found: Findings) -> np.ndarray:
    if points.in_microns and found.microns_per_pixel is None:
        raise InputError(
            f"{points.path} is in microns, and its image does not state its resolution. Give that "
            "in a 'microns_per_pixel' column."
        )
    pixels = points.places_xy / (resolution(found) if points.in_microns else 1)
    size = np.array(found.shape[:0:-1])
    if len(outside := np.flatnonzero((abs(pixels - size / 2) > size / 2 + SLACK_PIXELS).any(1))):
        x, y = points.places_xy[outside[0]]
        raise InputError(
            f"{points.path}, line {points.lines[outside[0]]}: x = {x:g}, y = {y:g} is outside the "
            f"image of {size[0]} x {size[1]} pixels. Check the order and the unit of x and y, and "
            "that the points are of this image."
        )
    return pixels * resolution(found)


def _of_class(points: Points, wanted: Sequence[str]) -> np.ndarray:
    if points.classes is None:
        raise InputError(f"{points.path} has no column 'class'. Add it, or drop --point-class.")
    names, codes = np.unique(points.classes, return_inverse=True)
    return _among(names.tolist(), wanted)[codes]


def _among(names: Sequence[str], others: Sequence[str]) -> np.ndarray:
    """Return which names are among the others, however each was typed."""
    codes = group([*names, *others], np.arange(len(names) + len(others))).codes
    return np.isin(codes[: len(names)], codes[len(names) :])


def _choice(wanted: Sequence[str], classes: list[str], problems: list[str]) -> str:
    """Say which classes were kept and which left out, where a slip of spelling will be seen."""
    problems += [
        f"No point has the class {name!r}. {suggest(name, classes)}"
        for name in compress(wanted, ~_among(wanted, classes))
    ]
    others = listing(compress(classes, ~_among(classes, wanted)))
    return f"Of their classes, {listing(wanted)} was kept, and {others or 'none'} left out."
