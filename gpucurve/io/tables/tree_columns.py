"""Read a table for a readable tree, where text stays text and the label may be a measurement."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gpucurve.data.notes import Note
from gpucurve.errors import InputError
from gpucurve.io.tables.categories import MOST_CLASSES, categorise, read_classes
from gpucurve.io.tables.frame import Frame
from gpucurve.io.tables.identifiers import Identifies, find_identifiers
from gpucurve.io.tables.missing_codes import blank_missing_codes
from gpucurve.io.tables.numbers import read_numbers
from gpucurve.io.tables.options import TreeColumns
from gpucurve.io.tables.selection import (
    candidate_columns,
    left_out_notes,
    matching_columns,
    reason_by_values,
)
from gpucurve.io.tables.sites import find_sites

# Under a name that may or may not mean an ID, up to this many values are a stage or a grade.
MOST_GRADES = 5
LARGEST_TARGET = 1e100  # A regression tree works with the squares of its label.


class Attribute(NamedTuple):
    """A column. Its values are numbers, or indexes into `categories`. NaN is a missing value."""

    values: np.ndarray
    categories: tuple[str, ...] | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class TreeTable:
    """The columns that a tree may split on, and the `target` that it predicts, named `label`."""

    attributes: Mapping[str, Attribute]
    label: str
    target: Attribute
    notes: tuple[Note, ...] = ()


def read_tree_table(frame: Frame, options: TreeColumns, regression: bool | None) -> TreeTable:
    """Leave out IDs, dates and diagnostics as a study does, unless the options name them.

    If `regression` is None, the label is taken for a measurement only if it cannot be classes.
    """
    label = frame.require(options.label, "Name the column to predict with `label`. ")
    kinds = find_identifiers(frame, (name for name in frame.columns if name != label))
    identifiers = {name: kind for name, kind in kinds.items() if _is_identifier(frame, name, kind)}
    names, named, left_out = candidate_columns(frame, options, {label}, identifiers)
    as_text = set().union(*matching_columns(frame, "text", options.text))
    as_text |= {name for name in names if _is_true_or_false(frame, name)}
    numbers = read_numbers(frame, [name for name in names if name not in as_text])

    attributes, notes = {}, []
    for name in names:
        if name in numbers:
            if name not in named and (reason := reason_by_values(numbers[name])):
                left_out[reason].append(name)
            else:
                values, on_codes = blank_missing_codes(numbers[name][:, None] * 1.0, [name], named)
                attributes[name] = Attribute(values[:, 0].astype(float))
                notes += on_codes
            continue
        found = categorise(frame.columns[name])
        if len(found.names) <= MOST_CLASSES and (found.repeats or name in named):
            attributes[name] = Attribute(
                np.where(found.codes < 0, np.nan, found.codes), found.names
            )
        else:
            left_out["text with too many values"].append(name)
    notes += left_out_notes(left_out)
    if not attributes:
        raise InputError(
            " ".join([f"{frame.source} has no column to split on.", *notes])
            + " Add one, or name one in `columns`."
        )
    target = _target(frame, label, regression)
    return TreeTable(attributes=attributes, label=label, target=target, notes=tuple(notes))


def _is_identifier(frame: Frame, name: str, kind: Identifies) -> bool:
    """A column with a name such as "Pat" or "Study" is not an ID if it has only a few values."""
    if kind is Identifies.SITE:
        return find_sites(frame, None, {name: kind}, None) is not None
    is_doubtful = kind is Identifies.SOMETHING and name not in frame.index
    return not is_doubtful or len(categorise(frame.columns[name]).names) > MOST_GRADES


def _is_true_or_false(frame: Frame, name: str) -> bool:
    column = frame.columns[name]
    if str(column[0]).casefold() not in ("true", "false", ""):
        return False
    return {text.casefold() for text in categorise(column).names} <= {"true", "false"}


def _target(frame: Frame, label: str, regression: bool | None) -> Attribute:
    if not regression:
        try:
            classes = read_classes(frame, label, frame.columns[label])
            return Attribute(classes.codes, classes.names)
        except InputError:
            is_complete = (categorise(frame.columns[label]).codes >= 0).all()
            if regression is False or not is_complete or not read_numbers(frame, [label]):
                raise
    values = read_numbers(frame, [label]).get(label, np.full(frame.n_rows, np.nan)).astype(float)
    if len(bad := np.flatnonzero(~np.isfinite(values))):
        raise InputError(
            f"{frame.place(bad[0], label)}: a regression tree needs a number, not "
            f"{frame.texts(label)[bad[0]]!r}. Correct it, or choose another `criterion`."
        )
    if (largest := abs(values).max()) and not 1 / LARGEST_TARGET < largest < LARGEST_TARGET:
        raise InputError(
            f"{frame.source}, column {label!r}: values such as {largest:.3g} cannot be squared. "
            "Give them in another unit."
        )
    return Attribute(values)
