"""A manifest: the table that lists each case's files, its patient and perhaps its label."""

import math
import os
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from gpucurve.data.notes import Note, NoteKind
from gpucurve.errors import InputError
from gpucurve.io.images.case import Case
from gpucurve.io.manifest.problems import Problems
from gpucurve.io.tables.categories import FRACTION, categorise_required
from gpucurve.io.tables.column_names import normalise_name
from gpucurve.io.tables.frame import Frame
from gpucurve.io.tables.identifiers import find_identifiers
from gpucurve.io.tables.options import RoleOptions
from gpucurve.io.tables.patients import NO_COLUMN, find_patient_column, read_patients
from gpucurve.io.tables.reading import Table
from gpucurve.io.tables.sources import frame_of_table

NO_MASK = "none"
MOST_MEASUREMENTS = 10  # A table with more columns of fractions is one of features.
IMAGE = re.compile("image(file|path|filename)?")
MASK = re.compile("(mask|seg|segmentation|annotation)s?(file|path|filename)?|label(file|path|map)")
SEQUENCE = re.compile(r"image[\s_-]+(?!(?:u?id|name|url)$)(.+)", re.IGNORECASE)
FILE_NAME = re.compile(r".*([/\\].*|\.[A-Za-z]\w*)")


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """A manifest as it was understood.

    Attributes
    ----------
    cases : tuple of Case
        Those of its rows that have no problem.
    labels : tuple of str
        The classes in order if each case has one label, and otherwise empty.
    problems : tuple of str
        What is wrong with the other rows. It is reported once the images have been checked too.
    """

    path: Path
    cases: tuple[Case, ...]
    labels: tuple[str, ...]
    notes: tuple[Note, ...]
    problems: tuple[str, ...]


def is_manifest(table: Table) -> bool:
    """Return whether a table lists images to measure. A feature table may name its images too."""
    images = list(_image_columns(table).values())
    n_measurements = sum(bool(FRACTION.fullmatch(cells[0].as_py())) for cells in table.cells)
    if not images or n_measurements >= MOST_MEASUREMENTS:
        return False
    return (
        not n_measurements
        or bool(_mask_column(table))
        or _exists(table, table.column(images[0])[0])
    )


def read_manifest(table: Table, roles: RoleOptions, *, labelled: bool = True) -> Manifest:
    """Make a case of each row. If `roles` asks for labels, they are used in place of any masks.

    If `labelled` is false, as it is for new images, masks and labels are neither needed nor read.
    """
    label = roles.label or ("label" if roles.labels else None)
    images = {name: table.column(column) for name, column in _image_columns(table).items()}
    mask_column = _mask_column(table) if labelled and label is None else None
    if not images or (labelled and not (mask_column or label or table.find("label"))):
        raise InputError(
            f"{table.path} has the columns {', '.join(table.names)}. A manifest needs 'image', "
            "with the path of each case's file, and either 'mask' or 'label'."
        )
    frame = frame_of_table(table)
    blank = [""] * len(table)
    names, masks, rois, points, resolutions = (
        table.column(column) if column else blank
        for column in (
            table.find("case"),
            mask_column,
            *map(table.find, ("roi", "points", "microns_per_pixel")),
        )
    )
    first_images = next(iter(images.values()))
    names = _unique([name or path for name, path in zip(names, first_images, strict=True)])
    notes, problems = list(table.notes), Problems()

    patients, labels, classes = names, blank, tuple[str, ...]()
    with problems.catching():
        patients = _patients(table, frame, roles.patient, roles.patient_pattern, notes) or names
    if labelled and mask_column is None:
        column = frame.require(label or "label")
        with problems.catching():
            found = categorise_required(frame, column, frame.columns[column], "label")
            labels, classes = [found.names[code] for code in found.codes], found.names
            notes += found.notes("Labels", NoteKind.LABELS)

    cases = []
    for row in range(len(table)):
        has_mask = mask_column is not None and masks[row].casefold() != NO_MASK
        with problems.catching(table.place(row)):
            case = Case(
                name=names[row],
                patient=patients[row],
                images={name: _path(table, name, cells[row]) for name, cells in images.items()},
                mask=_path(table, "mask", masks[row]) if has_mask else None,
                roi=_path(table, "roi", rois[row]) if rois[row] else None,
                points=_resolved(table, points[row]) if points[row] else None,
                label=labels[row] or None,
                microns_per_pixel=_resolution(resolutions[row]),
                place=table.place(row),
            )
            cases.append(case)
    return Manifest(
        path=table.path,
        cases=tuple(cases),
        labels=classes,
        notes=tuple(notes),
        problems=tuple(problems.messages),
    )


