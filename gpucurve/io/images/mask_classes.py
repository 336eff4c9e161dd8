"""Decide, once for a cohort, what its classes are and which values of a mask stand for each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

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
UNKNOWN, IGNORED = -1, -2  # for a pixel that the mask does not cover, and one that is not annotated
TWO_CLASSES = ("negative", "positive")
WAYS_TO_WRITE_ONE = (1, 255, 65535, round_label(1 / 255), round_label(1 / 65535))
EVERY_MARK = "nonzero"
# In QuPath, a class that ends in an asterisk labels no tissue. This one frames an area of work.
REGION = "region*"
THIN = 0.8  # Marks are strokes if this fraction of their pixels is on their edges.


@dataclass(frozen=True, kw_only=True)
class Classes:
    """A cohort's classes.

    Attributes
    ----------
    names : tuple of str
    codes : mapping of str to int
        The index in `names` of each label, in lower case, or `IGNORED`. Any other label has the
        first class.
    soft_maximum : float or None
        If the masks have soft edges, their largest value. They are cut at half of it.
    ignored : tuple of str
        The mask values and the classes of outlines that give no row.
    ignores_unmarked : bool
        Whether what a mask leaves unmarked gives no row either.
    """

    names: tuple[str, ...]
    codes: Mapping[str, int]
    soft_maximum: float | None = None
    ignored: tuple[str, ...] = ()
    ignores_unmarked: bool = False

    @property
    def unmarked_code(self) -> int:
        return IGNORED if self.ignores_unmarked else 0

    def code(self, name: str) -> int:
        """Return the class of a label, a mask value or the name of an outline."""
        return self.codes.get(name.casefold(), 0)

    def decode(self, values: np.ndarray, contents: MaskContents) -> np.ndarray:
        """Return the class of each value in part of a mask, `IGNORED`, or `UNKNOWN` for NaN."""
        if self.soft_maximum and not contents.is_named:
            codes = (values > _threshold(contents, self.soft_maximum)).astype(np.int8)
            for value in (it for it, name in contents.names.items() if name in self.ignored):
                codes[values == value] = IGNORED
        else:
            # An instance mask has more values than were listed. They have the listed ones' class.
            rest = max(map(self.code, contents.names.values()))
            found = distinct_values(values)
            table = np.array([self._code_of(round_label(it), contents, rest) for it in found])
            codes = np.zeros(values.shape, np.int8)
            for code in set(table.tolist()) - {0}:
                codes[np.isin(values, found[table == code])] = code
        if values.dtype.kind == "f":
            codes[~np.isfinite(values)] = UNKNOWN
        return codes

    def _code_of(self, value: float, contents: MaskContents, rest: int) -> int:
        if value in contents.segments:
            # The smallest segment decides, unless it is negative and lies within a positive one.
            codes = [*map(self.code, contents.segments[value])]
            return codes[0] or max(codes)
        name = contents.names.get(value)
        if value == 0:
            return self.unmarked_code or (0 if contents.is_named else self.code("0"))
        if name and name.casefold() == REGION and REGION not in self.codes:
            return self.unmarked_code
        return rest if name is None else self.code(name)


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
    masks: Sequence[MaskContents],
    positive: Sequence[str] | None = None,
    kind: str = "auto",
    ignore: Sequence[str] = (),
    ignores_unmarked: bool = False,
) -> Classes:
    """Return the classes in a cohort's masks. The first is what is unmarked, if that is used."""
    found = {name.casefold(): name for mask in masks for name in mask.names.values()}
    chosen, lower = ({name.casefold() for name in names} for names in (positive or (), ignore))
    for name in ignore:
        if name.casefold() not in {*found, "0", BACKGROUND}:
            raise InputError(
                f"`ignore` names {name!r}, but no mask has that. {suggest(name, found.values())}"
            )
        if name.casefold() in chosen:
            raise InputError(f"{name!r} is in both `ignore` and `positive`. Keep it in one.")
    ignores_unmarked |= bool(lower & {"0", BACKGROUND})
    outlined = {name for it in masks if it.outermost is not None for name in it.names.values()}
    starred = {name.casefold() for name in outlined if name.endswith("*")} - chosen
    lower |= starred - {REGION}

    def without_ignored(mask: MaskContents) -> MaskContents:
        unused = (value for value in mask.marks if mask.names[value].casefold() in lower | starred)
        dropped = set(unused)
        return replace(mask, names={it: mask.names[it] for it in mask.names if it not in dropped})

    classes = _classes_of_marks([*map(without_ignored, masks)], positive, kind, ignores_unmarked)
    return replace(
        classes,
        codes={**classes.codes, **dict.fromkeys(sorted(lower), IGNORED)},
        ignored=tuple(sorted(found[name] for name in lower - {"0", BACKGROUND})),
        ignores_unmarked=ignores_unmarked,
    )


