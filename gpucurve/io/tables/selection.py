"""Choose the feature columns, and gather them in one matrix."""

import operator
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase

import numpy as np

from gpucurve.data.notes import Note, NoteKind
from gpucurve.errors import InputError, keyword, listing, suggest
from gpucurve.io.tables.categories import MOST_CLASSES, categorise
from gpucurve.io.tables.column_names import find_column
from gpucurve.io.tables.frame import Frame
from gpucurve.io.tables.identifiers import (
    Identifies,
    are_dates,
    counts_rows,
    find_identifiers,
    is_diagnostic,
)
from gpucurve.io.tables.missing_codes import blank_missing_codes
from gpucurve.io.tables.numbers import read_numbers
from gpucurve.io.tables.options import FeatureColumns

type Patterns = str | Iterable[str] | None

ID_COLUMNS = "IDs or indexes"


@dataclass(frozen=True, eq=False)
class Features:
    """The feature matrix, with NaN for missing values, and notes on the columns left out."""

    values: np.ndarray
    names: tuple[str, ...]
    notes: list[Note]


def select_features(
    frame: Frame,
    options: FeatureColumns,
    *,
    taken: Collection[str],
    identifiers: Mapping[str, Identifies],
    covariates: Collection[str] = (),
) -> Features:
    """Return the numeric columns that the options select, apart from IDs, dates and diagnostics.

    The label, the patient and the site, which are `taken`, are never features. The covariates are,
    and so is any other column that is named in full. If it is text, each of its values becomes a
    column of 0 and 1.
    """
    names, named, left_out = candidate_columns(frame, options, {*taken, *covariates}, identifiers)
    numbers = read_numbers(frame, [*names, *covariates])
    features: dict[str, np.ndarray] = {}
    for name in [*names, *covariates]:
        if name in named or name in covariates:
            features |= {name: numbers[name]} if name in numbers else _indicators(frame, name)
        elif name not in numbers:
            left_out["text"].append(name)
        elif frame.named and (reason := reason_by_values(numbers[name])):
            left_out[reason].append(name)
        else:
            features[name] = numbers[name]

    notes = left_out_notes(left_out)
    if not features:
        raise InputError(
            " ".join([f"{frame.source} has no column of numbers to learn from.", *notes])
            + " Give one column for each feature, or a manifest with an 'image' column."
        )
    as_they_are = named if frame.named else features
    values, found = blank_missing_codes(_matrix(frame, features), [*features], as_they_are)
    return Features(values, tuple(features), notes + found)


def _matrix(frame: Frame, features: Mapping[str, np.ndarray]) -> np.ndarray:
    """Return the features side by side, with no copy if the frame already has them so."""
    if frame.matrix is not None and frame.matrix.shape[1] == len(features):
        parsed = (it for it in frame.columns.values() if isinstance(it, np.ndarray))
        if all(map(operator.is_, parsed, features.values())):
            return frame.matrix
    return np.array(list(features.values()), dtype=np.float64).T


def covariate_columns(frame: Frame, patterns: Patterns, taken: Collection[str | None]) -> list[str]:
    """Return the columns that the option `covariates` selects. Those `taken` have another role."""
    named, matched = matching_columns(frame, "covariates", patterns)
    if clash := sorted(named.intersection(taken)):
        raise InputError(
            f"The column {clash[0]!r} of {frame.source} holds the label, the patient or the site, "
            "and cannot also be a feature. Leave it out of `covariates`."
        )
    matched -= {*taken, *find_identifiers(frame, matched)}
    return [name for name in frame.columns if name in named or name in matched] if patterns else []


def reason_by_values(numbers: np.ndarray) -> str | None:
    """Return why a column of numbers is no measurement, whatever its name, or None."""
    if numbers.item(0) % 1:
        return None
    return ID_COLUMNS if counts_rows(numbers) else "dates" if are_dates(numbers) else None


def left_out_notes(names_by_reason: Mapping[str, list[str]]) -> list[Note]:
    return [
        Note.public(f"Columns left out as {reason}: {listing(names)}.", NoteKind.LEFT_OUT)
        for reason, names in names_by_reason.items()
    ]


def candidate_columns(
    frame: Frame,
    options: FeatureColumns,
    taken: Collection[str],
    identifiers: Mapping[str, Identifies],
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


def _reason_by_name(name: str, identifiers: Mapping[str, Identifies]) -> str | None:
    if is_diagnostic(name):
        return "extraction diagnostics"
    if name in identifiers:
        return "dates" if identifiers[name] is Identifies.DATE else ID_COLUMNS
    return "another label" if name.strip("_- ").casefold() == "label" else None


def matching_columns(frame: Frame, option: str, patterns: Patterns) -> tuple[set[str], set[str]]:
    """Return the columns that are named in full, and those that match a pattern with * or ?."""
    named: set[str] = set()
    matched: set[str] = set()
    names = frame.columns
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
