"""The columns of a file, a DataFrame or an array, in one common form."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gpucurve.io.tables.column_names import find_column, require_column


@dataclass(frozen=True, eq=False)
class Texts:
    """A column of text, as its distinct values and each row's index among them.

    Examples
    --------
    >>> column = Texts.of(["low", "high", "low"])
    >>> column.values, column.codes.tolist(), column[2]
    (['low', 'high'], [0, 1, 0], 'low')
    """

    values: list[str]
    codes: np.ndarray

    @classmethod
    def of(cls, cells: Iterable[str]) -> Self:
        places: dict[str, int] = {}
        codes = [places.setdefault(cell, len(places)) for cell in cells]
        return cls(list(places), np.array(codes, dtype=np.intp))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, row: int) -> str:
        return self.values[self.codes[row]]

    def take(self, rows: np.ndarray) -> "Texts":
        used, codes = np.unique(self.codes[rows], return_inverse=True)
        return Texts([self.values[code] for code in used.tolist()], codes)

    def tolist(self) -> list[str]:
        return [self.values[code] for code in self.codes.tolist()]


# Numbers with NaN for a missing value, or text with "" for one.
type Column = np.ndarray | Texts


def as_texts(column: Column) -> Texts:
    """Write out a column of numbers. A column of text is returned as it is."""
    if isinstance(column, Texts):
        return column
    values, codes = np.unique(column, return_inverse=True)
    return Texts([str(it).removesuffix(".0") if it == it else "" for it in values.tolist()], codes)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Frame:
    """Named columns of equal length, which can name their rows and cells for a message.

    Attributes
    ----------
    source : str
        The file's path, or ``X``.
    columns : mapping of str to Column
    n_rows : int
    lines : ndarray of int, or None
        Each row's line, if the source is a file.
    named : bool
        False for a bare array, all of whose columns are taken as features.
    index : tuple of str
        The columns that are levels of a DataFrame's index.
    key : str or None
        The column on which a second table was joined. It is the first choice to name the rows.
    reread : callable or None
        Gives the text of a column that was parsed as numbers, as the file has it.
    matrix : ndarray, (n_rows, n_numeric_columns), or None
        The columns of numbers side by side, if they were parsed so. It saves a copy.
    """

    source: str
    columns: Mapping[str, Column]
    n_rows: int
    lines: np.ndarray | None = None
    named: bool = True
    index: tuple[str, ...] = ()
    key: str | None = None
    reread: Callable[[str], Texts] | None = None
    matrix: np.ndarray | None = None

    def __len__(self) -> int:
        return self.n_rows

    def find(self, name: str) -> str | None:
        """Return a column's name as the source spells it, whatever its case and spaces, or None."""
        return find_column(name, self.columns, self.source)

    def require(self, name: object, remedy: str = "") -> str:
        """Return a column's name as the source spells it, or raise if there is no such column."""
        return require_column(str(name), self.columns, self.source, remedy)

    def texts(self, name: str) -> Texts:
        """Return a column as it was written, so that the ID ``007`` keeps its zeros."""
        column = self.columns[name]
        is_parsed = isinstance(column, np.ndarray)
        return self.reread(name) if is_parsed and self.reread else as_texts(column)

    def take(self, rows: np.ndarray) -> Self:
        """Return the rows that have these indexes."""
        return replace(
            self,
            columns={name: column.take(rows) for name, column in self.columns.items()},
            n_rows=len(rows),
            lines=None if self.lines is None else self.lines[rows],
            reread=(lambda name: self.texts(name).take(rows)) if self.reread else None,
            matrix=None,
        )

    def row(self, row: int) -> str:
        """Name a row by its line in the file, or else by its index in the array."""
        return f"row {row}" if self.lines is None else f"line {self.lines[row]}"

    def place(self, row: int, name: str | None = None) -> str:
        """Name a row or a cell at the start of a message. `name` may be an argument such as y."""
        if name is None or name not in self.columns:
            return f"{name or self.source}, {self.row(row)}"
        return f"{self.source}, {self.row(row)}, column {name!r}"
