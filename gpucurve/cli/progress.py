"""Show how far long work has come."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[int, int], None]]:
    """Yield the function of (done, total) that moves the bar of a single stage."""
    with staged_progress_bar() as report:
        yield functools.partial(report, description)


@contextmanager
def staged_progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """Draw a bar on standard error, and yield the function of (stage, done, total) that moves it.

    The bar is erased at the end, and is not drawn at all into a file or a pipe.
    """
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
        task = progress.add_task("Reading", total=None)

        def report(stage: str, done: int, total: int) -> None:
            if stage != progress.tasks[0].description:
                progress.reset(task, description=stage)  # the last stage's speed says nothing
            progress.update(task, completed=done, total=total)

        yield report
