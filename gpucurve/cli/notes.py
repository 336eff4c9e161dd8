"""Print notes on the input."""

import sys
from collections.abc import Iterable

from gpucurve.cli.flags import with_flags


def print_notes(notes: Iterable[str]) -> None:
    """Write to standard error, with any options that the notes name as flags."""
    for note in notes:
        print(f"Note: {with_flags(note)}", file=sys.stderr)
