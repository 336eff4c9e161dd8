"""Join the labels, sites and covariates of a second table to a feature table or a manifest."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gpucurve.data.notes import Note, NoteKind
from gpucurve.errors import InputError, listing
from gpucurve.io.tables.categories import Categories, categorise, normalise_id, normalise_value
from gpucurve.io.tables.column_names import normalise_name
from gpucurve.io.tables.frame import Frame, Texts
from gpucurve.io.tables.identifiers import (
    ID_KINDS,
    MASK,
    Identifies,
    find_identifiers,
    is_row_number,
)
from gpucurve.io.tables.numbers import read_numbers
from gpucurve.io.tables.options import RoleOptions, is_none
from gpucurve.io.tables.patient_pattern import cut_patient
from gpucurve.io.tables.patients import read_patients
from gpucurve.io.tables.reading import Table, read_table
from gpucurve.io.tables.selection import covariate_columns
from gpucurve.io.tables.sites import find_sites


def join_labels(table: Table, roles: RoleOptions) -> Table:
    """Add the columns that are wanted of the table `roles.labels`, and drop unlabelled rows."""
    if roles.labels is None:
        return table
    second, pattern = read_table(roles.labels, roles.encoding), roles.patient_pattern
    patient = None if is_none(roles.patient) else roles.patient
    ours = table.require(patient) if patient else _id_column(table, second)
    column, their_column = _keys(table, second, ours, is_patient=bool(patient))
    pattern = pattern if column == ours else None  # It was not written for another column's IDs.
    label, wanted = _wanted_columns(table, second, their_column, roles)

    ids = read_patients(table, column, pattern)
    # An ID that the pattern does not match is kept whole.
    their_ids = [(pattern and cut_patient(pattern, it)) or it for it in second.column(their_column)]
    keys = [*map(normalise_value, their_ids)]
    spellings = dict(zip(keys, their_ids, strict=True))
    _check_matches(table, second, ids, spellings)
    own_keys = [*map(normalise_value, ids.names)]
    added = {}
    for name in wanted:
        known = _values_by_patient(second, name, keys, their_ids)
        added[name] = [known.get(key, "") for key in own_keys]
    if pattern is None:  # So that the patients have the same names as in any study of that table.
        added[column] = [
            spellings.get(key, it) for key, it in zip(own_keys, ids.names, strict=True)
        ]

    replaced = {table.find(name) for name in wanted}
    texts = {name: Texts.of(values).take(ids.codes) for name, values in added.items()}
    joined = replace(
        table,
        columns={name: it for name, it in table.columns.items() if name not in replaced} | texts,
        matrix=None,
        key=column,
        joined_label=label,
    )
    matched = f"Rows were matched by {column!r} to {their_column!r} of"
    note = Note(f"{matched} {second.path.name}.", NoteKind.LABELS, f"{matched} the second table.")
    joined = replace(joined, notes=(*table.notes, *second.notes, note))
    if label is None:
        return joined
    patients = ids if column == ours else read_patients(table, ours, roles.patient_pattern)
    return _labelled_rows(joined, patients, second, label)


def _wanted_columns(
    table: Table, second: Table, key: str, roles: RoleOptions
) -> tuple[str | None, list[str]]:
    """Return the second table's column of labels, if it gives them, and all the columns to join."""
    label, site = second.find(roles.label or "label"), None
    theirs = find_identifiers(second, (name for name in second.columns if name not in (key, label)))
    if roles.site is not None:
        site = None if table.find(roles.site) else second.find(roles.site)
    elif not find_sites(table, None, find_identifiers(table, table.columns), roles.patient):
        site = stated.column if (stated := find_sites(second, None, theirs, None)) else None
    covariates = covariate_columns(second, roles.covariates, {key, label, site})
    read_numbers(second, covariates)  # so that a bad cell is named in its own file
    wanted = [name for name in (label, site, *covariates) if name]
    has_masks = roles.label is None and any(map(MASK.fullmatch, map(normalise_name, table.names)))
    is_label_elsewhere = has_masks or table.find(roles.label or "label")
    if not label and not (wanted and is_label_elsewhere):
        second.require(roles.label or "label", "Name the column of classes with `label`. ")
    for name in wanted:
        if (own := table.find(name)) and any(table.column(own)):
            raise InputError(f"{table.path} and {second.path} both have {name!r}. Keep one.")
    return label, wanted


