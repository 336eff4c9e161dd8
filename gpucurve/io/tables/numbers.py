"""Read columns of text as numbers, with a decimal point or a decimal comma."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from gpucurve.errors import InputError, keyword
from gpucurve.io.tables.frame import Frame, Texts

MISSING = re.compile(
    r"|n[./]?a\.?|<na>|[-+]?nan|null|none|missing|[-+]?inf(inity)?|[?.\u2013\u2014]|-+"
    r"|#(n/a|nv|div/0!|value!|num!|null!)|\[(not \w+|unknown|discrepancy)\]",
    re.IGNORECASE,
)
# Values such as <0.1, (12) and 12- cannot be read, but show that a column is meant to be numeric.
ALMOST_NUMBER = r"[(<>\u2264\u2265]=? ?-?[\d.,]+\)?|[\d.,]+-"
# Thousands separators, besides whichever of the point and the comma is not the decimal mark.
SPACERS = "'\u2019 \xa0\u2009\u202f"
OTHER_MARK = {".": ",", ",": "."}
NUMBER = {
    mark: re.compile(
        rf"[-+\u2212]?((\d+|[1-9]\d{{0,2}}([{other}{SPACERS}]\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)"
        r"(e[-+\u2212]?\d+)?([ \xa0]?%)?|true|false",
        re.IGNORECASE,
    )
    for mark, other in OTHER_MARK.items()
}
NUMBER_LIKE = re.compile(f"{NUMBER['.'].pattern}|{NUMBER[','].pattern}|{ALMOST_NUMBER}", re.I)
NEEDLESS = {
    mark: str.maketrans(f"{mark}\u2212", ".-", f"{other}{SPACERS}%")
    for mark, other in OTHER_MARK.items()
}
N_SAMPLED = 200  # rows of a column, to tell whether it holds numbers or words


def looks_like_a_number(cell: str) -> bool:
    return bool(NUMBER_LIKE.fullmatch(cell.strip()))


def read_numbers(frame: Frame, names: Sequence[str], remedy: str = "") -> dict[str, np.ndarray]:
    """Return those of the columns that hold numbers, with NaN where one is missing.

    A column holds numbers if at least half of its values are numbers, and then all must be.
    `remedy` replaces the usual advice in the error about a cell that is not a number.
    """
    numbers, irregular = {}, {}
    for name in names:
        if isinstance(column := frame.columns[name], np.ndarray):
            numbers[name] = column
        elif (plain := _plain_numbers(column)) is not None:
            numbers[name] = plain
        elif _is_mostly_numbers(column):
            irregular[name] = _Cells(frame, name)
    if any("," in value for cells in irregular.values() for value in cells.texts.values):
        # The other columns can show what a comma means. If it marks decimals, 1.234 may mean 1234.
        written = (it for it in numbers if frame.reread or isinstance(frame.columns[it], Texts))
        irregular |= {name: _Cells(frame, name) for name in written}
    return numbers | _read_irregular(irregular, remedy)


def _plain_numbers(column: Texts) -> np.ndarray | None:
    try:
        values = [float("nan" if value in ("", "NA") else value) for value in column.values]
    except ValueError:
        return None
    # Python reads 1_2 as twelve.
    return None if "_" in "".join(column.values) else np.array(values)[column.codes]


def _is_mostly_numbers(column: Texts) -> bool:
    """Judge by an even sample of the cells that are not missing."""
    codes = column.codes
    if len(column.values) <= N_SAMPLED:
        codes = codes[np.array([not MISSING.fullmatch(it) for it in column.values])[codes]]
    sample = [column.values[code] for code in codes[:: len(codes) // N_SAMPLED + 1].tolist()]
    known = [cell for cell in sample if not MISSING.fullmatch(cell)]
    return 2 * sum(map(looks_like_a_number, known)) >= len(known)


class _Cells:
    """The text of a column of numbers. Each mask has an entry for each distinct value."""

    def __init__(self, frame: Frame, name: str) -> None:
        self.frame, self.name, self.texts = frame, name, frame.texts(name)

    @cached_property
    def fits(self) -> dict[str, np.ndarray]:
        """Which values are numbers with each decimal mark."""
        return {mark: self.matching(pattern) for mark, pattern in NUMBER.items()}

    def matching(self, pattern: re.Pattern[str]) -> np.ndarray:
        return np.array([bool(pattern.fullmatch(value)) for value in self.texts.values])

    def holding(self, character: str) -> np.ndarray:
        return np.array([character in value for value in self.texts.values])

    def shown_mark(self) -> str | None:
        """Return the decimal mark under which more of the cells are numbers, if either."""
        by_point, by_comma = (self.fits[mark][self.texts.codes].sum() for mark in ".,")
        return None if by_point == by_comma else ".,"[int(by_comma > by_point)]

    def refuse(self, values: np.ndarray, reason: str) -> None:
        """Refuse the first cell that has one of these values, if there is one."""
        for row in np.flatnonzero(values[self.texts.codes])[:1]:
            raise InputError(f"{self.frame.place(row, self.name)}: {self.texts[row]!r} {reason}")

    def read(self, mark: str, remedy: str) -> np.ndarray:
        fits = self.fits[mark]
        remedy = remedy or (
            "Correct it, empty the cell, or leave the column out with "
            f"{keyword('exclude', self.name)}."
        )
        self.refuse(
            ~(fits | self.matching(MISSING)),
            f"is not a plain number, in a column of numbers. {remedy}",
        )
        cells = zip(self.texts.values, fits.tolist(), strict=True)
        values = np.array(
            [_parse(cell, mark) if is_number else np.nan for cell, is_number in cells]
        )
        if (is_percentage := self.holding("%")).any():
            self.refuse(
                fits & ~is_percentage & (values != 0),
                "has no percent sign, though other cells of the column have one. Write them alike.",
            )
        return (values / np.where(is_percentage, 100, 1))[self.texts.codes]


def _read_irregular(columns: Mapping[str, _Cells], remedy: str) -> dict[str, np.ndarray]:
    """Read each column by its own decimal mark. One that shows none follows the rest."""
    marks = {name: cells.shown_mark() for name, cells in columns.items()}
    shown = set(marks.values()) - {None}
    usual = shown.pop() if len(shown) == 1 else None
    numbers = {}
    for name, cells in columns.items():
        if (mark := marks[name] or usual) is None:
            cells.refuse(
                cells.holding(",") & cells.fits["."],
                "has a comma that could mark decimals or thousands. Save the numbers with decimal "
                "points and no commas.",
            )
        numbers[name] = cells.read(mark or ".", remedy)
    return numbers


def _parse(cell: str, mark: str) -> float:
    text = cell.translate(NEEDLESS[mark]).lower()
    return float({"true": "1", "false": "0"}.get(text, text))
