"""Give each column its role as the label, the patient or a feature, and make the dataset."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from gpucurve.data.dataset import Dataset
from gpucurve.data.notes import Note, NoteKind
from gpucurve.errors import InputError, keyword
from gpucurve.io.tables.audit import audit
from gpucurve.io.tables.categories import Categories, read_classes
from gpucurve.io.tables.frame import Column, Frame
from gpucurve.io.tables.identifiers import find_identifiers
from gpucurve.io.tables.options import FeatureColumns, RoleOptions
from gpucurve.io.tables.patients import NO_COLUMN, find_patient_column, read_patients, shared_stems
from gpucurve.io.tables.selection import select_features


def assemble(
    frame: Frame,
    roles: RoleOptions,
    columns: FeatureColumns,
    *,
    y: "Column | None" = None,
    patients: "Column | None" = None,
    taken: Collection[str] = (),
    notes: Sequence[Note] = (),
) -> Dataset:
    """Make a dataset. `y` and `patients` replace columns, and those `taken` are not features."""
    label, patient, pattern, taken = roles.label, roles.patient, roles.patient_pattern, set(taken)
    if y is None:
        remedy = "Name the column of classes with `label`. "
        label = frame.require("label" if label is None else label, remedy)
        y = frame.columns[label]
        taken.add(label)
    classes = read_classes(frame, label or "y", y)

    others = {name: column for name, column in frame.columns.items() if name not in taken}
    kinds = find_identifiers(frame, others)
    notes = [*notes, *classes.notes("Labels", NoteKind.LABELS)]
    if patients is None and patient is None and frame.named:
        patient = find_patient_column(frame, others, kinds, cutting=pattern is not None)
        if patient is not None:
            text = f"The column {patient!r} was taken for the patient."
        else:
            text = "No patient column was found, so each row counts as one patient."
        notes.append(Note(text, NoteKind.PATIENTS))
    if patient is not None and (patient in others or str(patient).casefold() != NO_COLUMN):
        patient = frame.require(patient)
        patients = frame.columns[patient]
        taken.add(patient)
    ids = _patient_ids(frame, patient or "patients", patients, pattern)
    notes += ids.notes("Patient IDs", NoteKind.PATIENTS)
    if patients is not None and not pattern and (advice := shared_stems(ids.names)):
        notes.append(Note(f"{advice}.", NoteKind.PATIENTS))

    features = select_features(frame, columns, taken=taken, identifiers=kinds)
    dataset = Dataset(
        features=features.values,
        feature_names=features.names,
        labels=classes.codes,
        class_names=classes.names,
        patient_index=ids.codes,
        patient_names=ids.names,
        weights=np.ones(frame.n_rows),
    )
    return replace(dataset, notes=(*notes, *features.notes, *audit(dataset, frame.row)))


def _patient_ids(
    frame: Frame, name: str, column: "Column | None", pattern: str | None
) -> Categories:
    if column is not None:
        return read_patients(frame, name, column, pattern)
    if pattern is not None:
        raise InputError(
            f"{keyword('patient_pattern', pattern)} needs a column of IDs to cut the patients "
            "from. Name it with `patient`."
        )
    return Categories(tuple(map(str, range(frame.n_rows))), np.arange(frame.n_rows))
