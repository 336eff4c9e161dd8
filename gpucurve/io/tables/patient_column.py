"""Choose the column that names the patients, where the user has named none."""

import re

from gpucurve.io.tables.categories import Categories, categorise
from gpucurve.io.tables.frame import Frame, Texts
from gpucurve.io.tables.identifiers import ID_KINDS, Identifies, is_diagnostic, is_row_number
from gpucurve.io.tables.patient_pattern import cut_patient
from gpucurve.io.tables.suspects import CODE, Kinds

FILE_COLUMN = re.compile(r"(?i)image|.*(file(name)?|path)")
# An ID stands near one edge of a table, which may have thousands of columns of counts.
N_FIRST_COLUMNS, N_LAST_COLUMNS = 5, 3


def possible_ids(frame: Frame, kinds: Kinds) -> Kinds:
    """Return the columns that are named like IDs, the surest first, then other text and numbers."""
    named = [name for kind in ID_KINDS for name, own in kinds.items() if own is kind]
    texts, whole = [], []
    for name in (name for name, kind in kinds.items() if kind is None):
        if isinstance(cells := frame.columns[name], Texts):
            texts.append(name)
        elif not (first := cells.item(0)) % 1 and 0 <= first < 2**53:
            whole.append(name)
    names = *named, *texts, *whole[:N_FIRST_COLUMNS], *whole[-N_LAST_COLUMNS:]
    return {name: kinds[name] for name in names}


def patient_column(frame: Frame, possible: Kinds, pattern: str | None) -> str | None:
    """Return a column named like a patient, or one that the pattern fits, or an ID that repeats."""
    if named := [name for name, kind in possible.items() if kind is Identifies.PATIENT]:
        return next((name for name in named if len(frame.texts(name).values) > 1), named[0])
    if pattern is not None:
        return _fitted_by(pattern, frame, possible)
    cases = (name for name, kind in possible.items() if kind is Identifies.CASE)
    return next((name for name in cases if _repeats_as_patients(frame, name)), None)


def row_names(frame: Frame, possible: Kinds) -> tuple[str, Categories] | None:
    """Return a column that has a different ID on each row, and those IDs.

    The column that a second table was joined on is the first choice, and paths are the last.
    """
    for name in sorted(possible, key=lambda it: (it != frame.key, bool(FILE_COLUMN.fullmatch(it)))):
        cells = frame.columns[name]
        if possible[name]:
            are_ids = not is_row_number(frame, name)
        else:
            is_text = isinstance(cells, Texts) and not is_diagnostic(name)
            are_ids = is_text and bool(CODE.fullmatch(cells[0]))
        ids = categorise(frame.texts(name), are_ids=True) if are_ids else None
        if ids and len(ids.names) == len(frame):
            return name, ids
    return None


def _fitted_by(pattern: str, frame: Frame, possible: Kinds) -> str | None:
    """If no column fits throughout, return the first, so that an error can name a cell of it."""
    names = [
        name
        for name, kind in possible.items()
        if (kind or isinstance(frame.columns[name], Texts)) and not is_row_number(frame, name)
    ]
    for name in names:
        if all(cut_patient(pattern, value) for value in frame.texts(name).values):
            return name
    return names[0] if names else None


def _repeats_as_patients(frame: Frame, name: str) -> bool:
    cells = frame.texts(name)
    ids = categorise(cells, are_ids=True)
    # Two values of "case" are a flag, and an index that starts again is that of stacked tables.
    is_flag = len(ids.names) < 3 and not name.casefold().endswith("id")
    is_stacked = is_row_number(frame, name) and cells.tolist()[:2] in (["0", "1"], ["1", "2"])
    return ids.repeats and not is_flag and not is_stacked
