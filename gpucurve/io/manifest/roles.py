"""The patient, the site and the covariates of each case of a manifest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from gpucurve.data.dataset import Dataset
from gpucurve.data.notes import Note
from gpucurve.io.manifest.columns import image_columns, mask_column, resolved
from gpucurve.io.manifest.dicom_files import stated_patients
from gpucurve.io.store.row_file import with_columns
from gpucurve.io.tables.categories import Categories
from gpucurve.io.tables.frame import Texts
from gpucurve.io.tables.identifiers import Identifies, find_identifiers
from gpucurve.io.tables.options import FeatureColumns, RoleOptions, is_none
from gpucurve.io.tables.patients import Patients, find_patients
from gpucurve.io.tables.reading import Table
from gpucurve.io.tables.selection import Features, covariate_columns, select_features
from gpucurve.io.tables.sites import find_sites

DICOM = "DICOM PatientID"  # It counts as a column of the manifest.


@dataclass(frozen=True, kw_only=True, eq=False)
class CaseRoles:
    """Each has an entry for each row of the manifest."""

    patients: Patients
    sites: Categories | None
    covariates: Features | None
    notes: Sequence[Note]

    def added_to(
        self, dataset: Dataset, rows: np.ndarray, scratch: Path | None, *, check_rows: bool
    ) -> Dataset:
        """Complete a dataset, each of whose rows is from the manifest's row given in `rows`."""
        dataset = replace(dataset, patients_confirmed=self.patients.is_confirmed)
        if self.sites:
            used, index = np.unique(self.sites.codes[rows], return_inverse=True)
            names = tuple(self.sites.names[code] for code in used)
            dataset = replace(dataset, site_index=index.astype(np.int32), site_names=names)
        if check_rows:
            self.patients.check_rows(dataset)
        if self.covariates is None:
            return dataset
        values = self.covariates.values.astype(dataset.features.dtype)[rows]
        return replace(
            dataset,
            features=with_columns(dataset.features, values, scratch),
            feature_names=dataset.feature_names + self.covariates.names,
            settings={**dataset.settings, "covariates": [*self.covariates.names]},
        )


def read_roles(
    table: Table,
    roles: RoleOptions,
    names: Sequence[str],
    label: str | None,
    classes: Categories | None,
    *,
    check_names: bool,
) -> CaseRoles:
    """Read the roles of the cases that have these `names`, and perhaps check the patients'."""
    first, *further = image_columns(table).values()
    taken = {label, *further, mask_column(table), *map(table.find, ("roi", "points", "label"))}
    free = [name for name in table.columns if name not in taken]
    identifiers = find_identifiers(table, free)
    stated = find_sites(table, roles.site, identifiers, roles.patient)
    taken.add(stated.column if stated else None)
    kinds = {name: identifiers.get(name) for name in free if name not in taken}
    kinds[first] = Identifies.SOMETHING

    if not is_none(roles.patient):
        ids = stated_patients([resolved(table, cell) for cell in table.column(first) if cell])
        if len(ids) == len(names):
            cells = Texts.of(own or name for own, name in zip(ids, names, strict=True))
            table = replace(table, columns={**table.columns, DICOM: cells})
            kinds |= {DICOM: Identifies.CASE} if len(cells.values) < len(names) else {}
    patients = find_patients(
        table,
        roles,
        kinds,
        labels=classes.codes if classes else None,
        sites=stated.found.codes if stated else None,
        noun="case",
    )
    if patients.column is None:
        patients = replace(patients, ids=Categories(tuple(names), np.arange(len(names))))
    if stated:
        stated.refuse_if_patients(patients, table.source)
    # DICOM's ID can contradict a column that was named.
    if check_names and DICOM in kinds and patients.suspects.columns:
        against = replace(patients.suspects, columns={DICOM: Identifies.PATIENT})
        replace(patients, suspects=against, is_confirmed=False).check_names()
    if check_names:
        patients.check_names()
    sites, notes = stated.of_patients(patients.ids, table.source) if stated else (None, [])

    covariates = None
    if columns := covariate_columns(table, roles.covariates, {*taken, first, patients.column}):
        covariates = select_features(
            table, FeatureColumns(), taken=table.columns, identifiers={}, covariates=columns
        )
        notes += covariates.notes
    return CaseRoles(
        patients=patients, sites=sites, covariates=covariates, notes=[*patients.notes, *notes]
    )
