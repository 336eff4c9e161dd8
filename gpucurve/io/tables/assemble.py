"""Give each column its role, and make the dataset."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from gpucurve.data.dataset import Dataset
from gpucurve.errors import InputError
from gpucurve.io.tables.audit import audit
from gpucurve.io.tables.categories import Categories, read_classes
from gpucurve.io.tables.frame import Column, Frame
from gpucurve.io.tables.identifiers import find_identifiers
from gpucurve.io.tables.patients import NO_COLUMN, find_patient_column, read_patients, shared_stems
from gpucurve.io.tables.selection import Patterns, select_features


def assemble(
    frame: Frame,
    *,
    label: str | None,
    patient: str | None,
    patient_pattern: str | None,
    columns: Patterns,
    exclude: Patterns,
    y: "Column | None" = None,
    patients: "Column | None" = None,
    taken: Collection[str] = (),
    notes: Sequence[str] = (),
) -> Dataset:
    """Make a dataset. `y` and `patients` stand in for columns; those `taken` are no features."""
    taken = set(taken)
    if y is None:
        remedy = f"Name the column of classes with {frame.option('label', 'NAME')}. "
        label = frame.require("label" if label is None else label, remedy)
        y = frame.columns[label]
        taken.add(label)
    classes = read_classes(frame, label or "y", y)

    others = {name: column for name, column in frame.columns.items() if name not in taken}
    kinds = find_identifiers(frame, others)
    notes = [*notes, *classes.notes("Labels")]
    if patients is None and patient is None and frame.named:
        patient = find_patient_column(frame, others, kinds, cutting=patient_pattern is not None)
        if patient is not None:
            notes.append(f"The column {patient!r} was taken for the patient.")
        else:
            notes.append("No patient column was found, so each row counts as one patient.")
    if patient is not None and (patient in others or str(patient).casefold() != NO_COLUMN):
        patient = frame.require(patient)
        patients = frame.columns[patient]
        taken.add(patient)
    people = _people(frame, patient or "patients", patients, patient_pattern)
    notes += people.notes("Patient IDs")
    if (
        patients is not None
        and not patient_pattern
        and (advice := shared_stems(frame, people.names))
    ):
        notes.append(f"{advice}.")

    features = select_features(
        frame, taken=taken, identifiers=kinds, columns=columns, exclude=exclude
    )
    dataset = Dataset(
        features=features.values,
        feature_names=features.names,
        labels=classes.codes,
        class_names=classes.names,
        patient_index=people.codes,
        patient_names=people.names,
        weights=np.ones(frame.n_rows),
    )
    return replace(dataset, notes=(*notes, *features.notes, *audit(dataset, frame.row)))


def _people(frame: Frame, name: str, column: "Column | None", pattern: str | None) -> Categories:
    if column is not None:
        return read_patients(frame, name, column, pattern)
    if pattern is not None:
        raise InputError(
            f"{frame.option('patient_pattern', pattern)} needs a column of IDs to cut the patients "
            f"from. Name it with {frame.option('patient', 'NAME')}."
        )
    return Categories(tuple(map(str, range(frame.n_rows))), np.arange(frame.n_rows))
