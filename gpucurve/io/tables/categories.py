"""Number the classes or the patients in a column, however each was typed."""

import re
from dataclasses import dataclass
from unicodedata import normalize

import numpy as np

from gpucurve.errors import InputError, listing
from gpucurve.io.tables.frame import Column, Frame, distinct

MOST_CLASSES = 64
# Scores such as 0, 0.5, 1 are classes, but more fractions than this are a measurement.
MOST_FRACTIONS = 10

# "None" and "-" are absent on purpose: they are the names of real classes.
BLANKS = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "?", "inf", "-inf"})
DECIMAL = re.compile(r"-?\d*[.,]?\d+(e[-+]?\d+)?")
FRACTION = re.compile(r"[-+\u2212]?\d*[.,]\d*[1-9]\d*([eE][-+]?\d+)?")
# Spaces, invisible characters and a closing full stop.
IGNORED = re.compile(r"[\s\x00\u200b-\u200f\ufeff]|\.$")
NEEDLESS_ZEROS = re.compile(r"(?<=\d)[.,]0+$")


@dataclass(frozen=True, eq=False)
class Categories:
    """The sorted names in a column, and each row's place among them: -1 where it is blank."""

    names: tuple[str, ...]
    codes: np.ndarray
    respelled: tuple[tuple[str, str], ...] = ()

    @property
    def repeats(self) -> bool:
        """Whether any name is on more than one row."""
        return len(self.names) < int(np.count_nonzero(self.codes >= 0))

    def notes(self, kind: str) -> list[str]:
        """Say which spellings were taken for the same thing."""
        if not self.respelled:
            return []
        spelling, name = self.respelled[0]
        return [
            f"{kind} that differ only in letter case, spaces or a full stop were joined, "
            f"such as {spelling!r} and {name!r}."
        ]


def categorise(column: Column) -> Categories:
    """Group a column's values, whatever their letter case and spaces."""
    return group(*distinct(column))


def group(values: list[str], codes: np.ndarray) -> Categories:
    """Join the spellings of each value under the commonest one.

    Examples
    --------
    >>> group(["10", "007", "7", "7.0", "NA"], np.arange(5))
    Categories(names=('007', '7', '10'), codes=array([ 2,  0,  1,  1, -1]), respelled=())
    """
    spellings = [NEEDLESS_ZEROS.sub("", value) for value in values]
    keys = [*map(folded, values)]
    by_count = np.argsort(np.bincount(codes), kind="stable").tolist()
    names = {keys[at]: spellings[at] for at in by_count if keys[at] not in BLANKS}

    ordered = sorted(names)
    if all(map(DECIMAL.fullmatch, ordered)):
        ordered.sort(key=lambda key: float(key.replace(",", ".")))
    places = {key: place for place, key in enumerate(ordered)}
    return Categories(
        names=tuple(names[key] for key in ordered),
        codes=np.array([places.get(key, -1) for key in keys])[codes],
        respelled=tuple(
            (spelling, names[key])
            for spelling, key in zip(spellings, keys, strict=True)
            if names.get(key, spelling) != spelling
        ),
    )


def folded(value: str) -> str:
    """Return what all the spellings of a value have in common."""
    return IGNORED.sub("", normalize("NFKC", NEEDLESS_ZEROS.sub("", value))).casefold()


def complete(frame: Frame, name: str, column: Column, kind: str) -> Categories:
    """Categorise a column in which every row needs a value."""
    categories = categorise(column)
    if len(blanks := np.flatnonzero(categories.codes < 0)):
        others = f", as on {len(blanks) - 1:,} more" if len(blanks) > 1 else ""
        raise InputError(
            f"{frame.place(blanks[0], name)}: the {kind} is missing "
            f"({str(column[blanks[0]])!r}){others}. Fill it in, or delete the row."
        )
    return categories


def read_classes(frame: Frame, name: str, column: Column) -> Categories:
    """Categorise the labels, and refuse a measurement or an ID in their place."""
    classes = complete(frame, name, column, "label")
    n_fractions = sum(bool(FRACTION.fullmatch(value)) for value in classes.names)
    most = min(MOST_CLASSES, max(frame.n_rows // 2, 2))
    if len(classes.names) > most or n_fractions > MOST_FRACTIONS:
        raise InputError(
            f"The label {name!r} of {frame.source} takes {len(classes.names):,} values in "
            f"{frame.n_rows:,} rows ({listing(classes.names, 3)}), like a measurement or an ID. "
            f"Choose a label with at most {MOST_CLASSES} classes, each on several rows, or cut "
            "this one into classes."
        )
    return classes
