"""Gather what is wrong with a list of cases, so that the user is told all of it at once."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from gpucurve.errors import InputError

MOST_SHOWN = 50


class Problems:
    """The messages found so far, about the cases of one `manifest` or about loose images.

    Examples
    --------
    >>> problems = Problems()
    >>> problems.add("Case 'a'", "the mask is blank.")
    >>> with problems.catching("Case 'b'"):
    ...     raise InputError("b.png does not exist.")
    >>> problems.raise_if_any()
    Traceback (most recent call last):
    gpucurve.errors.InputError: The input has 2 problems:
    - Case 'a': the mask is blank.
    - Case 'b': b.png does not exist.
    """

    def __init__(self, manifest: Path | None = None, messages: Iterable[str] = ()) -> None:
        self._manifest, self.messages = manifest, list(messages)

    def __bool__(self) -> bool:
        return bool(self.messages)

    def add(self, place: str | None, message: str) -> None:
        """Record a problem. `place` names the case that has it, unless the message does."""
        self.messages.append(f"{place}: {message}" if place else message)

    @contextmanager
    def catching(self, place: str | None = None) -> Iterator[None]:
        """Record an `InputError` that the block raises, and carry on after the block."""
        try:
            yield
        except InputError as error:
            self.add(place, str(error))

    def raise_if_any(self) -> None:
        """Raise one `InputError` that lists the problems."""
        messages = self.messages
        if len(messages) == 1:
            raise InputError(messages[0])
        if messages:
            lines = [f"{self._manifest or 'The input'} has {len(messages):,} problems:"]
            prefix = f"{self._manifest}, " if self._manifest else ""
            lines += [f"- {message.removeprefix(prefix)}" for message in messages[:MOST_SHOWN]]
            if len(messages) > MOST_SHOWN:
                lines.append(f"- and {len(messages) - MOST_SHOWN:,} more.")
            raise InputError("\n".join(lines))
