"""Checks of an option's value. Each returns the value in its proper type, or refuses it."""

import math
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

from gpucurve.errors import InputError, suggest


def whole_number(name: str, value: object, *, least: int, most: int | None = None) -> int:
    is_whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if is_whole and not isinstance(value, bool):
        number: int = int(value)  # type: ignore[call-overload]
        if least <= number and (most is None or number <= most):
            return number
    allowed = f"of at least {least}" if most is None else f"from {least} to {most:,}"
    raise InputError(f"`{name}` must be a whole number {allowed}, not {value!r}.")


def positive_number(name: str, value: object) -> float:
    if not (isinstance(value, Real) and 0 < float(value) < math.inf):
        raise InputError(f"`{name}` must be a number above 0, not {value!r}.")
    return float(value)


def proportion(name: str, value: object) -> float:
    if not (isinstance(value, Real) and 0 < float(value) < 1):
        raise InputError(f"`{name}` must be between 0 and 1, such as 0.1 for 10%, not {value!r}.")
    return float(value)


def high_probability(name: str, value: object) -> float:
    if not (isinstance(value, Real) and 0.5 <= float(value) < 1):
        raise InputError(f"`{name}` must be at least 0.5 and below 1, such as 0.8, not {value!r}.")
    return float(value)


def one_of(name: str, value: object, choices: Iterable[str]) -> str:
    """Accept a choice in any letter case, and with hyphens or underscores."""
    spellings = {choice.replace("-", "_"): choice for choice in choices}
    if (choice := spellings.get(str(value).lower().replace("-", "_"))) is None:
        raise InputError(f"There is no {name} {value!r}. {suggest(str(value), spellings.values())}")
    return choice


def listed(given: Any) -> tuple[Any, ...]:
    """Return one item, several, or the comma-separated parts of a text, as a tuple.

    Examples
    --------
    >>> listed("1, 2"), listed(1), listed(["a,b", "c"])
    (('1', '2'), (1,), ('a,b', 'c'))
    """
    if isinstance(given, str):
        return tuple(filter(None, map(str.strip, given.split(","))))
    return tuple(given) if isinstance(given, Iterable) else (given,)
