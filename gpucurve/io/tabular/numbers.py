"""Read columns of text as numbers, with a decimal point or a decimal comma."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...errors import InputError
from .frame import Frame

MISSING = (
    r"|n[./]?a\.?|<na>|[-+]?nan|null|none|missing|[-+]?inf(inity)?|[?.\x{2013}\x{2014}]|-+"
    r"|#(n/a|nv|div/0!|value!|num!|null!)"
)
# By decimal mark, the marks that may part the thousands.
THOUSANDS = {
    ".": r"[,'\x{2019} \x{a0}\x{2009}\x{202f}]",
    ",": r"[.'\x{2019} \x{a0}\x{2009}\x{202f}]",
}


def read_numbers(frame: Frame, names: Sequence[str]) -> dict[str, np.ndarray]:
    """Return those of the text columns that hold numbers, with NaN where one is missing.

    A column holds numbers if at least half of its values are numbers, and then all must be.
    """
    numbers, irregular = {}, []
    for name in names:
        try:
            numbers[name] = _cast(frame.columns[name])
        except pa.ArrowInvalid:
            irregular.append(name)
    spellings = {name: _Spellings(frame.columns[name]) for name in irregular}
    if any(column.mark == "," for column in spellings.values()):
        # Beside decimal commas, 1.234 may be a thousand and more.
        spellings |= {name: _Spellings(frame.columns[name]) for name in numbers}
        marks = {column.mark for column in spellings.values()}
    else:
        fractions = (np.any(values % 1 > 0) for values in map(np.nan_to_num, numbers.values()))
        marks = {column.mark for column in spellings.values()}
        marks |= {"."} if irregular and any(fractions) else set()

    known = marks - {None}
    usual = known.pop() if len(known) == 1 else None
    for name, column in spellings.items():
        if column.holds_numbers:
            numbers[name] = column.read(frame, name, column.mark or usual)
    return numbers


class _Spellings:
    """Which cells of a column are numbers by each decimal mark, and the mark that fits more."""

    def __init__(self, cells: pa.Array) -> None:
        self.cells = pc.replace_substring(cells, "\u2212", "-")
        self.missing = self._match(MISSING)
        self.fits = {mark: self._match(_number_pattern(mark)) for mark in THOUSANDS}
        n_point, n_comma = (np.count_nonzero(self.fits[mark]) for mark in ".,")
        self.holds_numbers = 2 * max(n_point, n_comma) >= np.count_nonzero(~self.missing)
        undecided = n_point == n_comma or not self.holds_numbers
        self.mark = None if undecided else "." if n_point > n_comma else ","

    def read(self, frame: Frame, name: str, mark: str | None) -> np.ndarray:
        if mark is None and (marked := self._match(".*,.*") & self.fits["."]).any():
            row = int(marked.argmax())
            raise InputError(
                f"{frame.place(row, name)}: the comma in {self.cells[row].as_py()!r} could mark "
                "decimals or thousands. Save the numbers with decimal points and no commas."
            )
        mark = mark or "."
        if (stray := ~(self.fits[mark] | self.missing)).any():
            row = int(stray.argmax())
            raise InputError(
                f"{frame.place(row, name)}: {self.cells[row].as_py()!r} is not a number like the "
                "column's others. Correct it, empty the cell, or leave the column out with "
                f"{frame.option('exclude', name)}."
            )
        text = pc.if_else(pa.array(self.missing), "nan", pc.ascii_lower(self.cells))
        text = pc.replace_substring_regex(text, rf"{THOUSANDS[mark]}|%|^\+", "")
        for spelling, number in ((",", "."), ("true", "1"), ("false", "0")):
            text = pc.replace_substring(text, spelling, number)
        return _cast(text) / np.where(pc.ends_with(self.cells, "%"), 100, 1)

    def _match(self, pattern: str) -> np.ndarray:
        matches = pc.match_substring_regex(self.cells, f"^({pattern})$", ignore_case=True)
        return matches.to_numpy(zero_copy_only=False)


def _number_pattern(mark: str) -> str:
    whole = rf"\d+|[1-9]\d{{0,2}}({THOUSANDS[mark]}\d{{3}})+"
    return rf"[-+]?(({whole})([{mark}]\d*)?|[{mark}]\d+)(e[-+]?\d+)?([ \x{{a0}}]?%)?|true|false"


def _cast(text: pa.Array) -> np.ndarray:
    return text.cast(pa.float64()).to_numpy()
