"""Find the patient of each row. A patient taken for two could be on both sides of a split.

There is one rule, for tables, arrays, manifests and cohorts. The patient is the column that the
user names, or else one that is named like a patient, or else each row. Whatever would join some of
those patients is a suspect: a column that repeats, a part that IDs or paths share, or DICOM's
patient ID. A suspect stops the work if its names make it likely or if its rows are alike, and so do
rows that are alike without any suspect. `patient='none'` or a `patient_pattern` ends all doubt.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NoReturn

import numpy as np

from gpucurve.data.dataset import Dataset
from gpucurve.data.notes import Note, NoteKind
from gpucurve.errors import InputError, keyword
from gpucurve.io.tables.categories import Categories, categorise, categorise_required
from gpucurve.io.tables.frame import Column, Frame, Texts
from gpucurve.io.tables.identifiers import ID_KINDS, Identifies, is_diagnostic, is_row_number
from gpucurve.io.tables.likeness import Likeness
from gpucurve.io.tables.options import NO_COLUMN, RoleOptions, is_none
from gpucurve.io.tables.patient_pattern import cut_patient
from gpucurve.io.tables.suspects import CODE, Suspect, Suspects

ARGUMENT = "patients"  # stands for a column, where the patients are given as an array
WHOLE_ID = ".+"
FILE_COLUMN = re.compile(r"(?i)image|.*(file(name)?|path)")  # the last choice to name the rows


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

        likeness = Likeness(dataset, name)
        for suspect in suspects:
            if likeness.are_alike(suspect.codes[rows], suspect.column):
                self._refuse(f"{suspect.evidence} Their features are alike too.", suspect)
        if not self.is_confirmed and (evidence := likeness.evidence()):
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
    kinds: Mapping[str, Identifies | None],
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
    pattern, notes = roles.patient_pattern, []
    doubted = _possible_ids(frame, kinds)
    are_rows = is_none(roles.patient) and roles.patient not in frame.columns
    if given is not None:
        column: str | None = ARGUMENT
        frame = replace(frame, columns={ARGUMENT: given}, reread=None, named=False)
    elif roles.patient is not None and not are_rows:
        column = frame.require(roles.patient)
    else:
        column = None if are_rows else _patient_column(frame, doubted, pattern)
    if column is None and pattern is not None:
        raise InputError(
            f"{keyword('patient_pattern', pattern)} needs a column of IDs to cut the patients "
            "from. Name it with `patient`."
        )
    is_named = given is not None or roles.patient is not None
    if not is_named and frame.named and column != "patient":
        text = f"No patient column was found, so each {noun} counts as one patient."
        text = f"The column {column!r} was taken for the patient." if column else text
        notes.append(Note.public(text, NoteKind.PATIENTS))

    if are_rows or pattern is not None:
        doubted = {}
    elif column and is_named:
        doubted = {column: Identifies.PATIENT}
    elif column and doubted[column] is Identifies.PATIENT:
        doubted = {name: kind for name, kind in doubted.items() if kind is Identifies.PATIENT}
    is_grouping = column is not None
    if column:
        ids = read_patients(frame, column, pattern)
    else:
        column, ids = _one_patient_a_row(frame, kinds)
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


def _possible_ids(
    frame: Frame, kinds: Mapping[str, Identifies | None]
) -> dict[str, Identifies | None]:
    """Return the columns that are named like IDs, the surest first, then other text and numbers."""
    named = [name for name, kind in kinds.items() if kind in ID_KINDS]
    unnamed = [(name, frame.columns[name]) for name, kind in kinds.items() if kind is None]
    texts = [name for name, cells in unnamed if isinstance(cells, Texts)]
    firsts = ((name, it.item(0)) for name, it in unnamed if not isinstance(it, Texts))
    whole = [name for name, first in firsts if not first % 1 and 0 <= first < 2**53]
    # An ID stands near one edge of a table, which may have thousands of columns of counts.
    return {
        name: kinds[name]
        for name in [
            *sorted(named, key=lambda it: ID_KINDS.index(kinds[it])),
            *texts,
            *whole[:5],
            *whole[-3:],
        ]
    }


def _patient_column(
    frame: Frame, columns: Mapping[str, Identifies | None], pattern: str | None
) -> str | None:
    """Return a column named like a patient, or one that the pattern fits, or an ID that repeats."""
    if named := [name for name, kind in columns.items() if kind is Identifies.PATIENT]:
        return next((name for name in named if len(frame.texts(name).values) > 1), named[0])
    if pattern is not None:
        texts = [
            name for name, kind in columns.items() if kind or isinstance(frame.columns[name], Texts)
        ]
        texts = [name for name in texts if not is_row_number(frame, name)]
        fits = (
            it
            for it in texts
            if all(cut_patient(pattern, value) for value in frame.texts(it).values)
        )
        return next(fits, texts[0] if texts else None)
    for name in (name for name, kind in columns.items() if kind is Identifies.CASE):
        cells = frame.texts(name)
        fewest = 1 if name.casefold().endswith("id") else 3  # Two values of "case" are a flag.
        # An index that starts again is that of tables that were stacked.
        is_stacked = is_row_number(frame, name) and cells.tolist()[:2] in (["0", "1"], ["1", "2"])
        if (
            (ids := categorise(cells, are_ids=True)).repeats
            and len(ids.names) >= fewest
            and not is_stacked
        ):
            return name
    return None


def _one_patient_a_row(
    frame: Frame, kinds: Mapping[str, Identifies | None]
) -> tuple[str | None, Categories]:
    """Name the rows by a column that has a different ID on each, or else number them."""
    possible = _possible_ids(frame, kinds) if frame.named else {}
    for name in sorted(possible, key=lambda it: (it != frame.key, bool(FILE_COLUMN.fullmatch(it)))):
        kind, cells = possible[name], frame.columns[name]
        are_codes = (
            isinstance(cells, Texts) and not is_diagnostic(name) and CODE.fullmatch(cells[0])
        )
        if (kind and not is_row_number(frame, name)) or (not kind and are_codes):
            ids = categorise(frame.texts(name), are_ids=True)
            if len(ids.names) == frame.n_rows:
                return name, ids
    return None, Categories(tuple(map(str, range(frame.n_rows))), np.arange(frame.n_rows))
