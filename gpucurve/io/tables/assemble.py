"""Make a dataset, by giving each column its role: the label, the patient, the site or a feature."""

from collections.abc import Collection, Sequence

import numpy as np

from gpucurve.data.dataset import Dataset
from gpucurve.data.notes import Note, NoteKind
from gpucurve.errors import InputError
from gpucurve.io.tables.categories import read_classes
from gpucurve.io.tables.frame import Column, Frame
from gpucurve.io.tables.identifiers import find_identifiers
from gpucurve.io.tables.named_features import named_features
from gpucurve.io.tables.options import FeatureColumns, RoleOptions
from gpucurve.io.tables.patients import find_patients
from gpucurve.io.tables.selection import (
    Features,
    covariate_columns,
    matching_columns,
    select_features,
)
from gpucurve.io.tables.sites import find_sites, given_sites


def assemble(
    frame: Frame,
    roles: RoleOptions,
    columns: FeatureColumns,
    *,
    y: Column | None = None,
    patients: Column | None = None,
    sites: Column | None = None,
    taken: Collection[str] = (),
    notes: Sequence[Note] = (),
    feature_names: Sequence[str] = (),
    check_rows: bool = False,
) -> Dataset:
    """Make a dataset. `y`, `patients` and `sites` replace columns. Those `taken` are not features.

    Patients whose names are in doubt are always refused. With `check_rows`, so are those whose
    features are too much alike. With a model's `feature_names`, no other feature is read.
    """
    label, taken = roles.label, set(taken)
    if y is None:
        remedy = "Name the column of classes with `label`. "
        label = frame.require("label" if label is None else label, remedy)
        y = frame.columns[label]
        taken.add(label)
    classes = read_classes(frame, label or "y", y)

    kinds = find_identifiers(frame, (name for name in frame.columns if name not in taken))
    stated = (
        find_sites(frame, roles.site, kinds, roles.patient) if sites is None else given_sites(sites)
    )
    taken |= {stated.column} if stated and stated.column else set()
    found = find_patients(
        frame,
        roles,
        {name: kinds.get(name) for name in frame.columns if name not in taken},
        labels=classes.codes,
        sites=stated.found.codes if stated else None,
        given=patients,
    )
    if stated:
        stated.refuse_if_patients(found, frame.source)
    found.check_names()
    # A column that only names the rows is listed among those that are left out.
    if found.column and patients is None and (found.is_grouping or found.column not in kinds):
        taken.add(found.column)
    own_sites, site_notes = stated.of_patients(found.ids, frame.source) if stated else (None, [])

    if feature_names and frame.named:
        as_they_are = matching_columns(frame, "columns", columns.columns)[0]
        features = Features(
            named_features(frame, feature_names, as_they_are), (*feature_names,), []
        )
    else:
        covariates = covariate_columns(frame, roles.covariates, taken)
        features = select_features(
            frame, columns, taken=taken, identifiers=kinds, covariates=covariates
        )
    if frame.lines is not None:
        _refuse_totals(frame, features.values)
    dataset = Dataset(
        features=features.values,
        feature_names=features.names,
        labels=classes.codes,
        class_names=classes.names,
        patient_index=found.ids.codes,
        patient_names=found.ids.names,
        has_patient_ids=found.column is not None,
        patients_confirmed=found.is_confirmed,
        site_index=own_sites.codes if own_sites else None,
        site_names=own_sites.names if own_sites else (),
        weights=np.ones(frame.n_rows),
        notes=(
            *notes,
            *classes.notes("Labels", NoteKind.LABELS),
            *found.notes,
            *site_notes,
            *features.notes,
        ),
    )
    if check_rows:
        found.check_rows(dataset)
    return dataset


def _refuse_totals(frame: Frame, features: np.ndarray) -> None:
    """Refuse a last row that sums or averages the others, with no word to say so."""
    body, last = features[:-1, :8], features[-1, :8]
    if len(body) < 10 or len(last) < 2:
        return
    sums = body.sum(axis=0)
    for name, expected in (("sum", sums), ("mean", sums / len(body))):
        is_equal = abs(last - expected) < 1e-4 * abs(expected)
        if is_equal.all() and np.ptp(body, axis=0).all():
            raise InputError(
                f"{frame.place(len(body))}: this row holds the {name} of each column. Delete it."
            )
