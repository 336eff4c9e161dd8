"""Bring labels from a second table, matched by patient."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa

from gpucurve.errors import InputError, listing
from gpucurve.io.tables.categories import Categories, categorise, folded
from gpucurve.io.tables.column_names import find_column
from gpucurve.io.tables.frame import Frame
from gpucurve.io.tables.identifiers import Identifies, find_identifiers
from gpucurve.io.tables.patients import read_patients
from gpucurve.io.tables.reading import Table
from gpucurve.io.tables.sources import frame_of_table


def with_labels(
    table: Table, labels: Table, label: str, patient: str | None, pattern: str | None
) -> Table:
    """Return a table with the column `label` of another, less the rows that have no label there."""
    rows, outcomes = frame_of_table(table), frame_of_table(labels)
    label = outcomes.require(label, f"Name its classes with {rows.option('label', 'NAME')}. ")
    if (own := table.find(label)) and any(table.column(own)):
        raise InputError(f"{table.path} and {labels.path} both have {label!r}. Keep one.")
    ours = _id_column(rows, patient and rows.require(patient))
    column, their_column = _keys(rows, outcomes, ours, is_patient=bool(patient))
    pattern = pattern if column == ours else None  # it is not meant for other IDs
    ids = read_patients(rows, column, rows.columns[column], pattern)
    known = _labels_by_patient(outcomes, their_column, label, pattern)

    found = np.array([known.get(folded(name), "") for name in ids.names], object)
    _check_matches(table, labels, ids, known)
    if not any(found):
        raise InputError(f"{labels.path}: {label!r} is blank for all these patients. Fill it in.")
    kept, notes = found[ids.codes] != "", [*table.notes, *labels.notes]
    notes.append(f"Labels were matched by {column!r} to {their_column!r} of {labels.path.name}.")
    if lost := [name for name, own in zip(ids.names, found, strict=True) if not own]:
        notes.append(
            f"Left out for having no {label!r} in {labels.path.name}: {len(lost):,} of "
            f"{len(found):,} patients ({listing(lost, 3)})."
        )
    cells = {name: it for name, it in zip(table.names, table.cells, strict=True) if name != own}
    cells[label] = pa.array(found[ids.codes], pa.string())
    return replace(
        table,
        names=tuple(cells),
        cells=tuple(column.filter(kept) for column in cells.values()),
        lines=table.lines[kept],
        notes=tuple(notes),
    )


def _keys(rows: Frame, outcomes: Frame, ours: str, is_patient: bool) -> tuple[str, str]:
    """Return the column of each table to match on. One that both have comes first."""
    if theirs := find_column(ours, [*outcomes.columns], outcomes.source):
        return ours, theirs
    theirs = _id_column(outcomes, None)
    if shared := find_column(theirs, [*rows.columns], rows.source):
        return shared, theirs
    # Bare numbers match by chance, so both columns must be known to be the patients.
    is_patient = is_patient or find_identifiers(rows, [ours])[ours] is Identifies.PATIENT
    is_patient &= find_identifiers(outcomes, [theirs])[theirs] is Identifies.PATIENT
    if not is_patient and all(it.isdecimal() for it in outcomes.columns[theirs].tolist() if it):
        raise InputError(
            f"{ours!r} of {rows.source} and {theirs!r} of {outcomes.source} may number different "
            "things. If they are the same IDs, give the columns one name."
        )
    return ours, theirs


def _id_column(frame: Frame, named: str | None) -> str:
    if named:
        return named
    kinds = find_identifiers(frame, frame.columns)
    for wanted in (Identifies.PATIENT, Identifies.CASE, Identifies.SOMETHING):
        names = [name for name in kinds if kinds[name] is wanted and not _is_index(frame, name)]
        if len(names) == 1:
            return names[0]
        if names:
            break
    raise InputError(
        f"{frame.source} has no one column of patients to join on. Give the column one name in "
        f"both tables, and name it with {frame.option('patient', 'NAME')}."
    )


def _is_index(frame: Frame, name: str) -> bool:
    """Whether a column only numbers the rows, and so would match any table's by chance."""
    is_bare = re.fullmatch(r"unnamed.*|index|idx|level.*|no|nr", name, re.IGNORECASE)
    return bool(is_bare) and all(map(str.isdecimal, frame.columns[name].tolist()))


def _labels_by_patient(
    frame: Frame, column: str, label: str, pattern: str | None
) -> dict[str, str]:
    """Return each patient's label, or "". The pattern applies to the IDs that it fits."""
    classes = categorise(frame.columns[label])
    known: dict[str, str] = {}
    first_rows: dict[str, int] = {}
    for row, text in enumerate(frame.columns[column].tolist()):
        if pattern and (match := re.search(pattern, text)):
            text = match[min(match.re.groups, 1)] or ""
        own, key = classes.names[code] if (code := classes.codes[row]) >= 0 else "", folded(text)
        if key and own and known.get(key, "") not in ("", own):
            raise InputError(
                f"{frame.place(row, label)}: the patient {text!r} is {own!r} here, and "
                f"{known[key]!r} on {frame.row(first_rows[key])}. Give each patient one label."
            )
        if not known.get(key):
            known[key], first_rows[key] = own, row
    return known


def _check_matches(table: Table, labels: Table, ids: Categories, known: dict[str, str]) -> None:
    """Refuse IDs that the two tables seem to spell differently."""

    def loosely(key: str) -> str:
        return re.sub(r"[\W_]|(?<!\d)0+(?=\d)", "", key)

    keys = {folded(name): name for name in ids.names}
    unused = {loosely(key): key for key in known if key not in keys}
    absent = [key for key in keys if key not in known]
    for key in absent:
        if loosely(key) in unused:
            raise InputError(
                f"{table.path} has the patient {keys[key]!r}, and {labels.path} has "
                f"{unused[loosely(key)]!r}. If they are one, write them alike."
            )
    if len(absent) == len(keys):
        raise InputError(
            f"No patient of {table.path} ({listing(ids.names, 2)}) has a label in {labels.path} "
            f"({listing(known, 2)}). Cut out the part that they share with --patient-pattern."
        )