def classes_of_roi(roi: MaskContents, names: Sequence[str], role: str = "roi") -> Classes:
    """Return two classes, the second being the ``roi`` or the ``lesion``: `names`, or all marks."""
    noun = "region of interest" if role == "roi" else role
    marks = [roi.names[value] for value in roi.marks]
    if not names and roi.is_structure_set and len(marks) > 1:
        raise InputError(
            f"{roi.path} has the structures {listing(marks, 12)}. Name those that make up the "
            f"{noun} in `{role}_names`."
        )
    if not names:
        regions = [name for name in marks if name.casefold() == REGION]
        classes = classes_of_masks([roi], [EVERY_MARK])
        return replace(
            classes, codes={**classes.codes, **dict.fromkeys(map(str.casefold, regions), 1)}
        )
    if not {name.casefold() for name in names} & {name.casefold() for name in marks}:
        raise InputError(
            f"{roi.path} has none of the `{role}_names`, {listing(names)}. "
            f"{suggest(names[0], marks)}"
        )
    return Classes(names=TWO_CLASSES, codes={name.casefold(): 1 for name in names})


def _classes_of_marks(
    masks: Sequence[MaskContents], positive: Sequence[str] | None, kind: str, ignores_unmarked: bool
) -> Classes:
    numbered = [mask for mask in masks if not mask.is_named]
    values = {name: value for mask in numbered for value, name in mask.names.items()}
    marks = sorted((name for name in values if values[name] != 0), key=values.__getitem__)
    spellings = sorted({mask.names[it] for mask in masks if mask.is_named for it in mask.marks})
    by_lower_case = {name.casefold(): name for name in spellings}
    named = [
        name for lower, name in by_lower_case.items() if lower != BACKGROUND or ignores_unmarked
    ]
    everything = _two_classes(marks + named, marks + named)
    is_binary = len(marks + named) <= 1 or (
        len(named) <= 1 and bool(marks) and are_binary(numbered)
    )
    if ignores_unmarked and (is_binary or kind == "soft" or list(positive or ()) == [EVERY_MARK]):
        raise InputError(
            f"The masks mark only one class ({listing(marks + named)}), so ignoring what is "
            "unmarked leaves nothing to tell it from. Mark a second class too, or give "
            f"{keyword('unmarked', 'background')}."
        )

    if kind == "soft" or (kind == "auto" and not ignores_unmarked and _are_soft(numbered)):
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
    unmarked = [] if ignores_unmarked else [BACKGROUND if named else "0"]
    return classes_of_labels([*unmarked, *marks, *named], None)


def _two_classes(found: Sequence[str], positive: Sequence[str]) -> Classes:
    known = {name.casefold() for name in found}
    for name in positive:
        if name.casefold() not in known:
            raise InputError(
                f"`positive` names {name!r}, but no case has that. {suggest(name, found)}"
            )
    return Classes(names=TWO_CLASSES, codes={name.casefold(): 1 for name in positive})


def are_binary(masks: Sequence[MaskContents]) -> bool:
    """Return whether each mask has at most one nonzero value, which is some way of writing 1."""
    return all(len(mask.marks) <= 1 for mask in masks) and all(
        mark in WAYS_TO_WRITE_ONE for mask in masks for mark in mask.marks
    )


def are_scribbles(masks: Sequence[MaskContents]) -> bool:
    """Return whether the marks are thin strokes, in a few values too far apart to be a blur's."""
    numbered = [mask for mask in masks if not mask.is_named]
    marks = sorted({mark for mask in numbered for mark in mask.marks})
    if not 2 <= len(marks) < MOST_CLASSES or are_binary(numbered):
        return False
    n_marked = sum(mask.n_pixels - mask.n_zero for mask in numbered)
    are_apart = np.diff(marks).min() >= marks[-1] / MOST_CLASSES
    return bool(are_apart and sum(mask.n_thin for mask in numbered) > THIN * n_marked)


def _are_soft(masks: Sequence[MaskContents]) -> bool:
    """Return whether the intermediate values are blurred edges, and not classes of their own."""
    graded = [mask for mask in masks if len(mask.marks) > 1]
    marks = {mark for mask in graded for mark in mask.marks}
    if not marks or not any(NEAR_WHITE < max(marks) / white <= 1 for white in (1, 255, 65535)):
        return False
    if are_scribbles(masks):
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
