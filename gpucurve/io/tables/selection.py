"""Choose the feature columns, and gather them in one matrix."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import TypeAlias

import numpy as np

from gpucurve.data.notes import Note, NoteKind
from gpucurve.errors import InputError, keyword, listing, suggest
from gpucurve.io.tables.categories import MOST_CLASSES, categorise
from gpucurve.io.tables.column_names import find_column, normalise_name
from gpucurve.io.tables.frame import Frame
from gpucurve.io.tables.identifiers import counts_rows, is_diagnostic, words
from gpucurve.io.tables.options import FeatureColumns

Patterns: TypeAlias = str | Iterable[str] | None

ID_COLUMNS = "IDs or indexes"


@dataclass(frozen=True, eq=False)
class Features:
    """The feature matrix, with NaN for missing values, and notes on the columns left out."""

    values: np.ndarray
    names: tuple[str, ...]
    notes: list[Note]


def select_features(
    frame: Frame, options: FeatureColumns, *, taken: Collection[str], identifiers: Collection[str]
) -> Features:
    """Return the numeric columns that the options select, apart from IDs and diagnostics.

    The label and the patient, which are `taken`, are never features. Any other column that is
    named in full is a feature. If it is text, each of its values becomes a column of 0 and 1.
    """
    names, named, left_out = candidate_columns(frame, options, taken, identifiers)
    numbers = numeric_columns(frame, names)
    features: dict[str, np.ndarray] = {}
    for name in names:
        if name in named:
            features |= {name: numbers[name]} if name in numbers else _indicators(frame, name)
        elif name not in numbers:
            left_out["text"].append(name)
        elif frame.named and counts_rows(numbers[name]):
            left_out[ID_COLUMNS].append(name)
        else:
            features[name] = numbers[name]

    notes = left_out_notes(left_out)
    if not features:
        raise InputError(
            " ".join([f"{frame.source} has no column of numbers to learn from.", *notes])
            + " Give one column for each feature, or a manifest with an 'image' column."
        )
    values = np.array(list(features.values()), dtype=np.float64).T.copy()
    values[~np.isfinite(values)] = np.nan
    return Features(values, tuple(features), notes)


def left_out_notes(names_by_reason: Mapping[str, list[str]]) -> list[Note]:
    return [
        Note(f"Columns left out as {reason}: {listing(names)}.", NoteKind.LEFT_OUT)
        for reason, names in names_by_reason.items()
    ]


def candidate_columns(
    frame: Frame, options: FeatureColumns, taken: Collection[str], identifiers: Collection[str]
) -> tuple[list[str], set[str], dict[str, list[str]]]:
    """Sort the columns by their names.

    Returns
    -------
    names : list of str
        The columns that may be features.
    named : set of str
        The columns that the user named in full.
    left_out : dict
        The columns whose names rule them out, by the reason.
    """
    named, matched = matching_columns(frame, "columns", options.columns)
    unwanted = set(taken).union(*matching_columns(frame, "exclude", options.exclude))
    wanted = named | matched or frame.columns
    names = [name for name in frame.columns if name in wanted and name not in unwanted]

    left_out: dict[str, list[str]] = defaultdict(list)
    if frame.named:
        for name in names:
            if name not in named and (reason := _reason_by_name(name, identifiers)):
                left_out[reason].append(name)
        barred = set().union(*left_out.values())
        names = [name for name in names if name not in barred]
    return names, named, left_out


def _reason_by_name(name: str, identifiers: Collection[str]) -> str | None:
    if is_diagnostic(name):
        return "extraction diagnostics"
    if "date" in words(name).split():
        return "dates"
    if name in identifiers:
        return ID_COLUMNS
    return "another label" if normalise_name(name) == "label" else None


def matching_columns(frame: Frame, option: str, patterns: Patterns) -> tuple[set[str], set[str]]:
    """Return the columns that are named in full, and those that match a pattern with * or ?."""
    named: set[str] = set()
    matched: set[str] = set()
    names = list(frame.columns)
    given = [patterns] if isinstance(patterns, str) else () if patterns is None else patterns
    for item in map(str, given):
        for pattern in [item] if item in names else filter(None, map(str.strip, item.split(","))):
            if (name := find_column(pattern, names, frame.source)) is not None:
                named.add(name)
            elif matches := [name for name in names if _fits(name, pattern)]:
                matched.update(matches)
            else:
                raise InputError(
                    f"{keyword(option, pattern)} matches no column of {frame.source}. "
                    + suggest(pattern, names)
                )
    return named, matched


def _fits(name: str, pattern: str) -> bool:
    """Match a pattern, ignoring letter case and treating a space as an underscore."""
    return fnmatchcase(*(text.casefold().replace(" ", "_") for text in (name, pattern)))


def numeric_columns(frame: Frame, names: list[str]) -> Mapping[str, np.ndarray]:
    """Return those of the columns that hold numbers."""
    ready = {name: frame.columns[name] for name in names}
    ready = {name: column for name, column in ready.items() if isinstance(column, np.ndarray)}
    if len(ready) == len(names):
        return ready
    # Imported here, so that arrays of numbers need not wait for Arrow's import.
    from gpucurve.io.tables.numbers import read_numbers

    return ready | read_numbers(frame, [name for name in names if name not in ready])


def _indicators(frame: Frame, name: str) -> dict[str, np.ndarray]:
    levels = categorise(frame.columns[name])
    if len(levels.names) > MOST_CLASSES or not levels.repeats:
        raise InputError(
            f"{frame.source}, column {name!r}: {len(levels.names):,} different texts "
            f"({listing(levels.names, 3)}) are too many to be categories. Leave the column out."
        )
    return {
        f"{name}={level}": np.where(levels.codes < 0, np.nan, levels.codes == code)
        for code, level in enumerate(levels.names)
    }
