"""Read a table as people save it."""

import codecs
import gzip
import io
import os
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from gpucurve.data.notes import Note, NoteKind
from gpucurve.errors import InputError, counted, keyword
from gpucurve.io.tables.column_names import column_names
from gpucurve.io.tables.delimited import open_delimited, texts_of
from gpucurve.io.tables.frame import Column, Frame, Texts
from gpucurve.io.tables.identifiers import places_of_ids
from gpucurve.io.tables.layout import (
    N_OPENING_ROWS,
    count_summary_rows,
    count_unit_rows,
    find_header,
)

DAMAGE = (pa.ArrowException, gzip.BadGzipFile, zlib.error, EOFError)
TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".txt")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Table(Frame):
    """The columns of a file. One without a name is called ``Unnamed: 0``, by its position.

    Attributes
    ----------
    notes : tuple of Note
        On the parts of the file that were not read.
    joined_label : str or None
        The column of labels that was joined from a second table.
    """

    path: Path
    lines: np.ndarray
    notes: tuple[Note, ...] = ()
    joined_label: str | None = None

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.columns)

    def column(self, name: str) -> list[str]:
        """Return the cells of a column that must exist, as text without surrounding spaces."""
        return self.texts(self.require(name)).tolist()


class TableInMemory(Table):
    """A table that was never a file. Its `lines` count its rows from 0."""

    def row(self, row: int) -> str:
        return f"row {self.lines[row]}"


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


def read_table(path: str | os.PathLike[str], encoding: str | None = None) -> Table:
    """Read an Excel or Parquet file, or else delimited text, which may be gzipped.

    Titles, comments, rows of units or totals, empty rows and empty unnamed columns are skipped.
    """
    path = Path(path)
    try:
        reader = BINARY_READERS.get(path.suffix.lower())
        table = reader(path) if reader else _read_delimited(path, encoding)
    except DAMAGE as error:
        raise _damaged(path, error) from error
    if n_summaries := count_summary_rows(table):
        rows, lines = np.arange(len(table) - n_summaries), table.lines[-n_summaries:]
        text = f"Rows of totals were not read: {n_summaries}, from line {lines[0]} on."
        return replace(table.take(rows), notes=(*table.notes, Note.public(text, NoteKind.READING)))
    return table


def _damaged(path: Path, error: Exception) -> InputError:
    return InputError(
        f"{path} is damaged, or is not what its name says ({error}). Export it again."
    )


def _read_workbook(path: Path) -> Table:
    import python_calamine

    try:
        book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(path.read_bytes()))
        sheets = [book.get_sheet_by_name(it, load_merged_cells=False) for it in book.sheet_names]
        sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
        values = sheet.to_python(skip_empty_area=False)
    except python_calamine.CalamineError as error:
        raise _damaged(path, error) from error
    # A workbook stores whole numbers as floats.
    rows = [
        [str(cell).removesuffix(".0" if isinstance(cell, float) else "").strip() for cell in row]
        for row in values
    ]
    top = find_header(path, rows[:N_OPENING_ROWS])
    n_units = count_unit_rows(rows[top + 1 : top + N_OPENING_ROWS])
    stored, written = (zip(*it[top + n_units :], strict=True) for it in (values, rows))
    columns: list[Column] = [
        np.array([np.nan if cell == "" else cell for cell in cells[1:]], float)
        if all(type(cell) in (float, int) or cell == "" for cell in cells[1:])
        else Texts.of(texts[1:])
        for cells, texts in zip(stored, written, strict=True)
    ]
    notes = _unit_notes(n_units)
    if sum(other.height > 0 for other in sheets) > 1:
        text = "Only the largest sheet{} was read."
        notes.append(Note(text.format(f", {sheet.name!r},"), NoteKind.READING, text.format("")))
    lines = np.arange(top + n_units + 1, len(rows)) + 1
    return _tidy(path, rows[top], columns, lines, notes=notes)


