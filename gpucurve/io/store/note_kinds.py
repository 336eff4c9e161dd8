"""Give stored notes their kinds, which files from gpucurve 0.1.0 do not hold."""

from collections.abc import Sequence

from gpucurve.data.notes import Note, NoteKind

# How the notes of the feature audit began in 0.1.0. No other kind affects what the program does.
OLD_OPENINGS = {
    "Missing or infinite values": NoteKind.MISSING_VALUES,
    "Constant or empty": NoteKind.CONSTANT_FEATURES,
    "Possible leak": NoteKind.LEAK,
    "Rows that exactly duplicate": NoteKind.DUPLICATES,
}


def stored_notes(
    texts: Sequence[str], kinds: Sequence[str] = (), shareable: Sequence[str] = ()
) -> tuple[Note, ...]:
    """Pair notes with their stored kinds, or recognise their wording if those are absent.

    A kind that only a later release knows is read as `NoteKind.OTHER`.
    """
    if len(kinds) != len(texts):
        kinds = [*map(_kind_by_wording, texts)]
    if len(shareable) != len(texts):
        shareable = [""] * len(texts)
    known = set(NoteKind)
    return tuple(
        Note(text, NoteKind(kind) if kind in known else NoteKind.OTHER, public)
        for text, kind, public in zip(texts, kinds, shareable, strict=True)
    )


def _kind_by_wording(text: str) -> NoteKind:
    kinds = (kind for opening, kind in OLD_OPENINGS.items() if text.startswith(opening))
    return next(kinds, NoteKind.OTHER)
