"""Read columns of text as numbers, with a decimal point or a decimal comma."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpucurve.errors import InputError, keyword
from gpucurve.io.tables.frame import Frame

OFTEN_MISSING = pa.array(["", "NA"])
MISSING = (
    r"|n[./]?a\.?|<na>|[-+]?nan|null|none|missing|[-+]?inf(inity)?|[?.\x{2013}\x{2014}]|-+"
    r"|#(n/a|nv|div/0!|value!|num!|null!)"
)
# Values such as <0.1, (12) and 12- cannot be read, but show that a column is meant to be numeric.
ALMOST_NUMBER = r"[(<>\x{2264}\x{2265}]=? ?-?[\d.,]+\)?|[\d.,]+-"
# Thousands separators, besides whichever of the point and the comma is not the decimal mark.
SPACERS = "'\u2019 \xa0\u2009\u202f"
OTHER_MARK = {".": ",", ",": "."}


def read_numbers(frame: Frame, names: Sequence[str], remedy: str = "") -> dict[str, np.ndarray]:
    """Return those of the text columns that hold numbers, with NaN where one is missing.

    A column holds numbers if at least half of its values are numbers, and then all must be.
    `remedy` replaces the usual advice in the error about a cell that is not a number.
    """
    numbers, irregular = {}, []
    for name in names:
        cells = frame.columns[name]
        if "," in str(cells[0]):  # Arrow is slow to find that a cast fails.
            irregular.append(name)
            continue
        if (missing := pc.is_in(cells, OFTEN_MISSING)).true_count:
            cells = pc.if_else(missing, "nan", cells)
        try:
            numbers[name] = _cast(cells)
        except pa.ArrowInvalid:
            irregular.append(name)
    if not irregular:
        return numbers

    formats = _NumberFormats(frame, irregular)
    if numbers and formats.has_commas:
        # The other columns can show what a comma means. If it marks decimals, 1.234 may mean 1234.
        formats = _NumberFormats(frame, names)
    return numbers | formats.read(remedy)


class _NumberFormats:
    """Which cells are numbers with a decimal point, and which with a decimal comma.

    Each mask has the shape (n_columns, n_rows). All the columns are matched in one call, because
    compiling a pattern takes longer than matching a short column.
    """

    def __init__(self, frame: Frame, names: Sequence[str]) -> None:
        self.frame, self.names = frame, names
        cells = pa.chunked_array([frame.columns[name] for name in names]).cast(pa.large_string())
        self.cells = pc.replace_substring(cells.combine_chunks(), "\u2212", "-")
        self.missing = self._match(MISSING)
        self.by_point, self.by_comma = (self._match(_number_pattern(mark)) for mark in ".,")

        readable = self.by_point | self.by_comma
        looks_numeric = readable | self._match(ALMOST_NUMBER)
        self.numeric = 2 * looks_numeric.sum(axis=1) >= (~self.missing).sum(axis=1)
        self.commas = self._mask(pc.match_substring(self.cells, ",")) & readable
        self.commas[~self.numeric] = False
        self.has_commas = bool(self.commas.any())

    def read(self, remedy: str) -> dict[str, np.ndarray]:
        """Return the numeric columns, or refuse the first cell in them that is not a number."""
        uses_comma = self._choose_marks()
        fits = np.where(uses_comma[:, None], self.by_comma, self.by_point)
        if len(non_numbers := np.argwhere(~(fits | self.missing) & self.numeric[:, None])):
            column, row = non_numbers[0]
            remedy = remedy or (
                "Correct it, empty the cell, or leave the column out with "
                f"{keyword('exclude', self.names[column])}."
            )
            cell = self._quote(column, row)
            raise InputError(f"{cell} is not a plain number, in a column of numbers. {remedy}")
        values = np.full(fits.shape, np.nan)
        for mark, columns in ((".", ~uses_comma), (",", uses_comma)):
            chosen = fits & (columns & self.numeric)[:, None]
            values[chosen] = _parse(self.cells.filter(chosen.ravel()), mark)
        return dict(compress(zip(self.names, values, strict=True), self.numeric))

    def _choose_marks(self) -> np.ndarray:
        """Return whether each column has decimal commas. An unclear one follows the rest."""
        votes = np.sign(self.by_comma.sum(axis=1) - self.by_point.sum(axis=1)) * self.numeric
        if len(shown := set(votes.tolist()) - {0}) == 1:
            votes[votes == 0] = shown.pop()
        if len(ambiguous := np.argwhere(self.commas & self.by_point & (votes == 0)[:, None])):
            raise InputError(
                f"{self._quote(*ambiguous[0])} has a comma that could mark decimals or thousands. "
                "Save the numbers with decimal points and no commas."
            )
        return votes > 0

    def _quote(self, column: int, row: int) -> str:
        name = self.names[column]
        return f"{self.frame.place(row, name)}: {self.frame.columns[name][row].as_py()!r}"

    def _match(self, pattern: str) -> np.ndarray:
        return self._mask(pc.match_substring_regex(self.cells, f"^({pattern})$", ignore_case=True))

    def _mask(self, matches: pa.Array) -> np.ndarray:
        return matches.to_numpy(zero_copy_only=False).reshape(len(self.names), -1)


def _number_pattern(mark: str) -> str:
    whole = rf"\d+|[1-9]\d{{0,2}}([{OTHER_MARK[mark]}{SPACERS}]\d{{3}})+"
    return rf"[-+]?(({whole})([{mark}]\d*)?|[{mark}]\d+)(e[-+]?\d+)?([ \xa0]?%)?|true|false"


def _parse(cells: pa.Array, mark: str) -> np.ndarray:
    text = pc.replace_substring_regex(cells, rf"[{OTHER_MARK[mark]}{SPACERS}%+]", "")
    text = pc.ascii_lower(text)
    for spelling, number in ((",", "."), ("true", "1"), ("false", "0")):
        text = pc.replace_substring(text, spelling, number)
    return _cast(text) / np.where(pc.ends_with(cells, "%"), 100, 1)


def _cast(text: pa.Array) -> np.ndarray:
    return text.cast(pa.float64()).to_numpy()
