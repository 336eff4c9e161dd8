"""The error that bad input raises, and the pieces of its messages."""

import difflib
from collections.abc import Collection, Iterable
from numbers import Integral


class InputError(ValueError):
    """The data or the options cannot be used. The message names the cause and the remedy."""


def whole_number(name: str, value: object, *, least: int, most: int | None = None) -> int:
    """Return an option's value as an int, or refuse it."""
    whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if whole and not isinstance(value, bool):
        number: int = int(value)  # type: ignore[call-overload]
        if least <= number and (most is None or number <= most):
            return number
    allowed = f"of at least {least}" if most is None else f"from {least} to {most:,}"
    raise InputError(f"{name} must be a whole number {allowed}, not {value!r}.")


def one_of(name: str, value: object, valid: Collection[str]) -> str:
    """Return the valid choice that an option names, whatever its letter case, or refuse it."""
    choice = str(value).lower().replace("-", "_")
    if choice not in valid:
        raise InputError(f"There is no {name} {value!r}. {suggest(str(value), valid)}")
    return choice


def suggest(name: str, valid: Iterable[str]) -> str:
    """Return a sentence that offers the valid names nearest to a mistyped one.

    Examples
    --------
    >>> suggest("svm-rfb", ["svm-rbf", "knn"])
    "Did you mean 'svm-rbf'?"
    >>> suggest("boost", ["svm-rbf", "knn"])
    "Choose from 'svm-rbf', 'knn'."
    """
    names = {option.casefold(): option for option in valid}
    if near := difflib.get_close_matches(name.casefold(), names):
        return f"Did you mean {' or '.join(repr(names[option]) for option in near)}?"
    return f"Choose from {listing(names.values())}."


def listing(names: Iterable[object], most: int = 8) -> str:
    """Quote the first few names, and count the rest.

    Examples
    --------
    >>> listing("abcd", most=2)
    "'a', 'b' and 2 more"
    """
    quoted = [repr(str(name)) for name in names]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest
