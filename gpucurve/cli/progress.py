"""Show how far long work has come."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from gpucurve.cli.flags import with_flags


class Bar:
    """Call it with a stage's name, the work done in that stage, and its work in all."""

    def __init__(self, progress: Progress, speech: TextIO) -> None:
        self._progress, self._speech = progress, speech
        self._task = progress.add_task("Reading", total=None)

    def __call__(self, stage: str, done: int, total: int) -> None:
        if stage != self._progress.tasks[0].description:
            # The last stage's speed says nothing, and nor does work that an earlier run did.
            self._progress.reset(self._task, description=stage, completed=done)
        self._progress.update(self._task, completed=done, total=total)

    def say(self, text: str) -> None:
        """Print above the bar."""
        self._progress.live.stop()
        print(with_flags(text), file=self._speech, flush=True)
        if not self._progress.disable:
            self._progress.live.start(refresh=True)


@contextmanager
def staged_progress_bar(speech: TextIO | None = None) -> Iterator[Bar]:
    """Draw a bar on standard error. It is erased at the end, and never goes into a file or pipe."""
    console = Console(stderr=True)
    with Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
        TextColumn("left"),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_terminal,
    ) as progress:
        yield Bar(progress, speech or sys.stdout)
