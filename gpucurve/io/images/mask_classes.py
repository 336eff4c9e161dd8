"""Decide, once for a cohort, what its classes are and which values of a mask stand for each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gpucurve.errors import InputError, listing, suggest
from gpucurve.io.images.masks import BACKGROUND, NEAR_WHITE, Contents, distinct, snapped

MOST_CLASSES = 32
FEWEST_SHADES = 4
UNKNOWN = -1
TWO_CLASSES = ("negative", "positive")
WAYS_TO_WRITE_ONE = (1, 255, 65535, snapped(1 / 255), snapped(1 / 65535))
EVERY_MARK = "nonzero"
MASK_KINDS = ("auto", "labels", "soft")


@dataclass(frozen=True, kw_only=True)
class Classes:
    """A cohort's classes.

    Attributes
    ----------
    names : tuple of str
    codes : mapping of str to int
        Places in `names`, by label in lower case. What is absent belongs to the first class.
    white : float or None
        The largest value, if masks have soft edges and are cut at half of it.
    """

    names: tuple[str, ...]
    codes: Mapping[str, int]
    white: float | None = None

    def code(self, name: str) -> int:
        """Return the class of a label, a mask value or the name of an outline."""
        return self.codes.get(name.casefold(), 0)

    def decode(self, values: np.ndarray, contents: Contents) -> np.ndarray:
        """Return the class of each value in part of a mask, or `UNKNOWN` where it is NaN."""
        if self.white and not contents.is_named:
            codes = (values > _half(contents, self.white)).astype(np.int8)
        else:
            # An instance map has more values than were listed. They share the last one's class.
            last = max(contents.names)
            found = distinct(values)
            names = (contents.names.get(snapped(value), contents.names[last]) for value in found)
            table = np.array(list(map(self.code, names)), np.int8)
            codes = np.zeros(values.shape, np.int8)
            for code in set(table.tolist()) - {0}:
                codes[np.isin(values, found[table == code])] = code
        if values.dtype.kind == "f":
            codes[~np.isfinite(values)] = UNKNOWN
        return codes


def classes_of_labels(labels: Sequence[str], positive: Sequence[str] | None) -> Classes:
    """Return the classes where each case has one label."""
    if positive is not None:
        return _two_classes(labels, positive)
    if len(labels) > MOST_CLASSES:
        raise InputError(
            f"There are {len(labels):,} different labels ({listing(labels, 4)}), and at most "
            f"{MOST_CLASSES} can be classes. Choose those that count with --positive."
        )
    return Classes(
        names=tuple(labels), codes={name.casefold(): code for code, name in enumerate(labels)}
    )


def classes_of_masks(
    masks: Sequence[Contents], positive: Sequence[str] | None = None, kind: str = "auto"
) -> Classes:
    """Return the classes in a cohort's masks. Zero, and what is not outlined, is the first."""
    numbered = [mask for mask in masks if not mask.is_named]
    values = {name: value for mask in numbered for value, name in mask.names.items()}
    marks = sorted((name for name in values if values[name] != 0), key=values.__getitem__)
    spellings = sorted({name for mask in masks if mask.is_named for name in mask.names.values()})
    by_lower_case = {name.casefold(): name for name in spellings}
    named = [name for lower, name in by_lower_case.items() if lower != BACKGROUND]
    everything = _two_classes(marks + named, marks + named)

    if kind == "soft" or (kind == "auto" and _are_soft(numbered)):
        if positive is not None and not set(positive) <= {"1", "255", EVERY_MARK}:
            raise InputError(
                f"The masks have soft edges and are cut at half, so --positive {listing(positive)} "
                "does not apply. Leave it out, or give --masks labels."
            )
        return Classes(names=TWO_CLASSES, codes=everything.codes, white=max([1, *values.values()]))
    if positive is not None and list(positive) == [EVERY_MARK]:
        return everything
    is_binary = len(marks + named) <= 1 or (len(named) <= 1 and _are_binary(numbered))
    if is_binary and "0" not in (positive or ()):
        _two_classes([*marks, *named, "1"], positive or [])  # Refuses a name that is not there.
        return everything
    if positive is not None:
        return _two_classes([*values, *named], positive)

    if marks and named:
        raise InputError(
            f"Some masks have the values {listing(marks)} and others the names {listing(named)}. "
            "List those of both kinds that count with --positive."
        )
    if len(marks + named) >= MOST_CLASSES:
        fullest = max(masks, key=lambda mask: len(mask.names))
        raise InputError(
            f"The masks hold {len(marks + named):,} values ({listing(marks + named, 4)}), "
            f"{len(fullest.marks):,} of them in {fullest.path}, and at most {MOST_CLASSES} can be "
            f"classes. Choose some with --positive, join all with --positive {EVERY_MARK}, or cut "
            "them at half with --masks soft."
        )
    return classes_of_labels([BACKGROUND if named else "0", *marks, *named], None)


def _two_classes(found: Sequence[str], positive: Sequence[str]) -> Classes:
    known = {name.casefold() for name in found}
    for name in positive:
        if name.casefold() not in known:
            raise InputError(f"--positive {name!r} is in no case. {suggest(name, found)}")
    return Classes(names=TWO_CLASSES, codes={name.casefold(): 1 for name in positive})


def _are_binary(masks: Sequence[Contents]) -> bool:
    """Whether each mask has one mark at most, and each mark is some program's way to write 1."""
    return all(len(mask.marks) <= 1 for mask in masks) and all(
        mark in WAYS_TO_WRITE_ONE for mask in masks for mark in mask.marks
    )


def _are_soft(masks: Sequence[Contents]) -> bool:
    """Whether the values below white are blur, and not classes with areas of their own."""
    graded = [mask for mask in masks if len(mask.marks) > 1]
    marks = {mark for mask in graded for mark in mask.marks}
    if not marks or not any(NEAR_WHITE < max(marks) / white <= 1 for white in (1, 255, 65535)):
        return False
    n_between = sum(mask.n_between for mask in graded)
    if any(mask.path.suffix.lower() in (".jpg", ".jpeg") for mask in graded):
        # JPEG leaves level patches near black, but none of mid-grey unless that is a class.
        return 10 * sum(mask.n_level_grey for mask in graded) <= n_between
    is_blurred = (
        len(marks) >= FEWEST_SHADES and 2 * sum(mask.n_level for mask in graded) < n_between
    )
    return is_blurred or min(marks) > NEAR_WHITE * max(marks)


def _half(mask: Contents, white: float) -> float:
    """Return where to cut a mask. Some among soft ones may be sharp, or run from 0 to 1."""
    largest = max(mask.marks, default=1)
    if len(mask.marks) <= 1:
        return largest / 2
    return 0.5 if largest <= 1 else white / 2
