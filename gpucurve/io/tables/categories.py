"""Number the classes or the patients in a column, treating different spellings as one value."""

import re
from dataclasses import dataclass
from unicodedata import normalize

import numpy as np

from gpucurve.data.notes import Note, NoteKind
from gpucurve.errors import InputError, counted, listing
from gpucurve.io.tables.frame import Column, Frame, distinct_texts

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
    """The distinct values of a column.

    Attributes
    ----------
    names : tuple of str
        In sorted order.
    codes : ndarray of int, (n_rows,)
        Each row's index in `names`, or -1 where the cell is blank.
    respelled : tuple of (str, str)
        Each spelling that was merged into another, with the name that it now has.
    """

    names: tuple[str, ...]
    codes: np.ndarray
    respelled: tuple[tuple[str, str], ...] = ()

    @property
    def repeats(self) -> bool:
        """Whether any name is on more than one row."""
        return len(self.names) < int(np.count_nonzero(self.codes >= 0))

    def notes(self, subject: str, kind: NoteKind) -> list[Note]:
        """Say that spellings were merged, if any were. `subject` is a plural such as "Labels"."""
        if not self.respelled:
            return []
        spelling, name = self.respelled[0]
        text = (
            f"{subject} that differ only in letter case, spaces or a full stop were joined, "
            f"such as {spelling!r} and {name!r}."
        )
        return [Note(text, kind)]


def categorise(column: Column) -> Categories:
    """Group a column's values, whatever their letter case and spaces."""
    return merge_spellings(*distinct_texts(column))


def merge_spellings(values: list[str], codes: np.ndarray) -> Categories:
    """Merge the spellings of each value under the commonest one. `codes` index `values`.

    Examples
    --------
    >>> merge_spellings(["10", "007", "7", "7.0", "NA"], np.arange(5))
    Categories(names=('007', '7', '10'), codes=array([ 2,  0,  1,  1, -1]), respelled=())
    """
    spellings = [NEEDLESS_ZEROS.sub("", value) for value in values]
    keys = [*map(_without_case_or_spaces, spellings)]
    by_count = np.argsort(np.bincount(codes), kind="stable").tolist()
    names = {keys[index]: spellings[index] for index in by_count if keys[index] not in BLANKS}

    ordered = sorted(names)
    if all(map(DECIMAL.fullmatch, ordered)):
        ordered.sort(key=lambda key: float(key.replace(",", ".")))
    indexes = {key: index for index, key in enumerate(ordered)}
    return Categories(
        names=tuple(names[key] for key in ordered),
        codes=np.array([indexes.get(key, -1) for key in keys])[codes],
        respelled=tuple(
            (spelling, names[key])
            for spelling, key in zip(spellings, keys, strict=True)
            if names.get(key, spelling) != spelling
        ),
    )


def normalise_value(value: str) -> str:
    """Return the form that all the spellings of a value share, for comparing them."""
    return _without_case_or_spaces(NEEDLESS_ZEROS.sub("", value))


def _without_case_or_spaces(spelling: str) -> str:
    return IGNORED.sub("", normalize("NFKC", spelling)).casefold()


def categorise_required(frame: Frame, name: str, column: Column, kind: str) -> Categories:
    """Categorise a column in which every row needs a value."""
    categories = categorise(column)
    if len(blanks := np.flatnonzero(categories.codes < 0)):
        others = f", as it is on {counted(len(blanks) - 1, 'more row')}" if len(blanks) > 1 else ""
        raise InputError(
            f"{frame.place(blanks[0], name)}: the {kind} is missing "
            f"({str(column[blanks[0]])!r}){others}. Fill it in, or delete the row."
        )
    return categories


def read_classes(frame: Frame, name: str, column: Column) -> Categories:
    """Categorise the labels, and refuse a measurement or an ID in their place."""
    classes = categorise_required(frame, name, column, "label")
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
