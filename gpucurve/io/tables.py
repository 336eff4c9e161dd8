"""Read a table as people save it, keeping every cell as text."""

import csv
import gzip
import io
import os
import statistics
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet
import python_calamine

from ..errors import InputError
from .names import column_names, find_column, require_column

# A tie goes to the first, since commas also stand in decimals and in prose.
SEPARATORS = "\t;|,"
N_OPENING_ROWS = 30
DAMAGE = (pa.ArrowException, python_calamine.CalamineError, gzip.BadGzipFile, zlib.error, EOFError)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Table:
    """Named columns of text, so that the patient ``007`` stays apart from the patient ``7``.

    Attributes
    ----------
    path : Path
    names : tuple of str
        The header. A column without a name is called ``Unnamed: 0``, by its position.
    cells : tuple of pyarrow.StringArray
        One array a column, without surrounding spaces. An empty cell is ``""``.
    lines : ndarray of int, (n_rows,)
        Where each row starts in the file, counting from 1.
    notes : tuple of str
        Sentences on the parts of the file that were passed over.
    """

    path: Path
    names: tuple[str, ...]
    cells: tuple[pa.Array, ...]
    lines: np.ndarray
    notes: tuple[str, ...] = ()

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
        """Name the file and the line of a row, to open a message with."""
        return f"{self.path}, line {self.lines[row]}"


def read_table(path: str | os.PathLike[str]) -> Table:
    """Read an Excel or Parquet file, or else delimited text, which may be gzipped.

    Empty rows, empty unnamed columns and a title above the header are passed over.
    """
    path = Path(path)
    read = {".xlsx": _read_workbook, ".xls": _read_workbook, ".parquet": _read_parquet}
    with path.open("rb") as file:
        try:
            return read.get(path.suffix.lower(), _read_delimited)(path, file.read())
        except DAMAGE as error:
            raise InputError(
                f"{path} is damaged, or is not what its name says ({error}). Export it again."
            ) from error


def _read_workbook(path: Path, data: bytes) -> Table:
    book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names]
    sheets = [sheet for sheet in sheets if sheet.height]
    values = sheets[0].to_python(skip_empty_area=False) if sheets else []
    # A workbook stores whole numbers as floats.
    rows = [
        [str(cell).removesuffix(".0" if isinstance(cell, float) else "") for cell in row]
        for row in values
    ]
    top = _find_header(path, rows[:N_OPENING_ROWS])
    cells = [pa.array(column[1:], pa.string()) for column in zip(*rows[top:], strict=True)]
    notes = [f"Only the first sheet, {sheets[0].name!r}, was read."] if len(sheets) > 1 else []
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


def _read_delimited(path: Path, data: bytes) -> Table:
    if path.suffix.lower() == ".gz":
        data = gzip.decompress(data)
    decoded = charset_normalizer.from_bytes(
        data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0
    ).best()
    if decoded is None:
        raise InputError(f"{path} is not text. Save the table as CSV (UTF-8), XLSX or Parquet.")
    data = decoded.output()
    separator = max(SEPARATORS, key=lambda option: _n_alike(_opening_rows(data, option)))
    opening = _opening_rows(data, separator)
    top = _find_header(path, opening)
    cells, lines = _split(path, data, separator, opening[top], top)
    return _tidy(path, opening[top], cells, lines)


def _opening_rows(data: bytes, separator: str) -> list[list[str]]:
    text = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")
    try:
        return list(islice(csv.reader(text, delimiter=separator), N_OPENING_ROWS))
    except csv.Error:  # With the wrong separator, a long line is one enormous cell.
        return []


def _n_alike(rows: list[list[str]]) -> int:
    """Count the rows that split into the commonest number of cells, other than one."""
    return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)


def _find_header(path: Path, rows: list[list[str]]) -> int:
    """Return the position of the first row that is about as full as the table's rows are."""
    counts = [sum(bool(cell.strip()) for cell in row) for row in rows]
    usual = statistics.median_high([count for count in counts if count > 1] or [1])
    for position, (row, count) in enumerate(zip(rows, counts, strict=True)):
        over_index = count > 1 and not row[0].strip()
        if count + over_index > usual * 2 / 3:
            return position
    raise InputError(f"{path} holds no table. It needs a header of column names, then rows.")


def _split(
    path: Path, data: bytes, separator: str, header: list[str], top: int
) -> tuple[list[pa.Array], np.ndarray]:
    """Return the columns below the header, and each row's line."""
    uneven: list[pyarrow.csv.InvalidRow] = []

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        uneven.append(row)
        return "skip"

    keys = [str(position) for position in range(len(header))]
    parsed = pyarrow.csv.read_csv(
        pa.BufferReader(data),
        pyarrow.csv.ReadOptions(column_names=keys, use_threads=False, block_size=1 << 28),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string())),
    )
    cells = [column.combine_chunks() for column in parsed.columns]

    # A record takes one line, and one more for each line break inside its quoted cells.
    heights = np.ones(len(parsed) + len(uneven), dtype=np.int64)
    records = np.delete(np.arange(len(heights)), [row.number - 1 for row in uneven])
    if b'"' in data:
        heights[records] += sum(pc.count_substring(column, "\n").to_numpy() for column in cells)
    for row in uneven:
        heights[row.number - 1] += row.text.count("\n")
    lines = np.cumsum(heights) - heights + 1

    for row in uneven:
        if row.number - 1 > top and row.text.replace(separator, "").strip():
            raise InputError(
                f"{path}, line {lines[row.number - 1]}: {row.text[:40]!r} has "
                f"{row.actual_columns} cells where the header has {row.expected_columns}. Give "
                f"every row one cell a column, with quotes around a cell that holds {separator!r}."
            )
    first = int(np.searchsorted(records, top)) + 1
    return [column[first:] for column in cells], lines[records[first:]]


def _tidy(
    path: Path,
    header: Sequence[str],
    cells: Sequence[pa.Array],
    lines: np.ndarray,
    notes: Sequence[str] = (),
) -> Table:
    """Trim the cells, and drop empty rows and empty unnamed columns."""
    cells = [pc.utf8_trim_whitespace(column) for column in cells]
    filled = np.array([pc.binary_length(column).to_numpy() > 0 for column in cells])
    if not filled.any():
        raise InputError(f"{path} has no rows below its header. Add one row a sample.")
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