def _image_columns(table: Table) -> dict[str, str]:
    """Return the column of each sequence, ``image`` first."""
    found: dict[str, str] = {}
    for column in sorted(table.names, key=lambda name: not IMAGE.fullmatch(normalise_name(name))):
        if IMAGE.fullmatch(normalise_name(column)) and _holds_paths(table, column):
            found.setdefault("image", column)
        elif (match := SEQUENCE.fullmatch(column)) and _holds_paths(table, column):
            found[re.sub(r"\W+", "_", match[1]).lower()] = column
    return found


def _mask_column(table: Table) -> str | None:
    """Return the column of masks. Some tools call it ``label``, which counts if it holds files."""
    for column in table.names:
        if MASK.fullmatch(normalise_name(column)) and any(table.column(column)):
            return column
    label = table.find("label")
    return (
        label
        if label and any(_exists(table, cell, os.path.isfile) for cell in table.column(label))
        else None
    )


def _holds_paths(table: Table, column: str) -> bool:
    return any(FILE_NAME.fullmatch(cell) or _exists(table, cell) for cell in table.column(column))


def _exists(table: Table, cell: str, test: Callable[[Path], bool] = os.path.exists) -> bool:
    return bool(cell) and test(_resolved(table, cell))


def _resolved(table: Table, cell: str) -> Path:
    return table.path.parent / cell.replace("\\", "/")


def _patients(
    table: Table, frame: Frame, column: str | None, pattern: str | None, notes: list[Note]
) -> list[str] | None:
    """Return each row's patient, or None if each case is its own."""
    if column is None:
        files = list(_image_columns(table).values())
        case_ids = table.find("case") or files[0]
        taken = {*files, _mask_column(table), *map(table.find, ("roi", "points", "label"))}
        taken.discard(case_ids)
        others = {name: cells for name, cells in frame.columns.items() if name not in taken}
        kinds = find_identifiers(frame, others)
        column = find_patient_column(frame, others, kinds, cutting=pattern is not None)
        column = column or (None if pattern is None else case_ids)
        if column is None:
            text = "No patient column was found, so each case counts as one patient."
            notes.append(Note(text, NoteKind.PATIENTS))
            return None
    elif column.casefold() == NO_COLUMN and not table.find(column):
        return None
    column = frame.require(column)
    found = read_patients(frame, column, frame.columns[column], pattern)
    notes += found.notes("Patient IDs", NoteKind.PATIENTS)
    return [found.names[code] for code in found.codes]


def _unique(names: list[str]) -> list[str]:
    """Number the repeats of a name, as in "scan (2)"."""
    seen: Counter[str] = Counter()
    numbered = []
    for name in names:
        seen[name] += 1
        numbered.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return numbered


def _path(table: Table, role: str, cell: str) -> Path:
    if not cell:
        remedy = f", or {NO_MASK!r} if nothing is marked in this case" if role == "mask" else ""
        raise InputError(f"the {role} is blank. Give its path{remedy}.")
    path = _resolved(table, cell)
    if not _exists(table, cell):
        raise InputError(f"{path} does not exist. Paths start from the manifest's folder.")
    return path


def _resolution(cell: str) -> float | None:
    if not cell:
        return None
    try:
        microns = float(cell.replace(",", "."))
    except ValueError:
        microns = math.nan
    if not 0 < microns < math.inf:
        raise InputError(f"the microns_per_pixel is {cell!r}. Give a number such as 0.5.")
    return microns
