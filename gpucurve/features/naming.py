"""Notes about some of a cohort's cases or patients, with a form that only counts them."""

from collections.abc import Sequence

from gpucurve.data.notes import Note, NoteKind
from gpucurve.errors import counted, listing


def note_naming(text: str, names: Sequence[str], noun: str, kind: NoteKind) -> Note:
    """Put the number and the first few of the names in the place of ``{}``.

    Examples
    --------
    >>> note = note_naming("The masks of {} are empty.", ["Smith"], "case", NoteKind.MASKS)
    >>> note, note.shareable
    ("The masks of 1 case ('Smith') are empty.", 'The masks of 1 case are empty.')
    """
    number = counted(len(names), noun)
    return Note(text.format(f"{number} ({listing(names, 3)})"), kind, text.format(number))
