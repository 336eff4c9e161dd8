"""Find the patient of each row. A patient taken for two could be on both sides of a split."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from gpucurve.errors import InputError, keyword, listing
from gpucurve.io.tables.categories import (
    Categories,
    categorise,
    categorise_required,
    merge_spellings,
)
from gpucurve.io.tables.frame import Column, Frame
from gpucurve.io.tables.identifiers import Identifies
from gpucurve.io.tables.patient_pattern import cut_patient

NO_COLUMN = "none"
OTHERWISE = f"If every row is a different patient, give {keyword('patient', NO_COLUMN)}."
# A column with fewer values than this is a flag, and no list of patients.
FEWEST_PATIENTS = 3
# Under a name that tells nothing, up to this many numbers are a stage or a grade.
MOST_GRADES = 5
WHOLE_NUMBER = re.compile(r"\d+(\.0)?")
TCGA_PATIENT = r"TCGA[-_]\w\w[-_][A-Z0-9]{4}"
NUMBERED_WORD = re.compile(r"[^\W\d].*\d")


def find_patient_column(
    frame: Frame, columns: Mapping[str, Column], kinds: Mapping[str, Identifies], *, cutting: bool
) -> str | None:
    """Return the column of patients, or None if each row is its own. Refuse where it is in doubt.

    Parameters
    ----------
    frame : Frame
    columns : mapping
        The frame's columns that have no role yet.
    kinds : mapping
        What each of those identifies, where its name tells.
    cutting : bool
        Whether a pattern will cut the patient out of the column's IDs.
    """
    sure = [name for name, kind in kinds.items() if kind is Identifies.PATIENT]
    candidates = sure or [
        name for name in columns if name in kinds or _opens_like_ids(columns[name])
    ]
    found = {name: categorise(columns[name]) for name in candidates}
    if sure:
        name = _only_grouping(frame, sure, found)
        if not cutting:
            _refuse_shared_stems(frame, name, found[name])
        return name

    possible = [name for name, ids in found.items() if _may_be_patients(name, kinds.get(name), ids)]
    if cutting:
        return _only_grouping(frame, possible, found) if possible else None
    repeating = [name for name in possible if found[name].repeats]
    name = _only_grouping(frame, repeating, found) if repeating else ""
    if name and (kinds.get(name) is not Identifies.CASE or _restarts(name, found[name])):
        raise InputError(
            f"{frame.source} has no column named like patient, but {name!r} repeats as one would: "
            f"{len(found[name].names):,} values in {frame.n_rows:,} rows. If it is the patient, "
            f"give {keyword('patient', name)}. {OTHERWISE}"
        )
    for other in [name] if name else possible:
        _refuse_shared_stems(frame, other, found[other])
    return name or None


def read_patients(frame: Frame, name: str, column: Column, pattern: str | None) -> Categories:
    """Categorise the patients, each cut out of its ID by the pattern's first group or its match."""
    ids = categorise_required(frame, name, column, "patient")
    if pattern is None:
        return ids
    cut = [cut_patient(pattern, value) for value in ids.names]
    patients = merge_spellings(cut, ids.codes)
    if len(missed := np.flatnonzero(patients.codes < 0)):
        raise InputError(
            f"{frame.place(missed[0], name)}: {keyword('patient_pattern', pattern)} finds no "
            f"patient in {ids.names[ids.codes[missed[0]]]!r}. Give a pattern that fits every ID."
        )
    return replace(patients, respelled=ids.respelled + patients.respelled)


def shared_stems(ids: Sequence[str]) -> str | None:
    """Describe how IDs such as ``P01_left`` and ``P01_right`` could be joined, if they could.

    A stem is an ID up to the end of its first, second or third number, or a TCGA barcode.
    """
    if all(map(str.isdigit, ids)):
        return None
    is_tcga = all(re.match(TCGA_PATIENT, value) for value in ids)
    for pattern in [TCGA_PATIENT] if is_tcga else [r"^\D*\d+" + r"\D+\d+" * n for n in range(3)]:
        match = re.compile(pattern).match
        by_stem: dict[str, list[str]] = {}
        for value in ids:
            by_stem.setdefault(stem[0] if (stem := match(value)) else value, []).append(value)
        if len(by_stem) == len(ids):
            break
        if len(by_stem) >= FEWEST_PATIENTS and (is_tcga or _look_alike(list(by_stem))):
            first, second, *_ = max(by_stem.values(), key=len)
            return (
                f"IDs such as {first!r} and {second!r} begin alike. If they are one patient's, "
                f"give {keyword('patient_pattern', pattern)}, which makes "
                f"{len(by_stem):,} patients of the {len(ids):,} IDs"
            )
    return None


def _refuse_shared_stems(frame: Frame, name: str, ids: Categories) -> None:
    if advice := shared_stems(ids.names):
        option = keyword("patient", name)
        raise InputError(
            f"{frame.source}, column {name!r}: {advice}, together with {option}. "
            f"If every ID is a different patient, give {option} alone."
        )


def _only_grouping(frame: Frame, names: Sequence[str], found: Mapping[str, Categories]) -> str:
    """Return the first of the columns, provided that they all group the rows in the same way."""
    first = found[names[0]].codes.tolist()
    for name in names[1:]:
        other = found[name].codes.tolist()
        if not len(set(first)) == len(set(other)) == len(set(zip(first, other, strict=True))):
            raise InputError(
                f"{frame.source}: the patient could be any of {listing(names)}, and they disagree. "
                f"Name one, as in {keyword('patient', names[0])}. {OTHERWISE}"
            )
    return names[0]


def _restarts(name: str, ids: Categories) -> bool:
    """Whether an index counts rows, and so repeats only because tables were stacked."""
    opening = [ids.names[code] for code in ids.codes[:2]]
    is_index = not _called_id(name) and "case" not in name.casefold()
    return is_index and opening in (["0", "1"], ["1", "2"])


def _may_be_patients(name: str, kind: Identifies | None, ids: Categories) -> bool:
    if kind is None:
        return _look_like_ids(ids)
    fewest = 1 if kind is Identifies.CASE and _called_id(name) else FEWEST_PATIENTS
    return kind is not Identifies.OTHER and len(ids.names) >= fewest


def _called_id(name: str) -> bool:
    return name.casefold().endswith("id")


def _opens_like_ids(column: Column) -> bool:
    """Screen a column by its first rows, so that a wide table is not categorised whole."""
    first = str(column[0])
    if not WHOLE_NUMBER.fullmatch(first):
        return bool(NUMBERED_WORD.match(first))
    opening = column[:24].tolist()
    return len(set(opening)) == len(list(groupby(opening))) < len(opening)


def _look_like_ids(ids: Categories) -> bool:
    """Whether values are numbered words, or whole numbers that each fill one block of rows."""
    if len({re.sub(r"\D", "", value) for value in ids.names}) <= MOST_GRADES:
        return False
    if all(map(WHOLE_NUMBER.fullmatch, ids.names)):
        n_blocks = np.count_nonzero(np.diff(ids.codes)) + 1
        return bool(len(ids.names) == n_blocks <= len(ids.codes) / 2)
    return all(map(NUMBERED_WORD.match, ids.names)) and _look_alike(ids.names)


def _look_alike(values: Sequence[str]) -> bool:
    """Whether values differ in little but their digits, which hashes and prose do not."""
    return len({re.sub(r"\d+", "0", value) for value in values}) <= 3
