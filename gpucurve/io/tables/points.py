"""A table of nuclei's centres, as QuPath, CellProfiler, Fiji or scikit-image export it."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gpucurve.errors import InputError, listing
from gpucurve.io.tables.column_names import normalise_name
from gpucurve.io.tables.numbers import read_numbers
from gpucurve.io.tables.reading import Table, read_table

NOT_TABLES = (".geojson", ".json", ".xml", ".png", ".jpg", ".tif", ".tiff", ".mat", ".npy")
# In order of preference, and in the form that `normalise_name` gives.
CLASS_COLUMNS = ("class", "classification", "celltype", "type", "phenotype", "label", "name")
CENTRE = "centroid|cent(?:er|re)|locationcenter|cell|pos(?:ition)?"
UNIT = r"[(\[]?(?:(?P<microns>[u\u03bc]m|microns?)|px|pixels?)?[)\]]?"
# scikit-image numbers its axes in array order.
AXES = {
    axis: re.compile(rf"(?:(?:{CENTRE})?{axis}(?:{CENTRE})?|centroid{number}){UNIT}")
    for axis, number in (("x", 1), ("y", 0))
}


@dataclass(frozen=True, kw_only=True)
class Points:
    """The nuclei in one file.

    Attributes
    ----------
    centres_xy : ndarray, (n_points, 2)
        In microns if the header says so, and otherwise in pixels.
    classes : list of str, or None
        Each point's class, if the file has such a column.
    """

    path: Path
    centres_xy: np.ndarray
    in_microns: bool
    classes: list[str] | None
    lines: np.ndarray


def read_points(path: Path, encoding: str | None = None) -> Points:
    """Read the columns of x, y and the class, and no others."""
    if path.suffix.lower() in NOT_TABLES:
        raise InputError(f"{path} is not a table. Export the nuclei as CSV with columns x and y.")
    table = read_table(path, encoding)
    (x, x_in_microns), (y, y_in_microns) = (_axis(table, axis) for axis in AXES)
    if x_in_microns != y_in_microns:
        raise InputError(f"{path} has {x!r} and {y!r} in different units. Give both in one.")
    _check_one_image(table)
    classes = next(filter(None, map(table.find, CLASS_COLUMNS)), None)
    return Points(
        path=path,
        centres_xy=_coordinates(table, [x, y]),
        in_microns=x_in_microns,
        classes=table.column(classes) if classes else None,
        lines=table.lines,
    )


def _axis(table: Table, axis: str) -> tuple[str, bool]:
    """Return an axis's column, and whether it is in microns. Pixels are preferred."""
    matches = {name: AXES[axis].fullmatch(normalise_name(name)) for name in table.names}
    found = {name: bool(match["microns"]) for name, match in matches.items() if match}
    names = [name for name in found if not found[name]] or list(found)
    if not names:
        raise InputError(
            f"{table.path} has the columns {listing(table.names)}, and none is {axis!r}. Name the "
            "columns of the nuclei's centres x and y, in a header on the first line."
        )
    if len(names) > 1:
        raise InputError(f"{table.path}: {axis!r} could mean any of {listing(names)}. Keep one.")
    return names[0], found[names[0]]


def _check_one_image(table: Table) -> None:
    """Refuse the export of a whole project, whose images' nuclei would be laid over each other."""
    for column in filter(None, map(table.find, ("image", "image number"))):
        if len(images := dict.fromkeys(table.column(column))) > 1:
            raise InputError(
                f"{table.path} has the nuclei of several images ({listing(images, 3)} in the "
                f"column {column!r}). Export one file for each image."
            )


def _coordinates(table: Table, names: list[str]) -> np.ndarray:
    numbers = read_numbers(table, names, remedy="Correct it, or delete the row.")
    centres = np.column_stack([numbers.get(name, np.full(len(table), np.nan)) for name in names])
    if len(gaps := np.argwhere(~np.isfinite(centres))):
        row, name = int(gaps[0, 0]), names[gaps[0, 1]]
        raise InputError(
            f"{table.place(row, name)}: {table.column(name)[row]!r} is not a coordinate. Give "
            "a number, or delete the row."
        )
    return centres
