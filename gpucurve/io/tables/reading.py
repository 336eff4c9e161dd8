"""Read a table as people save it, keeping every cell as text."""

import gzip
import io
import os
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet
import python_calamine

from gpucurve.data.notes import Note, NoteKind
from gpucurve.errors import InputError
from gpucurve.io.tables.column_names import column_names, find_column, require_column
from gpucurve.io.tables.delimited import find_header, split_delimited

DAMAGE = (pa.ArrowException, python_calamine.CalamineError, gzip.BadGzipFile, zlib.error, EOFError)
TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".txt")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Table:
    """Named columns of text, so that the patient ``007`` stays distinct from the patient ``7``.

    Attributes
    ----------
    path : Path
    names : tuple of str
        The header. A column without a name is called ``Unnamed: 0``, by its position.
    cells : tuple of pyarrow.StringArray
        One array for each column, without surrounding spaces. An empty cell is ``""``.
    lines : ndarray of int, (n_rows,)
        Where each row starts in the file, counting from 1.
    notes : tuple of Note
        On the parts of the file that were not read.
    """

    path: Path
    names: tuple[str, ...]
    cells: tuple[pa.Array, ...]
    lines: np.ndarray
    notes: tuple[Note, ...] = ()

    def __len__(self) -> int:
        return len(self.lines)

    def find(self, name: str) -> str | None:
        """Return a column's name as the file spells it, whatever its case and spaces, or None."""
        return find_column(name, self.names, str(self.path))

    def column(self, name: str) -> list[str]:
        """Return the cells of a column that must exist."""
        found = require_column(name, self.names, str(self.path))
        return self.cells[self.names.index(found)].to_pylist()

    def place(self, row: int) -> str:
        """Name the file and the line of a row, for the start of a message."""
        return f"{self.path}, line {self.lines[row]}"


def is_named_like_a_table(path: Path) -> bool:
    """Tell a table from an image by its suffix, where a path could be either.

    Examples
    --------
    >>> [is_named_like_a_table(Path(it)) for it in ("a.parquet", "a.CSV.gz", "a.nii.gz")]
    [True, True, False]
    """
    if path.suffix.lower() == ".gz":
        return path.with_suffix("").suffix.lower() in ("", *TEXT_SUFFIXES)
    return path.suffix.lower() in (*TEXT_SUFFIXES, *BINARY_READERS)


def read_table(path: str | os.PathLike[str]) -> Table:
    """Read an Excel or Parquet file, or else delimited text, which may be gzipped.

    Empty rows, empty unnamed columns and a title above the header are skipped.
    """
    path = Path(path)
    with path.open("rb") as file:
        try:
            return BINARY_READERS.get(path.suffix.lower(), _read_delimited)(path, file.read())
        except DAMAGE as error:
            raise InputError(
                f"{path} is damaged, or is not what its name says ({error}). Export it again."
            ) from error


def _read_workbook(path: Path, data: bytes) -> Table:
    book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names]
    sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    values = sheet.to_python(skip_empty_area=False)
    # A workbook stores whole numbers as floats.
    rows = [
        [str(cell).removesuffix(".0" if isinstance(cell, float) else "") for cell in row]
        for row in values
    ]
    top = find_header(path, rows)
    cells = [pa.array(column[1:], pa.string()) for column in zip(*rows[top:], strict=True)]
    several = sum(other.height > 0 for other in sheets) > 1
    note = Note(f"Only the largest sheet, {sheet.name!r}, was read.", NoteKind.READING)
    notes = [note] if several else []
    return _tidy(path, rows[top], cells, np.arange(top + 1, len(rows)) + 1, notes)


def _read_parquet(path: Path, data: bytes) -> Table:
    stored = pyarrow.parquet.ParquetFile(pa.BufferReader(data)).read()
    cells = [
        pa.repeat(str(column.type), len(column))
        if pa.types.is_nested(column.type)
        else column.cast(pa.string()).fill_null("").combine_chunks()
        for column in stored.columns
    ]
    return _tidy(path, stored.column_names, cells, np.arange(len(stored)) + 1)


BINARY_READERS = {".xlsx": _read_workbook, ".xls": _read_workbook, ".parquet": _read_parquet}


def _read_delimited(path: Path, data: bytes) -> Table:
    return _tidy(path, *split_delimited(path, data))


def _tidy(
    path: Path,
    header: Sequence[str],
    cells: Sequence[pa.Array],
    lines: np.ndarray,
    notes: Sequence[Note] = (),
) -> Table:
    """Trim the cells, and drop empty rows and empty unnamed columns."""
    cells = [pc.utf8_trim_whitespace(column) for column in cells]
    filled = np.array([pc.binary_length(column).to_numpy() > 0 for column in cells])
    if not filled.any():
        raise InputError(f"{path} has no rows below its header. Add one row for each sample.")
    rows = filled.any(axis=0)
    kept = [place for place, name in enumerate(header) if name.strip() or filled[place].any()]
    names = column_names(header, str(path))
    mask = pa.array(rows)
    return Table(
        path=path,
        names=tuple(names[place] for place in kept),
        cells=tuple(cells[place] if rows.all() else cells[place].filter(mask) for place in kept),
        lines=lines[rows],
        notes=tuple(notes),
    )
