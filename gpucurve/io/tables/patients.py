"""Find the patient of each row. A patient taken for two could be on both sides of a split.

There is one rule, for tables, arrays, manifests and cohorts. The patient is the column that the
user names, or else one that is named like a patient, or else each row. Whatever would join some of
those patients is a suspect: a column that repeats, a part that IDs or paths share, or DICOM's
patient ID. A suspect stops the work if its names make it likely or if its rows are alike, and so do
rows that are alike without any suspect. `patient='none'` or a `patient_pattern` ends all doubt.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NoReturn

import numpy as np

from gpucurve.data.dataset import Dataset
from gpucurve.data.notes import Note, NoteKind
from gpucurve.errors import InputError, keyword
from gpucurve.io.tables.categories import Categories, categorise, categorise_required
from gpucurve.io.tables.frame import Column, Frame, Texts
from gpucurve.io.tables.identifiers import Identifies
from gpucurve.io.tables.likeness import are_alike, sign_of_repeats
from gpucurve.io.tables.options import NO_COLUMN, RoleOptions, is_none
from gpucurve.io.tables.patient_column import patient_column, possible_ids, row_names
from gpucurve.io.tables.patient_pattern import cut_patient
from gpucurve.io.tables.patient_points import PatientPoints
from gpucurve.io.tables.suspects import Kinds, Suspect, Suspects

ARGUMENT = "patients"  # stands for a column, where the patients are given as an array
WHOLE_ID = ".+"


@dataclass(frozen=True, kw_only=True, eq=False)
class Patients:
    """The patient of each row of a frame.

    Attributes
    ----------
    column : str or None
        The column that names the patients, or None if they are the numbers of the rows.
    is_grouping : bool
        Whether that column was taken for the patient. Otherwise it only names the rows.
    is_confirmed : bool
        Whether the user has said who the patients are. Then only a likely suspect whose rows are
        also alike is held against them.
    """

    ids: Categories
    column: str | None
    is_confirmed: bool
    suspects: Suspects
    is_grouping: bool = True
    notes: Sequence[Note] = ()

    def check_names(self) -> None:
        """Refuse the patients if the names alone make it likely that one is taken for several."""
        if not self.is_confirmed:
            for suspect in self.suspects.joining(self.ids, self.column, only_likely=True):
                self._refuse(suspect.evidence, suspect)

    def check_rows(self, dataset: Dataset) -> None:
        """Refuse the patients if the dataset's features show that one is taken for several."""
        suspects = [*self.suspects.joining(self.ids, self.column, only_likely=self.is_confirmed)]
        if self.is_confirmed and not suspects:
            return
        frame, rows = self.suspects.frame, np.empty(len(self.ids.names), np.intp)
        rows[self.ids.codes] = np.arange(frame.n_rows)
        if dataset.patient_names != self.ids.names:  # Some cases of a manifest give no rows.
            by_name = dict(zip(self.ids.names, rows, strict=True))
            rows = np.array([by_name[name] for name in dataset.patient_names])

        def name(patient: int) -> str:
            return repr(dataset.patient_names[patient]) if self.column else frame.row(rows[patient])

        points = PatientPoints(dataset, name)
        for suspect in suspects:
            if are_alike(points, suspect.codes[rows], suspect.column):
                self._refuse(f"{suspect.evidence} Their features are alike too.", suspect)
        if not self.is_confirmed and (evidence := sign_of_repeats(points)):
            subject = "patients" if self.column else "rows"
            self._refuse(f"the {subject} do not look like different people. {evidence}")

    def _refuse(self, evidence: str, suspect: Suspect | None = None) -> NoReturn:
        """Give the evidence, the options that join the rows, and those that keep them apart."""
        frame = self.suspects.frame

        def options(column: str | None, pattern: str | None) -> str:
            given = [keyword("patient", column)] if column != ARGUMENT else []
            return " with ".join(given + ([keyword("patient_pattern", pattern)] if pattern else []))

        if suspect:
            joining = options(suspect.column, suspect.pattern)
        elif frame.source == "X":
            joining = "the patient of each row, as in patients=ids"
        else:
            joining = "them the same ID" + (" in a column named 'patient'" if frame.named else "")
        apart = options(self.column, WHOLE_ID) if self.ids.repeats else options(NO_COLUMN, None)
        raise InputError(
            f"{frame.source}: {evidence} A patient on both sides of a split makes errors look too "
            f"low. If some are one patient, give {joining}. If every "
            f"{'ID' if self.ids.repeats else 'one'} is a different patient, give {apart}."
        )


