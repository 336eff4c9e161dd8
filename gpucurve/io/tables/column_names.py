"""Match the names of columns, whatever their letter case, spaces, hyphens and underscores."""

from collections import Counter
from collections.abc import Collection, Iterable

from gpucurve.errors import InputError, listing, suggest


def column_names(header: Iterable[object], source: str) -> list[str]:
    """Tidy the spaces in a header, name blank columns by position, and refuse a repeated name."""
    names = [
        " ".join(str(name).split()) or f"Unnamed: {place}" for place, name in enumerate(header)
    ]
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise InputError(
            f"{source} has more than one column named {listing(repeated)}. Rename or delete one."
        )
    return names


def normalise_name(name: str) -> str:
    """Return a name in lower case, with no spaces, hyphens or underscores.

    Examples
    --------
    >>> normalise_name("Patient ID") == normalise_name("patient_id")
    True
    """
    return "".join(name.split()).replace("_", "").replace("-", "").casefold()


def find_column(name: str, names: Collection[str], source: str) -> str | None:
    """Return the one of `names` that `name` stands for, or None. An exact match comes first."""
    if name in names:
        return name
    wanted = normalise_name(name)
    matches = [option for option in names if normalise_name(option) == wanted]
    if len(matches) > 1:
        raise InputError(f"{source}: {name!r} could mean any of {listing(matches)}. Rename one.")
    return matches[0] if matches else None


def require_column(name: str, names: Collection[str], source: str, remedy: str = "") -> str:
    """Return the one of `names` that `name` stands for, or refuse it."""
    if (found := find_column(name, names, source)) is None:
        raise InputError(f"{source} has no column {name!r}. {remedy}{suggest(name, names)}")
    return found
