"""Read from a new table the features that a model names."""

from collections.abc import Collection, Sequence

import numpy as np

from gpucurve.errors import InputError, listing
from gpucurve.io.tables.categories import categorise, normalise_value
from gpucurve.io.tables.frame import Frame
from gpucurve.io.tables.missing_codes import blank_missing_codes
from gpucurve.io.tables.numbers import read_numbers


def named_features(frame: Frame, names: Sequence[str], kept: Collection[str] = ()) -> np.ndarray:
    """Return the features side by side. One named like ``sex=F`` is 1 where the column has that.

    In the `kept` columns, a code such as 999 stays a number.
    """
    columns = {name: name if name in frame.columns else frame.find(name) for name in names}
    numbers = read_numbers(frame, [column for column in columns.values() if column])
    values, absent = [], []
    for name, column in columns.items():
        if column:
            values.append(numbers[column] if column in numbers else _empty(frame, column))
        elif "=" in name and (column := frame.find(name.partition("=")[0])):
            values.append(_indicator(frame, column, name.partition("=")[2]))
        else:
            absent.append(name.partition("=")[0])
    if absent:
        raise InputError(
            f"{frame.source} lacks columns that the model uses: {listing(dict.fromkeys(absent))}."
        )
    return blank_missing_codes(np.array(values, float).T, names, kept)[0]


def _empty(frame: Frame, column: str) -> np.ndarray:
    if texts := categorise(frame.columns[column]).names:
        raise InputError(
            f"{frame.source}, column {column!r}: the model needs numbers here, not "
            f"{listing(texts, 3)}."
        )
    return np.full(len(frame), np.nan)


def _indicator(frame: Frame, column: str, level: str) -> np.ndarray:
    found = categorise(frame.columns[column])
    is_level = [normalise_value(name) == normalise_value(level) for name in found.names]
    return np.array([*is_level, np.nan])[found.codes]  # A blank has the code -1.