def _read_parquet(path: Path) -> Table:
    import pyarrow.parquet

    stored = pyarrow.parquet.ParquetFile(pa.BufferReader(path.read_bytes())).read()
    columns: list[Column] = []
    for column in stored.columns:
        if pa.types.is_nested(column.type):
            columns.append(Texts([str(column.type)], np.zeros(len(column), int)))
        elif pa.types.is_floating(column.type):
            columns.append(_numbers(column.cast(pa.float64()).combine_chunks()))
        else:
            columns.append(texts_of(column.cast(pa.string()).fill_null("").combine_chunks()))
    return _tidy(path, stored.column_names, columns, np.arange(len(stored)) + 1)


BINARY_READERS = {".xlsx": _read_workbook, ".xls": _read_workbook, ".parquet": _read_parquet}


def _read_delimited(path: Path, encoding: str | None) -> Table:
    """Read UTF-8. `encoding` is for a file that is not, since a study's tables may differ in it."""
    is_streamed = path.suffix.lower() != ".gz" and path.is_file()
    content = None if is_streamed else path.read_bytes()
    content = gzip.decompress(content) if content and path.suffix.lower() == ".gz" else content
    with suppress(UnicodeError):
        return _parse(path, content)
    content = content or path.read_bytes()
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "UTF-16"
    try:
        return _parse(path, content.decode(encoding or "UTF-8").encode())
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(
            f"{path}, line {line}: this is not text in {encoding or 'UTF-8'}. Save the table as "
            f"CSV (UTF-8), or name its encoding: {keyword('encoding', 'cp1252')} for Western "
            "European Windows, 'cp1251' for Cyrillic, 'gbk' for Chinese or 'cp932' for Japanese."
        ) from error


def _parse(path: Path, content: bytes | None) -> Table:
    file = open_delimited(path, content)
    ids, matrix = places_of_ids(file.header), None
    if clean := file.parse_clean(ids):
        columns, matrix = clean
        lines = np.arange(len(matrix)) + file.first_line
    else:
        cells, lines = file.split
        columns = [
            texts_of(it) if at in ids else _numbers_or_texts(it) for at, it in enumerate(cells)
        ]

    def reread(place: int) -> Texts:
        return texts_of(file.split[0][place])

    return _tidy(path, file.header, columns, lines, _unit_notes(file.n_unit_rows), reread, matrix)


def _numbers_or_texts(cells: pa.Array) -> Column:
    if len(cells) and "," not in str(cells[0]):  # Arrow is slow to find that a cast fails.
        try:
            return _numbers(cells.cast(pa.float64()))
        except pa.ArrowInvalid:
            pass
    return texts_of(cells)


def _numbers(column: pa.Array) -> np.ndarray:
    """Arrow's own `to_numpy` imports pandas, which takes longer than reading most tables."""
    return np.asarray(pa.record_batch([column], [""]).to_tensor(null_to_nan=True))[:, 0]


def _unit_notes(n_rows: int) -> list[Note]:
    text = f"Units or descriptions were skipped, in {counted(n_rows, 'row')} below the header."
    return [Note.public(text, NoteKind.READING)] if n_rows else []


def _tidy(
    path: Path,
    header: Sequence[str],
    columns: Sequence[Column],
    lines: np.ndarray,
    notes: Sequence[Note] = (),
    reread: Callable[[int], Texts] | None = None,
    matrix: np.ndarray | None = None,
) -> Table:
    """Name the columns, and drop empty rows and empty unnamed columns."""
    is_filled = np.zeros(len(lines), bool)
    for column in columns:
        is_filled |= _filled(column)
        if is_filled.all():
            break
    if not is_filled.any():
        raise InputError(f"{path} has no rows below its header. Add one row for each sample.")
    names = column_names(header, str(path))
    kept = {
        name: column
        for name, given, column in zip(names, header, columns, strict=True)
        if given.strip() or _filled(column).any()
    }
    table = Table(
        source=str(path),
        path=path,
        columns=kept,
        n_rows=len(lines),
        lines=lines,
        notes=tuple(notes),
        reread=(lambda name: reread(names.index(name))) if reread else None,
        matrix=matrix if len(kept) == len(names) else None,
    )
    return table if is_filled.all() else table.take(np.flatnonzero(is_filled))


def _filled(column: Column) -> np.ndarray:
    if isinstance(column, np.ndarray):
        return ~np.isnan(column)
    return column.codes != (column.values.index("") if "" in column.values else -1)
