"""Apply the options on patients and sites to a dataset that was made earlier."""

from dataclasses import replace
from typing import Any

import numpy as np

from gpucurve.data.dataset import Dataset
from gpucurve.errors import InputError, keyword
from gpucurve.io.tables.categories import Categories, categorise_required
from gpucurve.io.tables.frame import Frame, Texts
from gpucurve.io.tables.identifiers import Identifies
from gpucurve.io.tables.options import NO_COLUMN, RoleOptions, is_none
from gpucurve.io.tables.patients import ARGUMENT, Patients, read_patients
from gpucurve.io.tables.sites import Sites, given_sites
from gpucurve.io.tables.sources import vector
from gpucurve.io.tables.suspects import Suspects


def with_sites(dataset: Dataset, sites: Any) -> Dataset:
    """Return the dataset with these sites, one for each row, in place of its own."""
    return _at_sites(dataset, given_sites(vector("sites", sites, dataset.labels)))


def with_cases(dataset: Dataset, frame: Frame) -> Dataset:
    """Return a table's dataset with the cases in its column ``case``, if it has one.

    Patients may number their cases alike, so a case is known by its patient too.
    """
    if (column := frame.find("case")) is None:
        return dataset
    cases = categorise_required(frame, column, frame.texts(column), "case")
    pairs, index = np.unique([dataset.patient_index, cases.codes], axis=1, return_inverse=True)
    names = tuple(cases.names[code] for code in pairs[1])
    return replace(dataset, case_index=index.ravel(), case_names=names)


def with_roles(dataset: Dataset, roles: RoleOptions, source: str, *, check_rows: bool) -> Dataset:
    """Regroup or confirm the patients as the options say, or else check them.

    A dataset has no columns to name. `patient='none'` says that its patients are as it lists them.
    """
    for name, value in (("patient", roles.patient), ("site", roles.site)):
        if value is not None and not is_none(value):
            raise InputError(
                f"{keyword(name, value)} does not apply to {source}, which has no columns to name. "
                f"Leave it out, or give {keyword(name, NO_COLUMN)}."
            )
    if roles.site is not None:
        dataset = _at_sites(dataset, None)
    names = dataset.patient_names
    frame = Frame(
        source=source, columns={ARGUMENT: Texts.of(names)}, n_rows=len(names), named=False
    )
    if roles.patient_pattern is not None:
        ids = read_patients(frame, ARGUMENT, roles.patient_pattern)
        index = ids.codes[dataset.patient_index]
        dataset = replace(dataset, patient_index=index, patient_names=ids.names)
        if dataset.site_index is not None:
            dataset = _at_sites(dataset, Sites(Categories(dataset.site_names, dataset.site_index)))
    if roles.patient is not None or roles.patient_pattern is not None:
        return replace(dataset, patients_confirmed=True)
    if check_rows and not dataset.patients_confirmed:
        labels, sites = (_by_patient(dataset, it) for it in (dataset.labels, dataset.site_index))
        doubted = {ARGUMENT: Identifies.PATIENT} if dataset.has_patient_ids else {}
        patients = Patients(
            ids=Categories(names, np.arange(len(names))),
            column=ARGUMENT if dataset.has_patient_ids else None,
            is_confirmed=False,
            suspects=Suspects(frame=frame, columns=doubted, labels=labels, sites=sites),
        )
        patients.check_names()
        patients.check_rows(dataset)
    return dataset


def _at_sites(dataset: Dataset, stated: Sites | None) -> Dataset:
    if stated is None:
        return replace(dataset, site_index=None, site_names=())
    patients = Categories(dataset.patient_names, dataset.patient_index)
    sites, notes = stated.of_patients(patients, "sites")
    return replace(
        dataset, site_index=sites.codes, site_names=sites.names, notes=(*dataset.notes, *notes)
    )


def _by_patient(dataset: Dataset, values: np.ndarray | None) -> np.ndarray | None:
    if values is None:
        return None
    own = np.zeros(len(dataset.patient_names), np.intp)
    own[dataset.patient_index] = values
    return own
