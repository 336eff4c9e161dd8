"""Remarks on the input, which tell the user what was assumed, left out or found suspicious."""

from enum import StrEnum
from typing import Any, Self


class NoteKind(StrEnum):
    """What a note is about. Code tests the kind, and never the wording."""

    READING = "reading"  # how a file or a column was understood
    PATIENTS = "patients"  # how the rows were assigned to patients
    SITES = "sites"  # how the patients were assigned to sites
    LABELS = "labels"  # how the classes were read or matched, and which have no rows
    LEFT_OUT = "left out"  # columns, pixels, cases or patients that give no data
    PATIENTS_LEFT_OUT = "patients left out"  # counted with the reason, for the answer to repeat
    MASKS = "masks"  # masks that are empty, soft, or partly unusable
    RESOLUTION = "resolution"  # a pixel size that was assumed, or that differs between cases
    NUCLEI = "nuclei"  # where the nuclei came from, and which cases have too few
    REPEATED_IMAGES = "repeated images"  # an image that one patient has twice
    MISSING_FILES = "missing files"  # gaps in a drafted manifest
    SAMPLING = "sampling"
    SYNTHETIC = "synthetic"
    # Only the audit of the features gives these four, and it gives each at most once.
    MISSING_VALUES = "missing values"
    CONSTANT_FEATURES = "constant features"
    LEAK = "leak"  # a feature that may have been derived from the label
    DUPLICATES = "duplicates"  # rows of different patients that have the same features
    OTHER = "other"  # from a file that stores no kinds, or from the user


class Note(str):
    """A remark in whole sentences. It is a string that also has a `kind`.

    The remark may name patients, cases or files. `shareable` says the same without any of those
    names, and is the only form that reports hold. If it is empty, reports leave the note out.

    Examples
    --------
    >>> note = Note("Each row counts as one patient.", NoteKind.PATIENTS)
    >>> note, note.kind is NoteKind.PATIENTS
    ('Each row counts as one patient.', True)
    """

    kind: NoteKind
    shareable: str

    def __new__(cls, text: str, kind: NoteKind = NoteKind.OTHER, shareable: str = "") -> Self:
        note = super().__new__(cls, text)
        note.kind, note.shareable = NoteKind(kind), shareable
        return note

    @classmethod
    def public(cls, text: str, kind: NoteKind) -> Self:
        """Return a note that names no patient, case or file, and so can be shared as it is."""
        return cls(text, kind, text)

    def __getnewargs__(self) -> tuple[Any, ...]:
        return str(self), self.kind, self.shareable


def as_notes(texts: Any) -> tuple[Note, ...]:
    """Return notes as they are, and plain strings as notes of no particular kind."""
    return tuple(text if isinstance(text, Note) else Note(text) for text in texts)
