"""Draw a study's figures, in other processes if the command line has made ready for that.

Importing Matplotlib and drawing take longer than a small study does. So the command line starts a
server that does the import while the study runs, and forks it once for each figure. A program that
imports gpucurve starts no process, since that would import the program's own script again.

A figure that another process does not deliver is drawn here, so a study is never lost to one.
"""

import contextlib
import functools
import multiprocessing
import os
import signal
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

type Drawing = Callable[[], dict[str, bytes]]
"""Waits for a figure, and returns its files' contents by their suffixes."""

_server: Any = None


def start_server() -> None:
    """Begin to import Matplotlib in another process, on systems that can fork one."""
    global _server
    if "forkserver" not in multiprocessing.get_all_start_methods():
        return
    from multiprocessing import forkserver

    os.environ["PYTHONSAFEPATH"] = "1"  # or a `random.py` in the user's folder would be imported
    forkserver.set_forkserver_preload(["gpucurve.report.figures.warm_up"])
    with contextlib.suppress(OSError):
        forkserver.ensure_running()
        _server = multiprocessing.get_context("forkserver")


def begin(name: str, *arguments: Any) -> Drawing:
    """Begin one of the figures in `report.figures.of_study`."""
    draw = functools.partial(_draw, name, arguments)
    if _server is None:
        return draw
    receiver, sender = _server.Pipe(duplex=False)
    with sender, contextlib.suppress(OSError, EOFError):
        _server.Process(target=_send, args=(sender, draw), daemon=True).start()
    return functools.partial(_receive, receiver, draw)


def _draw(name: str, arguments: tuple[Any, ...]) -> dict[str, bytes]:
    from gpucurve.report.figures.of_study import contents_of

    return contents_of(name, *arguments)


def _send(sender: Connection, draw: Drawing) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it without a traceback
    with contextlib.suppress(BrokenPipeError):
        sender.send(draw())


def _receive(receiver: Connection, draw: Drawing) -> dict[str, bytes]:
    with receiver, contextlib.suppress(OSError, EOFError):
        return dict(receiver.recv())
    return draw()
