"""Split delimited text into a header and columns, keeping count of the lines."""

import csv
import gzip
import io
import math
import statistics
from collections import Counter
from itertools import islice
from pathlib import Path

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from gpucurve.errors import InputError

# The first encoding that fits is taken. The library's own ranking is meant for prose, not numbers.
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
# In a tie the first is taken. The comma is last, because it also occurs in decimals and in text.
SEPARATORS = "\t;|,"
N_OPENING_ROWS = 30


def split_delimited(path: Path, data: bytes) -> tuple[list[str], list[pa.Array], np.ndarray]:
    """Return the header of a CSV or TSV file, the columns below it, and each row's line."""
    if path.suffix.lower() == ".gz":
        data = gzip.decompress(data)
    readings = charset_normalizer.from_bytes(data, cp_isolation=ENCODINGS, threshold=math.inf)
    decoded = min(readings, key=lambda reading: ENCODINGS.index(reading.encoding), default=None)
    if decoded is None:
        raise InputError(f"{path} is not text. Save the table as CSV (UTF-8), XLSX or Parquet.")
    data = data if decoded.encoding == "utf_8" else decoded.output()
    separator = max(SEPARATORS, key=lambda option: _n_consistent_rows(_opening_rows(data, option)))
    opening = _opening_rows(data, separator)
    top = find_header(path, opening)
    return opening[top], *_split(path, data, separator, opening[top], top)


def _opening_rows(data: bytes, separator: str) -> list[list[str]]:
    text = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig", newline="")
    try:
        return list(islice(csv.reader(text, delimiter=separator), N_OPENING_ROWS))
    except csv.Error:  # With the wrong separator, a long line is one enormous cell.
        return []


def _n_consistent_rows(rows: list[list[str]]) -> int:
    """Count the rows that split into the commonest number of cells, other than one."""
    return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)


def find_header(path: Path, rows: list[list[str]]) -> int:
    """Return the position of the first row that is about as full as the table's rows are."""
    rows = rows[:N_OPENING_ROWS]
    counts = [sum(bool(cell.strip()) for cell in row) for row in rows]
    usual = statistics.median_high([count for count in counts if count > 1] or [1])
    for position, (row, count) in enumerate(zip(rows, counts, strict=True)):
        over_index = (count > 1 or (count, len(row)) == (1, 2)) and not row[0].strip()
        if count + over_index > usual * 2 / 3:
            return position
    raise InputError(f"{path} holds no table. It needs a header of column names, then rows.")


def _split(
    path: Path, data: bytes, separator: str, header: list[str], top: int
) -> tuple[list[pa.Array], np.ndarray]:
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
                f"{path}, line {lines[row.number - 1]}: the header has {len(header)} cells, but "
                f"{row.text[:40]!r} has {row.actual_columns}. Give every row one cell for each "
                f"column, and put quotes around a cell that holds {separator!r}."
            )
    for position in np.flatnonzero(heights[records] > 1):
        texts = (column[position].as_py() for column in cells)
        if any(text.partition("\n")[2].count(separator) >= len(header) - 1 for text in texts):
            raise InputError(
                f"{path}, line {lines[records[position]]}: a cell opens with a quotation mark and "
                "takes in the rows below it. Close the quotation, or delete the mark."
            )
    first = int(np.searchsorted(records, top)) + 1
    return [column[first:] for column in cells], lines[records[first:]]
