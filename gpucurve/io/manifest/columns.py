"""Tell which columns of a table name images and masks, and whether it is a manifest."""

import os
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np

from gpucurve.io.tables.categories import FRACTION
from gpucurve.io.tables.column_names import normalise_name
from gpucurve.io.tables.frame import Column, Texts
from gpucurve.io.tables.identifiers import MASK
from gpucurve.io.tables.reading import Table

MOST_MEASUREMENTS = 10  # A table with this many columns of fractions is one of features.
MOST_TRIED = 100  # of a column's cells, to see whether it holds paths or fractions
IMAGE = re.compile("image(file|path|filename)?")
SEQUENCE = re.compile(r"image[\s_-]+(?!(?:u?id|name|url)$)(.+)", re.IGNORECASE)
FILE_NAME = re.compile(r".*([/\\].*|\.[A-Za-z]\w*)")
RADIOMIC = re.compile(r"(^|_)(shape(2D)?|firstorder|glcm|glrlm|glszm|gldm|ngtdm)_", re.IGNORECASE)
EMBEDDINGS = "embeddings"
OWN_MEASUREMENTS = ("micronsperpixel", "pixelmm")


def names_images(table: Table) -> bool:
    return bool(image_columns(table))


def is_manifest(table: Table) -> bool:
    """Return whether a table lists images to measure. A feature table may name its images too."""
    if not (images := list(image_columns(table).values())):
        return False
    others = [name for name in table.names if name not in images]
    measured = [
        name
        for name in others
        if normalise_name(name) not in OWN_MEASUREMENTS and _has_fractions(table.columns[name])
    ]
    if len(measured) >= MOST_MEASUREMENTS or any(map(RADIOMIC.search, measured)):
        return False
    if not measured:
        return True
    paths = table.column(images[0])[:MOST_TRIED]
    return bool(mask_column(table)) or any(exists(table, path) for path in paths)


def _has_fractions(cells: Column) -> bool:
    if isinstance(cells, Texts):
        return any(map(FRACTION.fullmatch, cells.values[:MOST_TRIED]))
    return bool((cells[np.isfinite(cells)] % 1).any())


def image_columns(table: Table) -> dict[str, str]:
    """Return the column of each sequence, ``image`` first, or that of the embeddings."""
    found = {EMBEDDINGS: column} if (column := embeddings_column(table)) else {}
    names = (name for name in table.names if name[:5].casefold() == "image")
    for column in sorted(names, key=lambda name: not IMAGE.fullmatch(normalise_name(name))):
        if IMAGE.fullmatch(normalise_name(column)) and _holds_paths(table, column):
            found.setdefault("image", column)
        elif (match := SEQUENCE.fullmatch(column)) and _holds_paths(table, column):
            found[re.sub(r"\W+", "_", match[1]).lower()] = column
    return found


def embeddings_column(table: Table) -> str | None:
    """Return the column that names a file of embeddings for each case, in place of an image."""
    column = table.find(EMBEDDINGS)
    return column if column and _holds_paths(table, column) else None


def mask_column(table: Table) -> str | None:
    """Return the column of masks. Some tools call it ``label``, which counts if it holds files."""
    for column in table.names:
        if MASK.fullmatch(normalise_name(column)) and any(table.column(column)):
            return column
    label = table.find("label")
    return (
        label
        if label and any(exists(table, cell, os.path.isfile) for cell in table.column(label))
        else None
    )


def _holds_paths(table: Table, column: str) -> bool:
    if isinstance(cells := table.columns[column], np.ndarray) and cells.item(0) % 1 > 0:
        return False
    values = table.texts(column).values[:MOST_TRIED]
    return any(FILE_NAME.fullmatch(cell) or exists(table, cell) for cell in values)


def exists(table: Table, cell: str, test: Callable[[Path], bool] = os.path.exists) -> bool:
    return bool(cell) and test(resolved(table, cell))


def resolved(table: Table, cell: str) -> Path:
    return table.path.parent / cell.replace("\\", "/")
