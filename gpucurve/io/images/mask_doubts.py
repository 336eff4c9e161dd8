"""Stop where a cohort's masks could be read in two ways that give different labels."""

import re
from collections.abc import Sequence

from gpucurve.errors import InputError, keyword, listing
from gpucurve.io.images.mask_classes import (
    EVERY_MARK,
    IGNORED,
    REGION,
    Classes,
    are_binary,
    are_scribbles,
)
from gpucurve.io.images.masks import VOIDS, MaskContents

NEARLY_ALL = 0.8
# Whoever outlines tissue like this is giving examples of it, and not the whole of a lesion.
ORDINARY_TISSUE = re.compile("stroma|normal|benign|healthy|background|negative|other|non[-_ ]?tum")


def void_values(
    masks: Sequence[MaskContents], ignore: Sequence[str], positive: Sequence[str]
) -> list[str]:
    """Return the values that plainly mean "not annotated", and stop at those that only may.

    Beside class numbers such as 0, 1 and 2, it is a convention to mark such pixels 255 or -1.
    """
    numbered = [mask for mask in masks if not mask.is_named]
    names = {value: name for mask in numbered for value, name in mask.names.items()}
    voids = [value for value in names if value in VOIDS or value < 0]
    others = [value for value in names if value != 0 and value not in voids]
    are_class_numbers = bool(others) and all(
        value == int(value) and value <= min(max(32, 2 * len(others)), 200) for value in others
    )
    unsettled = [value for value in voids if names[value] not in (*ignore, *positive)]
    if not unsettled or not are_class_numbers or are_binary(numbered):
        return []
    holders = [mask for mask in numbered if unsettled[0] in mask.names]
    share = sum(mask.n_void for mask in holders) / sum(mask.n_pixels for mask in holders)
    if share > NEARLY_ALL and any(mask.n_zero for mask in holders):
        return [names[value] for value in unsettled]  # Even the class 0 was drawn on it.
    raise InputError(
        f"{holders[0].path} holds the value {unsettled[0]} beside the classes "
        f"{listing(names[value] for value in sorted(others))}, which often means 'not annotated'. "
        f"If so, give {keyword('ignore', unsettled[0])}. If it is a class, give "
        f"{keyword('masks', 'labels')}."
    )


def check_not_scribbles(masks: Sequence[MaskContents], classes: Classes) -> None:
    """Stop if the masks hold only thin strokes of several classes."""
    if not classes.soft_maximum and not classes.ignores_unmarked and are_scribbles(masks):
        raise InputError(
            "The masks hold only thin lines of several values. If they are scribbles, and the rest "
            f"was not annotated, give {keyword('unmarked', 'ignore')}. If the rest is background, "
            f"give {keyword('unmarked', 'background')}. If the values are the shades of one "
            f"blurred mask, give {keyword('masks', 'soft')}."
        )


def check_not_inverted(masks: Sequence[MaskContents]) -> None:
    """Stop if a mask is shown inverted, and its white part is the more likely to be the mark."""
    for mask in masks:
        if mask.is_inverted and len(mask.marks) == 1 and 2 * mask.n_zero < mask.n_pixels:
            raise InputError(
                f"{mask.path} has an inverted palette or photometric interpretation, which shows "
                "its zeros in white, and most of it is not zero. If the values other than zero "
                f"are the marks, give {keyword('positive', EVERY_MARK)}. If the white is, save the "
                "masks as plain grey pictures."
            )


def check_same_palettes(masks: Sequence[MaskContents]) -> None:
    """Stop if one colour has different indices, as when each file's palette has been optimised."""
    seen: dict[bytes, tuple[float, MaskContents]] = {}
    for mask in (mask for mask in masks if mask.palette):
        used = mask.names if mask.n_zero else mask.marks
        colours = {mask.palette[3 * int(index) :][:3]: index for index in used}
        if len(colours) < len(used):
            continue  # Its colours do not tell its classes apart, so its indices must.
        for colour, index in colours.items():
            first_index, first = seen.setdefault(colour, (index, mask))
            if colour and index != first_index:
                raise InputError(
                    f"The colour #{colour.hex()} has the palette index {first_index} in "
                    f"{first.path}, but {index} in {mask.path}. If the colours are the classes, "
                    "save the masks without a palette. If the indices are, give "
                    f"{keyword('masks', 'labels')}."
                )


def check_structure_names(masks: Sequence[MaskContents], positive: Sequence[str]) -> None:
    """Stop if a case would have no positives only because it spells their structure otherwise."""

    def letters(name: str) -> str:
        return re.sub(r"[\W_]", "", name.casefold())

    wanted, stems = {name.casefold() for name in positive}, tuple(map(letters, positive))
    for mask in masks:
        names = [mask.names[value] for value in mask.marks] if mask.is_structure_set else []
        similar = [name for name in names if letters(name).startswith(stems)]
        if similar and not wanted & {name.casefold() for name in names}:
            raise InputError(
                f"{mask.path} has no structure {listing(positive)}, but it has {listing(similar)}. "
                "Add that to `positive`, or give this case the mask 'none' if it has no positives."
            )


def may_be_examples(masks: Sequence[MaskContents], classes: Classes) -> bool:
    """Return whether outlines may be examples of their classes, with more of each left unmarked.

    One class is taken to be complete, as is one class with another inside it.
    """
    outlined = [mask for mask in masks if mask.outermost is not None]
    names = {mask.names[value].casefold() for mask in outlined for value in mask.marks}
    names = {name for name in names if classes.code(name) != IGNORED}
    outermost = names & {name.casefold() for mask in outlined for name in mask.outermost or ()}
    if len(names) < 2:
        return False
    is_one_lesion = len(names) == 2 and len(outermost) == 1 and REGION not in names
    return not is_one_lesion or bool(ORDINARY_TISSUE.search(outermost.pop()))
