"""Choose the feature columns, and gather them in one matrix."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import TypeAlias

import numpy as np

from gpucurve.errors import InputError, listing, suggest
from gpucurve.io.tables.categories import MOST_CLASSES, categorise
from gpucurve.io.tables.column_names import find_column, plain
from gpucurve.io.tables.frame import Frame
from gpucurve.io.tables.identifiers import counts_rows, is_diagnostic, words

Patterns: TypeAlias = str | Iterable[str] | None


@dataclass(frozen=True, eq=False)
class Features:
    """A matrix with NaN for missing values, its columns' names, and notes on what it lacks."""

    values: np.ndarray
    names: tuple[str, ...]
    notes: list[str]


def select_features(
    frame: Frame,
    *,
    taken: Collection[str],
    identifiers: Collection[str],
    columns: Patterns,
    exclude: Patterns,
) -> Features:
    """Return the numeric columns that the patterns admit, apart from IDs and diagnostics.

    The label and the patient, which are `taken`, are never features. Any other column that
    `columns` names in full is one: if it is text, as a column of 0 and 1 for each of its values.
    """
    names, named, left_out = candidates(frame, taken, identifiers, columns, exclude)
    numbers = numeric_columns(frame, names)
    features: dict[str, np.ndarray] = {}
    for name in names:
        if name in named:
            features |= {name: numbers[name]} if name in numbers else _indicators(frame, name)
        elif name not in numbers:
            left_out["text"].append(name)
        elif frame.named and counts_rows(numbers[name]):
            left_out["IDs or indexes"].append(name)
        else:
            features[name] = numbers[name]

    notes = [f"Left out as {reason}: {listing(names)}." for reason, names in left_out.items()]
    if not features:
        raise InputError(
            " ".join([f"{frame.source} has no column of numbers to learn from.", *notes])
            + " Give one column a feature; for images, give a manifest with an 'image' column."
        )
    values = np.array(list(features.values()), dtype=np.float64).T.copy()
    values[~np.isfinite(values)] = np.nan
    return Features(values, tuple(features), notes)


def candidates(
    frame: Frame,
    taken: Collection[str],
    identifiers: Collection[str],
    columns: Patterns,
    exclude: Patterns,
) -> tuple[list[str], set[str], dict[str, list[str]]]:
    """Return the columns that may be features, those named in full, and the rest by reason."""
    named, matched = matching(frame, "columns", columns)
    unwanted = set(taken).union(*matching(frame, "exclude", exclude))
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
        return "IDs or indexes"
    return "another label" if plain(name) == "label" else None


def matching(frame: Frame, option: str, patterns: Patterns) -> tuple[set[str], set[str]]:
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
                    f"{frame.option(option, pattern)} matches no column of {frame.source}. "
                    + suggest(pattern, names)
                )
    return named, matched


def _fits(name: str, pattern: str) -> bool:
    """Match blind to case, and with a space as good as an underscore."""
    return fnmatchcase(*(text.casefold().replace(" ", "_") for text in (name, pattern)))


def numeric_columns(frame: Frame, names: list[str]) -> Mapping[str, np.ndarray]:
    """Return those of the columns that hold numbers."""
    ready = {name: frame.columns[name] for name in names}
    ready = {name: column for name, column in ready.items() if isinstance(column, np.ndarray)}
    if len(ready) == len(names):
        return ready
    from gpucurve.io.tables.numbers import (
        read_numbers,  # Arrays of numbers need not wait for Arrow's import.
    )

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
