"""Decide, once for a cohort, what its classes are and which values of a mask stand for each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gpucurve.errors import InputError, keyword, listing, suggest
from gpucurve.io.images.masks import (
    BACKGROUND,
    NEAR_WHITE,
    MaskContents,
    distinct_values,
    round_label,
)

MOST_CLASSES = 32
FEWEST_SHADES = 4
UNKNOWN = -1
TWO_CLASSES = ("negative", "positive")
WAYS_TO_WRITE_ONE = (1, 255, 65535, round_label(1 / 255), round_label(1 / 65535))
EVERY_MARK = "nonzero"


@dataclass(frozen=True, kw_only=True)
class Classes:
    """A cohort's classes.

    Attributes
    ----------
    names : tuple of str
    codes : mapping of str to int
        The index in `names` of each label, in lower case. Any other label has the first class.
    soft_maximum : float or None
        If the masks have soft edges, their largest value. They are cut at half of it.
    """

    names: tuple[str, ...]
    codes: Mapping[str, int]
    soft_maximum: float | None = None

    def code(self, name: str) -> int:
        """Return the class of a label, a mask value or the name of an outline."""
        return self.codes.get(name.casefold(), 0)

    def decode(self, values: np.ndarray, contents: MaskContents) -> np.ndarray:
        """Return the class of each value in part of a mask, or `UNKNOWN` where it is NaN."""
        if self.soft_maximum and not contents.is_named:
            codes = (values > _threshold(contents, self.soft_maximum)).astype(np.int8)
        else:
            # An instance mask has more values than were listed. The rest get the last one's class.
            last = max(contents.names)
            found = distinct_values(values)
            names = (
                contents.names.get(round_label(value), contents.names[last]) for value in found
            )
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
            f"{MOST_CLASSES} can be classes. List those that count as positive in `positive`."
        )
    return Classes(
        names=tuple(labels), codes={name.casefold(): code for code, name in enumerate(labels)}
    )


def classes_of_masks(
    masks: Sequence[MaskContents], positive: Sequence[str] | None = None, kind: str = "auto"
) -> Classes:
    """Return the classes in a cohort's masks. The first is zero, or what is not outlined."""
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
                "The masks have soft edges and are cut at half of their maximum, so `positive` "
                f"cannot be {listing(positive)}. Leave it out, or give "
                f"{keyword('masks', 'labels')}."
            )
        return Classes(
            names=TWO_CLASSES, codes=everything.codes, soft_maximum=max([1, *values.values()])
        )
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
            "List the values and the names that count as positive in `positive`."
        )
    if len(marks + named) >= MOST_CLASSES:
        fullest = max(masks, key=lambda mask: len(mask.names))
        raise InputError(
            f"The masks hold {len(marks + named):,} values ({listing(marks + named, 4)}), "
            f"{len(fullest.marks):,} of them in {fullest.path}, and at most {MOST_CLASSES} can be "
            "classes. List some of them in `positive`, merge them all with "
            f"{keyword('positive', EVERY_MARK)}, or threshold them with {keyword('masks', 'soft')}."
        )
    return classes_of_labels([BACKGROUND if named else "0", *marks, *named], None)


def _two_classes(found: Sequence[str], positive: Sequence[str]) -> Classes:
    known = {name.casefold() for name in found}
    for name in positive:
        if name.casefold() not in known:
            raise InputError(
                f"`positive` names {name!r}, but no case has that. {suggest(name, found)}"
            )
    return Classes(names=TWO_CLASSES, codes={name.casefold(): 1 for name in positive})


def _are_binary(masks: Sequence[MaskContents]) -> bool:
    """Return whether each mask has at most one nonzero value, which is some way of writing 1."""
    return all(len(mask.marks) <= 1 for mask in masks) and all(
        mark in WAYS_TO_WRITE_ONE for mask in masks for mark in mask.marks
    )


def _are_soft(masks: Sequence[MaskContents]) -> bool:
    """Return whether the intermediate values are blurred edges, and not classes of their own."""
    graded = [mask for mask in masks if len(mask.marks) > 1]
    marks = {mark for mask in graded for mark in mask.marks}
    if not marks or not any(NEAR_WHITE < max(marks) / white <= 1 for white in (1, 255, 65535)):
        return False
    n_intermediate = sum(mask.n_intermediate for mask in graded)
    if any(mask.path.suffix.lower() in (".jpg", ".jpeg") for mask in graded):
        # JPEG compression leaves flat patches near black, but a flat mid-grey one is a class.
        return 10 * sum(mask.n_flat_grey for mask in graded) <= n_intermediate
    is_blurred = (
        len(marks) >= FEWEST_SHADES and 2 * sum(mask.n_flat for mask in graded) < n_intermediate
    )
    return is_blurred or min(marks) > NEAR_WHITE * max(marks)


def _threshold(mask: MaskContents, soft_maximum: float) -> float:
    """Return where to cut one mask of a soft cohort. It may be binary, or run from 0 to 1."""
    largest = max(mask.marks, default=1)
    if len(mask.marks) <= 1:
        return largest / 2
    return 0.5 if largest <= 1 else soft_maximum / 2