def _labelled_rows(table: Table, ids: Categories, second: Table, label: str) -> Table:
    """Drop the rows that have no label, and count the patients who are left with no row."""
    is_kept = np.array([*map(bool, table.column(label))])
    if not is_kept.any():
        raise InputError(f"{second.path}: {label!r} is blank for all these patients. Fill it in.")
    if is_kept.all():
        return table
    lost = [ids.names[code] for code in np.setdiff1d(ids.codes, ids.codes[is_kept])]
    notes = []
    if lost:
        count, reason = (
            f"{len(lost):,} of {len(ids.names):,} patients",
            f"were left out, because they have no {label!r} in",
        )
        text = f"{count} ({listing(lost, 3)}) {reason} {second.path.name}."
        notes.append(
            Note(text, NoteKind.PATIENTS_LEFT_OUT, f"{count} {reason} the table of labels.")
        )
    if n_rows := np.count_nonzero(~is_kept & np.isin(ids.codes, ids.codes[is_kept])):
        text = f"Rows with no {label!r} were left out of patients who have other rows: {n_rows:,}."
        notes.append(Note.public(text, NoteKind.LEFT_OUT))
    return replace(table.take(np.flatnonzero(is_kept)), notes=(*table.notes, *notes))


def _keys(rows: Frame, outcomes: Frame, ours: str, is_patient: bool) -> tuple[str, str]:
    """Return the column of each table to match on. A name that both tables have is preferred."""
    if theirs := outcomes.find(ours):
        return ours, theirs
    theirs = _id_column(outcomes, rows)
    if shared := rows.find(theirs):
        return shared, theirs
    # Bare numbers match by chance, so both columns must be known to be the patients.
    is_patient = is_patient or find_identifiers(rows, [ours])[ours] is Identifies.PATIENT
    is_patient &= find_identifiers(outcomes, [theirs])[theirs] is Identifies.PATIENT
    if not is_patient and all(it.isdecimal() for it in outcomes.texts(theirs).values if it):
        raise InputError(
            f"{ours!r} of {rows.source} and {theirs!r} of {outcomes.source} may number different "
            "things. If they are the same IDs, give the columns one name."
        )
    return ours, theirs


def _id_column(frame: Frame, other: Frame) -> str:
    """Return the surest column of IDs. Of several, it is the one that the other table has too."""
    kinds = find_identifiers(frame, frame.columns)
    for wanted in ID_KINDS:
        names = [name for name in kinds if kinds[name] is wanted and not is_row_number(frame, name)]
        names = [name for name in names if other.find(name)] or names
        if len(names) == 1:
            return names[0]
        if names:
            break
    raise InputError(
        f"{frame.source} has no single column of patients to match on. Give that column the same "
        "name in both tables, and name it with `patient`."
    )


def _values_by_patient(
    frame: Frame, column: str, keys: Sequence[str], ids: Sequence[str]
) -> dict[str, str]:
    """Return the value of each patient who has one. A patient may be on several rows."""
    cells = frame.texts(column)
    found = categorise(cells)
    first_rows: dict[str, int] = {}
    for row, (key, code) in enumerate(zip(keys, found.codes.tolist(), strict=True)):
        if key and code >= 0 and found.codes[first := first_rows.setdefault(key, row)] != code:
            raise InputError(
                f"{frame.place(row, column)}: the patient {ids[row]!r} is {cells[row]!r} here, and "
                f"{cells[first]!r} on {frame.row(first)}. Give each patient one value."
            )
    return {key: cells[row] for key, row in first_rows.items()}


def _check_matches(table: Table, second: Table, ids: Categories, known: dict[str, str]) -> None:
    """Refuse IDs that the two tables seem to spell differently."""
    keys = {normalise_value(name): name for name in ids.names}
    unused = {normalise_id(key): name for key, name in known.items() if key not in keys}
    absent = [key for key in keys if key not in known]
    for key in absent:
        if other := unused.get(normalise_id(key)):
            raise InputError(
                f"{table.path} has the patient {keys[key]!r}, and {second.path} has {other!r}. "
                "If they are one patient, write the ID the same way."
            )
    if len(absent) == len(keys):
        raise InputError(
            f"No patient of {table.path} ({listing(ids.names, 2)}) is in {second.path} "
            f"({listing(known.values(), 2)}). Cut out the part that they share with "
            "`patient_pattern`."
        )
