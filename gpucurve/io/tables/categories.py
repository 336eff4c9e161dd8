"""Number the classes or the patients in a column, treating different spellings as one value."""

import re
from dataclasses import dataclass
from unicodedata import normalize

import numpy as np

from gpucurve.data.notes import Note, NoteKind
from gpucurve.errors import InputError, counted, listing
from gpucurve.io.tables.frame import Column, Frame, Texts, as_texts
from gpucurve.io.tables.id_forms import order_if_regular

MOST_CLASSES = 64
# Scores such as 0, 0.5, 1 are classes, but more fractions than this are a measurement.
MOST_FRACTIONS = 10

# "None" and "-" are absent on purpose: they are the names of real classes.
BLANKS = frozenset(
    {"", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "?", "inf", "-inf"}
    | {"[notavailable]", "[notapplicable]", "[notevaluated]", "[unknown]", "[discrepancy]"}
)
DECIMAL = re.compile(r"-?\d*[.,]?\d+(e[-+]?\d+)?")
FRACTION = re.compile(r"[-+\u2212]?\d*[.,]\d*[1-9]\d*([eE][-+]?\d+)?")
# Spaces, invisible characters and a closing full stop.
IGNORED = re.compile(r"[\s\x00\u200b-\u200f\ufeff]|\.$")
NEEDLESS_ZEROS = re.compile(r"(?<=\d)[.,]0+$")
INVISIBLE = re.compile(r"[\x00\u200b-\u200f\ufeff]")
# Punctuation matters only between two numbers, and as the sign of a number.
PUNCTUATION = re.compile(r"(?P<kept>(?<=\d)[-\s_./\u2013]+(?=\d)|^-(?=\d))|[-\s_./\u2013]+")
LEADING_ZEROS = re.compile(r"(?<!\d)0+(?=\d)")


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
        text = f"{subject} that differ only in how they are written were joined"
        return [Note(f"{text}, such as {spelling!r} and {name!r}.", kind, f"{text}.")]


def categorise(column: Column, *, are_ids: bool = False) -> Categories:
    """Group a column's values under their commonest spellings, whatever their case and spaces.

    IDs are also merged if they differ only in punctuation or leading zeros.

    Examples
    --------
    >>> categorise(Texts.of(["10", "007", "7", "7.0", "NA"]))
    Categories(names=('007', '7', '10'), codes=array([ 2,  0,  1,  1, -1]), respelled=())
    >>> categorise(Texts.of(["P-1", "P01", "1-11", "11-1"]), are_ids=True).codes
    array([2, 2, 0, 1])
    """
    texts = as_texts(column)
    if (order := order_if_regular(texts.values)) is None:
        return _merge_spellings(texts, are_ids)
    if (np.diff(order) > 0).all():
        return Categories(tuple(texts.values), texts.codes)
    places = np.empty(len(order), np.intp)
    places[order] = np.arange(len(order))
    names = np.fromiter(texts.values, object, len(order))[order]
    return Categories(tuple(names.tolist()), places[texts.codes])


def _merge_spellings(texts: Texts, are_ids: bool) -> Categories:
    values, codes = texts.values, texts.codes
    spellings = [NEEDLESS_ZEROS.sub("", value) for value in values]
    plain = [*map(_without_case_or_spaces, spellings)]
    keys = [*map(normalise_id, spellings)] if are_ids else plain
    by_count = np.argsort(np.bincount(codes, minlength=len(values)), kind="stable").tolist()
    chosen = {keys[index]: index for index in by_count if plain[index] not in BLANKS}

    order = sorted(chosen.values(), key=plain.__getitem__)
    if all(DECIMAL.fullmatch(plain[index]) for index in order):
        order.sort(key=lambda index: float(plain[index].replace(",", ".")))
    indexes = {keys[index]: place for place, index in enumerate(order)}
    return Categories(
        names=tuple(spellings[index] for index in order),
        codes=np.array([indexes.get(key, -1) for key in keys])[codes],
        respelled=tuple(
            (spelling, spellings[chosen[key]])
            for spelling, key in zip(spellings, keys, strict=True)
            if key in chosen and spellings[chosen[key]] != spelling
        ),
    )


def is_determined(codes: np.ndarray, *, by: np.ndarray) -> bool:
    """Whether rows that have the same code in `by` also have the same one in `codes`."""
    own = np.zeros(by.max(initial=0) + 2, codes.dtype)
    own[by] = codes
    return bool((own[by] == codes).all())


def normalise_value(value: str) -> str:
    """Return the form that all the spellings of a value share, for comparing them."""
    return _without_case_or_spaces(NEEDLESS_ZEROS.sub("", value))


def normalise_id(value: str) -> str:
    """Return an ID without its letter case, its leading zeros and its needless punctuation."""
    text = INVISIBLE.sub("", normalize("NFKC", value)).casefold()
    return LEADING_ZEROS.sub("", PUNCTUATION.sub(lambda it: "-" if it["kept"] else "", text))


def _without_case_or_spaces(spelling: str) -> str:
    return IGNORED.sub("", normalize("NFKC", spelling)).casefold()


def categorise_required(frame: Frame, name: str, column: Column, kind: str) -> Categories:
    """Categorise a column in which every row needs a value."""
    categories = categorise(column, are_ids=kind == "patient")
    if len(blanks := np.flatnonzero(categories.codes < 0)):
        others = f", as it is on {counted(len(blanks) - 1, 'more row')}" if len(blanks) > 1 else ""
        raise InputError(
            f"{frame.place(blanks[0], name)}: the {kind} is missing "
            f"({as_texts(column)[blanks[0]]!r}){others}. Fill it in, or delete the row."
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