def find_patients(
    frame: Frame,
    roles: RoleOptions,
    kinds: Kinds,
    *,
    labels: np.ndarray | None = None,
    sites: np.ndarray | None = None,
    given: Column | None = None,
    noun: str = "row",
) -> Patients:
    """Return the patients, who are yet to be checked.

    Parameters
    ----------
    kinds : mapping
        The columns that have no other role, each with what its name says that it identifies.
    labels, sites : ndarray of int, optional
        A code for each row.
    given : Column, optional
        The patient of each row, if it is not a column of the frame.
    noun : str
        What a row is called in a note.
    """
    pattern, possible = roles.patient_pattern, possible_ids(frame, kinds)
    are_rows = is_none(roles.patient) and roles.patient not in frame.columns
    is_named = given is not None or roles.patient is not None
    column: str | None = None
    if given is not None:
        frame = replace(frame, columns={ARGUMENT: given}, reread=None, named=False)
        column = ARGUMENT
    elif not is_named:
        column = patient_column(frame, possible, pattern)
    elif not are_rows:
        column = frame.require(roles.patient)

    is_grouping, doubted = column is not None, possible
    if are_rows or pattern is not None:
        doubted = {}
    elif column and is_named:
        doubted = {column: Identifies.PATIENT}
    elif column and possible[column] is Identifies.PATIENT:
        doubted = {name: kind for name, kind in possible.items() if kind is Identifies.PATIENT}

    notes = []
    if not is_named and frame.named and column != "patient":
        text = f"No patient column was found, so each {noun} counts as one patient."
        text = f"The column {column!r} was taken for the patient." if column else text
        notes.append(Note.public(text, NoteKind.PATIENTS))

    if column:
        ids = read_patients(frame, column, pattern)
    elif pattern is not None:
        raise InputError(
            f"{keyword('patient_pattern', pattern)} needs a column of IDs to cut the patients "
            "from. Name it with `patient`."
        )
    elif frame.named and (found := row_names(frame, possible)):
        column, ids = found
    else:
        ids = Categories(tuple(map(str, range(len(frame)))), np.arange(len(frame)))
    return Patients(
        ids=ids,
        column=column,
        is_grouping=is_grouping,
        is_confirmed=is_named or pattern is not None,
        suspects=Suspects(frame=frame, columns=doubted, labels=labels, sites=sites),
        notes=notes + ids.notes("Patient IDs", NoteKind.PATIENTS),
    )


def read_patients(frame: Frame, column: str, pattern: str | None) -> Categories:
    """Categorise the patients, each cut out of its ID by the pattern's first group or its match."""
    cells = frame.texts(column)
    place = replace(frame, columns={}) if column == ARGUMENT and not frame.named else frame
    ids = categorise_required(place, column, cells, "patient")
    if pattern is None:
        return ids
    cut = Texts.of(cut_patient(pattern, value) for value in cells.values)
    patients = categorise(Texts(cut.values, cut.codes[cells.codes]), are_ids=True)
    if len(missed := np.flatnonzero(patients.codes < 0)):
        raise InputError(
            f"{place.place(missed[0], column)}: {keyword('patient_pattern', pattern)} finds no "
            f"patient in {cells[missed[0]]!r}. Give a pattern that fits every ID."
        )
    return patients
