"""The error that bad input raises, and the pieces that messages are made of."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """The data or the options cannot be used. The message names the cause and the remedy.

    A message names an option in backquotes, as a Python keyword: `seed`, or `patient='none'`.
    The command line rewrites these as flags.
    """


class UnfamiliarInputWarning(UserWarning):
    """A model was applied to something that is unlike all that it was trained on."""


def keyword(name: str, value: object) -> str:
    """Write an option with its value, for a message.

    Examples
    --------
    >>> keyword("patient", "none")
    "`patient='none'`"
    """
    return f"`{name}={value!r}`"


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
    return f"Choose from {listing(names.values(), most=12)}."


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


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """Write a number with its noun.

    Examples
    --------
    >>> counted(1, "patient"), counted(1200, "patient"), counted(2, "class", "classes")
    ('1 patient', '1,200 patients', '2 classes')
    """
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
