"""Split delimited text into a header and columns, keeping count of the lines.

A clean table is parsed as numbers at once. Any other is split into text first, which is slower,
but tells which line is at fault.
"""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from gpucurve.errors import InputError
from gpucurve.io.tables.frame import Column, Texts
from gpucurve.io.tables.layout import N_OPENING_ROWS, count_unit_rows, find_header
from gpucurve.io.tables.numbers import looks_like_a_number

# In a tie the first is taken. The comma is last, because it also occurs in decimals and in text.
SEPARATORS = "\t;|,"
# Of a wide table fewer rows are looked at, but enough to pass the comments above a header.
OPENING_BYTES, FEWEST_OPENING_ROWS = 2**12, 3
USUAL_MISSING = ["", "NA", "N/A", "#N/A", "NaN", "nan", "NULL", "null", "None", "?", "-"]
# Each of these can only be a number with a decimal comma, and not one with thousands.
DECIMAL_COMMA = re.compile(r"-?(0,\d+|\d+,(\d\d?|\d{4,}))([eE][-+]?\d+)?")
THOUSANDS = re.compile(r" *-?\d+\.\d{3} *")
PLAIN = {mark: re.compile(rf" *(-?\d+[{mark}]?\d*([eE][-+]?\d+)?|NA)? *") for mark in ".,"}
ENCODED_TEXT = pa.dictionary(pa.int32(), pa.string())


@dataclass(frozen=True, kw_only=True, eq=False)
class Delimited:
    """A CSV or TSV file whose header has been found.

    Attributes
    ----------
    content : bytes or None
        The text in UTF-8, unless it can be read from the file as it is.
    start : int
        The byte at which the body starts, below the header and any rows of units.
    first_line : int
        The line on which the body starts, counting from 1.
    opening : list of list of str
        The first few rows of the body.
    """

    path: Path
    separator: str
    header: list[str]
    content: bytes | None
    start: int
    first_line: int
    opening: list[list[str]]
    n_unit_rows: int

    def parse_clean(self, texts: Collection[int]) -> tuple[list[Column], np.ndarray] | None:
        """Return the columns, and those of numbers as one matrix. Return None if it is not clean.

        The columns at the places `texts` stay text, as do those that do not open with a number.
        """
        if not self.opening or len(first := self.opening[0]) != len(self.header):
            return None
        with_commas = (row for row in self.opening if "," in "".join(row))
        mark = "," if any(any(map(DECIMAL_COMMA.fullmatch, row)) for row in with_commas) else "."
        types, number, is_plain = {}, pa.float64(), PLAIN[mark].fullmatch
        for place, cell in enumerate(first):
            is_number = place not in texts and is_plain(cell) is not None
            if is_number and not cell:  # A blank may stand above words.
                is_number = all(is_plain(row[place]) for row in self.opening if row[place:])
            types[str(place)] = number if is_number else ENCODED_TEXT
        try:
            parsed = pyarrow.csv.read_csv(
                self._body(),
                # Each block costs time for each column, so a wide table has large blocks.
                pyarrow.csv.ReadOptions(
                    column_names=[*types],
                    block_size=min(max(len(types), 64) << 14, 1 << 28),
                    use_threads=pa.cpu_count() > 1,
                ),
                pyarrow.csv.ParseOptions(delimiter=self.separator, ignore_empty_lines=False),
                pyarrow.csv.ConvertOptions(
                    column_types=types,
                    null_values=USUAL_MISSING,
                    decimal_point=mark,
                    check_utf8=False,
                ),
            )
        except pa.ArrowInvalid:
            return None
        numeric = [place for place, kind in enumerate(types.values()) if kind is number]
        matrix = _matrix(parsed.select(numeric), len(parsed))
        columns: dict[int, Column] = dict(zip(numeric, matrix.T, strict=True))
        for place in range(len(types)):
            if place not in columns:
                encoded = parsed.column(place).combine_chunks()
                text = "".join(values := encoded.dictionary.to_pylist())
                if "\n" in text or (mark == "," and any(map(THOUSANDS.fullmatch, values))):
                    return None
                columns[place] = _stripped(values, encoded.indices)
        return [columns[place] for place in range(len(types))], matrix

    @cached_property
    def split(self) -> tuple[list[pa.Array], np.ndarray]:
        """Each column as text, and each row's line. A row of the wrong length is refused."""
        import pyarrow.compute as pc

        body = self._body().read()
        is_quoted = '"' in body.decode()
        uneven: list[pyarrow.csv.InvalidRow] = []

        def set_aside(row: pyarrow.csv.InvalidRow) -> str:
            uneven.append(row)
            return "skip"

        keys = [str(place) for place in range(len(self.header))]
        parsed = pyarrow.csv.read_csv(
            pa.BufferReader(body),
            pyarrow.csv.ReadOptions(column_names=keys, use_threads=False, block_size=1 << 28),
            pyarrow.csv.ParseOptions(
                delimiter=self.separator,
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
        if len(records) and is_quoted:
            for column in cells:
                heights[records] += np.from_dlpack(pc.count_substring(column, "\n")).astype(int)
        for row in uneven:
            heights[row.number - 1] += row.text.count("\n")
        lines = np.cumsum(heights) - heights + self.first_line

        for row in uneven:
            if row.text.replace(self.separator, "").strip():
                raise InputError(
                    f"{self.path}, line {lines[row.number - 1]}: the header has {len(keys)} cells, "
                    f"but {row.text[:40]!r} has {row.actual_columns}. Give every row one cell for "
                    f"each column, and put quotes around a cell that holds {self.separator!r}."
                )
        for place in np.flatnonzero(heights[records] > 1):
            below = (column[place].as_py().partition("\n")[2] for column in cells)
            if any(text.count(self.separator) >= len(keys) - 1 for text in below):
                raise InputError(
                    f"{self.path}, line {lines[records[place]]}: a cell opens with a quotation "
                    "mark and takes in the rows below it. Close the quotation, or delete the mark."
                )
        return cells, lines[records]

    def _body(self) -> pa.NativeFile:
        content = self.content or pa.memory_map(str(self.path)).read_buffer()
        return pa.BufferReader(pa.py_buffer(content)[self.start :])


def open_delimited(path: Path, content: bytes | None) -> Delimited:
    """Find the separator and the header of a file in UTF-8, or of `content` in its place."""
    with path.open("rb") if content is None else io.BytesIO(content) as file:
        n_mark_bytes = len(codecs.BOM_UTF8) if file.read(3) == codecs.BOM_UTF8 else 0
        file.seek(n_mark_bytes)
        lines = _opening_lines(io.TextIOWrapper(file, encoding="utf-8", newline=""))
    if lines and "\0" in lines[0][:4]:
        raise UnicodeError("it has null characters")
    readings = {it: _rows(lines, it) for it in SEPARATORS if any(it in line for line in lines)}
    if not readings and lines and '" "' in lines[0]:  # R's write.table, with its defaults
        readings[" "] = _rows(lines, " ")
    readings = readings or {",": _rows(lines, ",")}
    separator = max(readings, key=lambda it: _n_consistent_rows(readings[it][0]))
    rows, ends = readings[separator]
    top = find_header(path, rows)
    header, below = rows[top], rows[top + 1 :]
    n_units = count_unit_rows(below)
    if len(header[0]) > 1:
        header[0] = header[0].removeprefix("#")
    header = _with_unnamed_column(header, below, separator)
    n_lines = ends[top + n_units]
    if n_lines == len(lines):
        raise InputError(f"{path} has no rows below its header. Add one row for each sample.")
    return Delimited(
        path=path,
        separator=separator,
        header=header,
        content=content,
        start=n_mark_bytes + len("".join(lines[:n_lines]).encode()),
        first_line=n_lines + 1,
        opening=below[n_units:],
        n_unit_rows=n_units,
    )


def texts_of(column: pa.Array) -> Texts:
    encoded = column.dictionary_encode()
    return _stripped(encoded.dictionary.to_pylist(), encoded.indices)


def _stripped(values: list[str], indices: pa.Array) -> Texts:
    codes = np.from_dlpack(indices).astype(np.intp)  # NumPy would convert them at each use.
    if (stripped := [*map(str.strip, values)]) == values:
        return Texts(values, codes)
    distinct = Texts.of(stripped)
    return Texts(distinct.values, distinct.codes[codes])


def _matrix(numbers: pa.Table, n_rows: int) -> np.ndarray:
    if not (numbers.num_columns and n_rows):
        return np.empty((n_rows, numbers.num_columns))
    return np.asarray(numbers.to_tensor(null_to_nan=True, row_major=False))


def _opening_lines(text: Iterable[str]) -> list[str]:
    """Return the lines down to the first few that hold numbers, and more if they are short."""
    lines, n_bytes, n_with_data = [], 0, 0
    for line in text:
        lines.append(line)
        n_bytes += len(line)
        if line.startswith("#"):
            continue
        n_with_data += 1
        is_enough = n_with_data >= FEWEST_OPENING_ROWS and n_bytes > OPENING_BYTES
        if n_with_data == N_OPENING_ROWS or (is_enough and _has_numbers(lines[-2:])):
            break
    return lines


def _has_numbers(lines: list[str]) -> bool:
    return all(re.search(rf"[{SEPARATORS}]\"?-?\d[\d.]*\"?[{SEPARATORS}]", it) for it in lines)


def _rows(lines: list[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """Return the rows that the lines hold, and the number of lines up to the end of each."""
    reader, rows, ends = csv.reader(lines, delimiter=separator), [], []
    try:
        for row in reader:
            rows.append(row)
            ends.append(reader.line_num)
    except csv.Error:  # With the wrong separator, a long line is one enormous cell.
        return [], []
    return rows, ends


def _n_consistent_rows(rows: list[list[str]]) -> int:
    """Count the rows that split into the commonest number of cells, other than one."""
    return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)


def _with_unnamed_column(header: list[str], below: list[list[str]], separator: str) -> list[str]:
    """Add a blank name, if each row ends with a separator or starts with its name as in R."""
    rows = [row for row in below if row]
    if not rows or any(len(row) != len(header) + 1 for row in rows):
        return header
    if not any(row[-1].strip() for row in rows):
        return [*header, ""]
    # An unquoted decimal comma also adds a cell, unless the numbers are seen to have points.
    has_points = any("." in cell and looks_like_a_number(cell) for row in rows for cell in row)
    are_names = len({row[0] for row in rows}) == len(rows)
    return ["", *header] if are_names and (separator != "," or has_points) else header
