"""Column names, compared the way that people read them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from gpucurve.errors import InputError, listing, suggest


def column_names(header: Iterable[object], source: str) -> list[str]:
    """Tidy the spaces in a header, name its blanks by position, and refuse a repeated name."""
    names = [
        " ".join(str(name).split()) or f"Unnamed: {place}" for place, name in enumerate(header)
    ]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"{source} has more than one column named {listing(repeated)}. Rename or delete one."
        )
    return names


def plain(name: str) -> str:
    """Drop the letter case of a name, and whatever parts its words.

    Examples
    --------
    >>> plain("Patient ID") == plain("patient_id")
    True
    """
    return re.sub(r"[\s_-]+", "", name).casefold()


def find_column(name: str, names: Sequence[str], source: str) -> str | None:
    """Return the one of `names` that `name` stands for, or None. An exact match comes first."""
    if name in names:
        return name
    wanted = plain(name)
    matches = [option for option in names if plain(option) == wanted]
    if len(matches) > 1:
        raise InputError(f"{source}: {name!r} could mean any of {listing(matches)}. Rename one.")
    return matches[0] if matches else None


def require_column(name: str, names: Sequence[str], source: str, remedy: str = "") -> str:
    """Return the one of `names` that `name` stands for, or refuse it."""
    if (found := find_column(name, names, source)) is None:
        raise InputError(f"{source} has no column {name!r}. {remedy}{suggest(name, names)}")
    return found
