"""A table as a readable tree takes it: text stays text, and the label may be a measurement."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gpucurve.errors import InputError, listing
from gpucurve.io.tables.categories import MOST_CLASSES, categorise, read_classes
from gpucurve.io.tables.frame import Frame
from gpucurve.io.tables.identifiers import Identifies, counts_rows, find_identifiers
from gpucurve.io.tables.patients import MOST_GRADES
from gpucurve.io.tables.selection import Patterns, candidates, matching, numeric_columns


class Attribute(NamedTuple):
    """A column: numbers, or places in `texts`. NaN is missing."""

    values: np.ndarray
    texts: tuple[str, ...] | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class Examples:
    """The columns that a tree may split on, and the `target` that it predicts, named `label`."""

    attributes: Mapping[str, Attribute]
    label: str
    target: Attribute
    notes: tuple[str, ...] = ()


def read_examples(
    frame: Frame,
    label: str,
    *,
    regression: bool | None,
    columns: Patterns,
    exclude: Patterns,
    text: Patterns,
) -> Examples:
    """Leave out IDs, dates and diagnostics as a study does, unless `columns` names them.

    `text` marks columns of numbers as categories. With a `regression` of None, the label is a
    measurement only if it cannot be classes.
    """
    label = frame.require(
        label, f"Name the column to predict with {frame.option('label', 'NAME')}. "
    )
    kinds = find_identifiers(frame, (name for name in frame.columns if name != label))
    identifiers = [name for name, kind in kinds.items() if _is_identifier(frame, name, kind)]
    names, named, left_out = candidates(frame, {label}, identifiers, columns, exclude)
    as_text = set().union(*matching(frame, "text", text))
    as_text |= {name for name in names if _is_true_or_false(frame, name)}
    numbers = numeric_columns(frame, [name for name in names if name not in as_text])

    attributes = {}
    for name in names:
        if name in numbers:
            if name in named or not counts_rows(numbers[name]):
                attributes[name] = Attribute(numbers[name].astype(float))
            else:
                left_out["IDs or indexes"].append(name)
            continue
        found = categorise(frame.columns[name])
        if len(found.names) <= MOST_CLASSES and (found.repeats or name in named):
            attributes[name] = Attribute(
                np.where(found.codes < 0, np.nan, found.codes), found.names
            )
        else:
            left_out["text with too many values"].append(name)
    notes = [f"Left out as {reason}: {listing(names)}." for reason, names in left_out.items()]
    if not attributes:
        raise InputError(
            " ".join([f"{frame.source} has no column to split on.", *notes])
            + f" Add one, or name one with {frame.option('columns', 'NAME')}."
        )
    target = _target(frame, label, regression)
    return Examples(attributes=attributes, label=label, target=target, notes=tuple(notes))


def _is_identifier(frame: Frame, name: str, kind: Identifies) -> bool:
    """A name such as "Pat" or "Study" is no ID if it has only a few values."""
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
            if regression is False or not is_complete or not numeric_columns(frame, [label]):
                raise
    values = numeric_columns(frame, [label]).get(label, np.full(frame.n_rows, np.nan)).astype(float)
    if len(bad := np.flatnonzero(~np.isfinite(values))):
        raise InputError(
            f"{frame.place(bad[0], label)}: a regression tree needs a number, not "
            f"{str(frame.columns[label][bad[0]])!r}. Correct it, or choose another criterion."
        )
    return Attribute(values)
