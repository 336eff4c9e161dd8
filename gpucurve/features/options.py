"""What the user asks of an extraction, and what is then settled for the whole cohort."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, TypeAlias

from gpucurve.errors import InputError, one_of, whole_number
from gpucurve.io.classes import MASK_KINDS, Classes

UNITS = ("pixel", "region", "nuclei")
NUCLEI = ("points", "detected", "lymphocytes")
BACKGROUNDS = ("air", "glass", "none")
REGION_SIZE = 30
ROWS_PER_CLASS = 1000

Feature: TypeAlias = str | Callable[..., Any]


@dataclass(frozen=True, kw_only=True)
class Options:
    """The arguments of `gpucurve.extract` that shape its rows. None leaves one to the cohort."""

    unit: str | None
    features: Sequence[Feature]
    positive: Sequence[str] | None
    background: str | None
    masks: str
    region_size: int
    microns_per_pixel: float | None
    step_mm: float | None
    rows_per_class: int | None
    seed: int
    nuclei: str | None = None
    point_class: Sequence[str] | None = None

    def __post_init__(self) -> None:
        choices = {"unit": UNITS, "background": BACKGROUNDS, "masks": MASK_KINDS, "nuclei": NUCLEI}
        for name, valid in choices.items():
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, one_of(name, value, valid))
        for name in ("microns_per_pixel", "step_mm"):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, Real) and 0 < float(value) < math.inf):
                raise InputError(f"{name} must be a number above 0, not {value!r}.")
        if not self.features or () in (self.positive, self.point_class):
            raise InputError("features, positive and point_class cannot be empty. Leave them out.")


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """How every case of one cohort becomes rows.

    Attributes
    ----------
    is_stained : bool
        Whether the images are bright-field colour, whose stains can be separated.
    channels : dict
        For each sequence, the names of the channels that are used.
    series : list of list of str
        The channels that are time points of one series.
    """

    unit: str
    features: Sequence[Feature]
    classes: Classes
    background: str
    is_stained: bool
    channels: dict[str, list[str]]
    series: list[list[str]]
    region_size: int
    microns_per_pixel: float | None
    step_mm: float | None
    rows_per_class: int | None
    seed: int

    @property
    def side(self) -> int:
        """The side of the square of pixels that one row describes."""
        return self.region_size if self.unit == "region" else 1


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


def class_names(given: Any) -> tuple[str, ...]:
    """Return mask values or labels as text, with 1.0 as "1"."""
    return tuple(str(name).removesuffix(".0") for name in listed(given))


def row_cap(rows_per_class: int | str | None) -> int | None:
    """Check the cap on rows, where ``"all"`` and None lift it."""
    if rows_per_class in (None, "all"):
        return None
    typed = isinstance(rows_per_class, str) and rows_per_class.isdecimal()
    return whole_number(
        "rows_per_class", int(str(rows_per_class)) if typed else rows_per_class, least=1
    )
