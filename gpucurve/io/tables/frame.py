"""The columns of a file, a DataFrame or an array, in one common form."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from gpucurve.io.tables.column_names import require_column

if TYPE_CHECKING:
    import pyarrow as pa

# Numbers in a NumPy array, or text in an Arrow array with "" for a missing value.
Column: TypeAlias = "np.ndarray | pa.Array"


@dataclass(frozen=True, kw_only=True, eq=False)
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
    """

    source: str
    columns: Mapping[str, Column]
    n_rows: int
    lines: np.ndarray | None = None
    named: bool = True
    index: tuple[str, ...] = ()

    def require(self, name: object, remedy: str = "") -> str:
        """Return a column's name as the source spells it, or raise if there is no such column."""
        return require_column(str(name), list(self.columns), self.source, remedy)

    def row(self, row: int) -> str:
        """Name a row by its line in the file, or else by its index in the array."""
        return f"row {row}" if self.lines is None else f"line {self.lines[row]}"

    def place(self, row: int, name: str) -> str:
        """Name a cell at the start of a message. `name` is a column, or an argument such as y."""
        if name not in self.columns:
            return f"{name}, {self.row(row)}"
        return f"{self.source}, {self.row(row)}, column {name!r}"


def distinct_texts(column: Column) -> tuple[list[str], np.ndarray]:
    """Return a column's distinct values as text, and each row's index among them."""
    if isinstance(column, np.ndarray):
        values, codes = np.unique(column, return_inverse=True)
        return [str(value).removesuffix(".0") for value in values.tolist()], codes
    encoded = column.dictionary_encode()
    return encoded.dictionary.to_pylist(), np.from_dlpack(encoded.indices)
