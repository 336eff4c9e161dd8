"""Find the table among the titles, comments, units and totals that exports put around it."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from gpucurve.errors import InputError
from gpucurve.io.tables.frame import Frame, Texts
from gpucurve.io.tables.numbers import MISSING, looks_like_a_number

N_OPENING_ROWS = 30
MOST_HEADER_ROWS = 4
SUMMARY = re.compile(
    r"((grand|column) )?(totals?|sum(me)?|gesamt|mean|average|mittelwert|median|sd|std|stdev|min"
    r"|max|minimum|maximum|count|n)\b[\s:.]*(\(.*\)|=.*)?",
    re.IGNORECASE,
)


def find_header(path: Path, rows: Sequence[Sequence[str]]) -> int:
    """Return the position of the first row that is about as full as the table's rows are.

    Rows that start with # are comments, unless the last of them is all the header that there is.
    """
    counts = [sum(map(bool, map(str.strip, row))) for row in rows]
    several = sorted(count for count in counts if count > 1) or [1]
    full = []
    for position, (row, count) in enumerate(zip(rows, counts, strict=True)):
        over_index = (count > 1 or (count, len(row)) == (1, 2)) and not row[0].strip()
        if count + over_index > several[len(several) // 2] * 2 / 3:
            full.append(position)
    if not full:
        raise InputError(f"{path} holds no table. It needs a header of column names, then rows.")
    plain = next((at for at, row in enumerate(full) if not rows[row][0].startswith("#")), 0)
    if plain and any(map(looks_like_a_number, rows[full[plain]])):
        return full[plain - 1]
    return full[plain]


def count_unit_rows(rows: Sequence[Sequence[str]]) -> int:
    """Count the rows just below a header that give units or descriptions.

    Such a row has no number in it, and has words above a column of numbers. It is not a patient,
    because it shares no text with the rows below, as a patient would share a label.
    """
    numbered = (any(map(looks_like_a_number, row)) for row in rows[: MOST_HEADER_ROWS + 1])
    n_units = next((place for place, has_number in enumerate(numbered) if has_number), 0)
    body = rows[n_units:]
    for row in rows[:n_units]:
        columns = zip(
            row, zip(*(it for it in body if len(it) == len(row)), strict=True), strict=False
        )
        worded = [(cell, below) for cell, below in columns if cell == "-" or _is_known(cell)]
        is_over_numbers = any(_are_numbers(below) for _, below in worded)
        if not is_over_numbers or any(cell in below for cell, below in worded):
            return 0
    return n_units


def count_summary_rows(frame: Frame) -> int:
    """Count the closing rows that begin with a word such as Total, in place of an ID."""
    texts = [column for column in frame.columns.values() if isinstance(column, Texts)]
    for n_summaries, row in enumerate(range(frame.n_rows - 1, 0, -1)):
        first = next((column for column in texts if column[row]), None)
        if first is None or not SUMMARY.fullmatch(first[row]):
            return n_summaries
        # In a column of categories, such as the extent of a resection, "total" is a value.
        is_categories = len(first.values) < max(frame.n_rows / 10, 6)
        if is_categories and all(column[row] for column in texts):
            return n_summaries
        if np.count_nonzero(first.codes == first.codes[row]) > 1:
            return n_summaries
    return 0


def _is_known(cell: str) -> bool:
    return not MISSING.fullmatch(cell.strip())


def _are_numbers(cells: Iterable[str]) -> bool:
    known = [cell for cell in cells if _is_known(cell)]
    return len(known) > 1 and all(map(looks_like_a_number, known))
