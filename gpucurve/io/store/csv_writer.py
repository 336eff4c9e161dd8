"""Write CSV files that are safe to open in a spreadsheet."""

import csv
import math
import os
import re
from collections.abc import Iterable
from numbers import Real
from pathlib import Path

from gpucurve.io.store.atomic import replacing

FORMULA = re.compile(r"\s*[-+=@]|[\t\r]")
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def write_csv(
    path: str | os.PathLike[str], header: Iterable[str], rows: Iterable[Iterable[object]]
) -> None:
    """Write a UTF-8 file that is either whole or absent.

    Numbers keep every digit, and None and NaN are empty cells. Text that a spreadsheet would run
    as a formula gets an apostrophe in front.
    """
    with replacing(Path(path)) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(_cell, header))
        writer.writerows(map(_cell, row) for row in rows)


def _cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, Real):
        return "" if math.isnan(value) else str(value)
    text = str(value)
    return f"'{text}" if FORMULA.match(text) and not NUMBER.fullmatch(text) else text
