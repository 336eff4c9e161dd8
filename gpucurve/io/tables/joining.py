"""Join the labels of a second table to a feature table or a manifest, by patient."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa

from gpucurve.data.notes import Note, NoteKind
from gpucurve.errors import InputError, listing
from gpucurve.io.tables.categories import Categories, categorise, normalise_value
from gpucurve.io.tables.column_names import find_column
from gpucurve.io.tables.frame import Frame
from gpucurve.io.tables.identifiers import Identifies, find_identifiers
from gpucurve.io.tables.options import RoleOptions
from gpucurve.io.tables.patient_pattern import cut_patient
from gpucurve.io.tables.patients import read_patients
from gpucurve.io.tables.reading import Table, read_table
from gpucurve.io.tables.sources import frame_of_table


def join_labels(table: Table, roles: RoleOptions) -> Table:
    """Add the labels from the table `roles.labels`, if there is one, and drop unlabelled rows."""
    if roles.labels is None:
        return table
    labels, patient, pattern = read_table(roles.labels), roles.patient, roles.patient_pattern
    rows, outcomes = frame_of_table(table), frame_of_table(labels)
    label = outcomes.require(roles.label or "label", "Name the column of classes with `label`. ")
    if (own := table.find(label)) and any(table.column(own)):
        raise InputError(f"{table.path} and {labels.path} both have {label!r}. Keep one.")
    ours = _id_column(rows, patient and rows.require(patient))
    column, their_column = _keys(rows, outcomes, ours, is_patient=bool(patient))
    pattern = pattern if column == ours else None  # It was not written for another column's IDs.
    ids = read_patients(rows, column, rows.columns[column], pattern)
    known = _labels_by_patient(outcomes, their_column, label, pattern)

    found = np.array([known.get(normalise_value(name), "") for name in ids.names], object)
    _check_matches(table, labels, ids, known)
    if not any(found):
        raise InputError(f"{labels.path}: {label!r} is blank for all these patients. Fill it in.")
    kept, notes = found[ids.codes] != "", [*table.notes, *labels.notes]
    text = f"Labels were matched by {column!r} to {their_column!r} of {labels.path.name}."
    notes.append(Note(text, NoteKind.LABELS))
    if lost := [name for name, own in zip(ids.names, found, strict=True) if not own]:
        text = (
            f"{len(lost):,} of {len(found):,} patients ({listing(lost, 3)}) were left out, because "
            f"they have no {label!r} in {labels.path.name}."
        )
        notes.append(Note(text, NoteKind.LEFT_OUT))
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
    """Return the column of each table to match on. A name that both tables have is preferred."""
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
        f"{frame.source} has no single column of patients to match on. Give that column the same "
        "name in both tables, and name it with `patient`."
    )


def _is_index(frame: Frame, name: str) -> bool:
    """Whether a column only numbers the rows, and so would match any table's by chance."""
    is_bare = re.fullmatch(r"unnamed.*|index|idx|level.*|no|nr", name, re.IGNORECASE)
    return bool(is_bare) and all(map(str.isdecimal, frame.columns[name].tolist()))


def _labels_by_patient(
    frame: Frame, column: str, label: str, pattern: str | None
) -> dict[str, str]:
    """Return each patient's label, or "". An ID that the pattern does not match is kept whole."""
    classes = categorise(frame.columns[label])
    known: dict[str, str] = {}
    first_rows: dict[str, int] = {}
    for row, text in enumerate(frame.columns[column].tolist()):
        if pattern:
            text = cut_patient(pattern, text) or text
        own, key = (
            classes.names[code] if (code := classes.codes[row]) >= 0 else "",
            normalise_value(text),
        )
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

    keys = {normalise_value(name): name for name in ids.names}
    unused = {loosely(key): key for key in known if key not in keys}
    absent = [key for key in keys if key not in known]
    for key in absent:
        if loosely(key) in unused:
            raise InputError(
                f"{table.path} has the patient {keys[key]!r}, and {labels.path} has "
                f"{unused[loosely(key)]!r}. If they are one patient, write the ID the same way."
            )
    if len(absent) == len(keys):
        raise InputError(
            f"No patient of {table.path} ({listing(ids.names, 2)}) has a label in {labels.path} "
            f"({listing(known, 2)}). Cut out the part that they share with `patient_pattern`."
        )
