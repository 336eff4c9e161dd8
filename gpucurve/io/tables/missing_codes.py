"""Find the numbers, such as -999, that a database wrote in place of a missing value."""

from collections.abc import Collection, Sequence

import numpy as np

from gpucurve.data.notes import Note, NoteKind
from gpucurve.errors import listing

# 99, 999 and so on, with the 97, 98, 77 and 88 that give the reason why a value is missing.
_POSITIVE = [
    int(start * n + end) for n in range(1, 8) for start, end in ("99", "98", "97", "88", "77")
]
CODES = frozenset([*_POSITIVE, *(-code for code in _POSITIVE), -9, -1])
FEWEST_OTHERS = 8


def blank_missing_codes(
    values: np.ndarray, names: Sequence[str], kept: Collection[str]
) -> tuple[np.ndarray, list[Note]]:
    """Return the features with NaN for infinities, and for codes outside the `kept` columns.

    The array that was given is not changed.
    """
    lows, highs = np.fmin.reduce(values).tolist(), np.fmax.reduce(values).tolist()
    if -np.inf in lows or np.inf in highs:
        return blank_missing_codes(np.where(np.isinf(values), np.nan, values), names, kept)
    found: dict[int, list[float]] = {}
    for place, ends in enumerate(zip(lows, highs, strict=True)):
        if not CODES.isdisjoint(ends) and names[place] not in kept:
            found[place] = _codes_in(values[:, place])
    if not (found := {place: codes for place, codes in found.items() if codes}):
        return values, []
    values = values.copy()
    for place, codes in found.items():
        values[np.isin(values[:, place], codes), place] = np.nan
    all_codes = sorted({int(code) for codes in found.values() for code in codes})
    text = (
        f"In {listing(names[place] for place in found)}, {' and '.join(map(str, all_codes))} lay "
        "far from the other values and stood for missing ones. To keep them as numbers, name the "
        "columns in full in `columns`."
    )
    return values, [Note.public(text, NoteKind.READING)]


def _codes_in(column: np.ndarray) -> list[float]:
    """Return the codes that cannot be measurements, since they lie so far from all the others."""
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    is_code = np.isin(values, [*CODES])
    if counts[~is_code].sum() < FEWEST_OTHERS:
        return []
    low, high = values[~is_code][[0, -1]]
    is_far = (np.maximum(low - values, values - high) > 4 * (high - low)) & (abs(values) > 9)
    # A negative number among positive ones. A small one has to recur, and to stand clear of them.
    is_clear = (counts > 1) & (low - values >= 8)
    is_negative = (values < 0) & (low >= 0) & ((values < -9) | is_clear)
    return values[is_code & (is_far | is_negative)].tolist()
