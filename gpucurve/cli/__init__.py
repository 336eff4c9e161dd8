"""The command line: one module a command.

A command's module has ``add_parser(commands)``, which adds a subparser named after the module,
and ``main(arguments)``, which returns an exit status or None. It imports NumPy and the like inside
``main``, so that ``--help`` answers at once.
"""

import argparse
import errno
import io
import logging
import os
import re
import signal
import sys
import threading
from collections.abc import Sequence
from importlib import import_module

import gpucurve
from gpucurve.errors import InputError, suggest

COMMANDS: tuple[str, ...] = (
    "demo",
    "run",
    "forecast",
    "verify",
    "manifest",
    "extract",
    "embed",
    "train",
    "predict",
    "tree",
    "info",
)

BAD_INPUT = 2
INTERRUPTED = 130


class _CompileNotice(logging.Handler):
    """Explains, once, the wait for kernels that are not in the cache."""

    def emit(self, record: logging.LogRecord) -> None:
        logging.getLogger(record.name).removeHandler(self)
        print("Compiling kernels for this machine. Later runs will reuse them.", file=sys.stderr)


def _interrupt_again(unraisable: "sys.UnraisableHookArgs") -> None:
    """Python drops a Ctrl-C that strikes while an object is being freed."""
    if isinstance(unraisable.exc_value, KeyboardInterrupt):
        threading.Timer(0.01, os.kill, (os.getpid(), signal.SIGINT)).start()
    else:
        sys.__unraisablehook__(unraisable)


def launch() -> None:
    """Run the command line as a process of its own."""
    kernels = logging.getLogger("gpucurve_kernels")
    kernels.setLevel(logging.INFO)
    kernels.addHandler(_CompileNotice())
    sys.unraisablehook = _interrupt_again
    status = main()
    if status == INTERRUPTED:
        # Python would wait for the threads' kernels, which cannot be stopped.
        sys.stdout.flush()
        os._exit(status)
    sys.exit(status)


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return the exit status."""
    parser = argparse.ArgumentParser(
        prog="gpucurve", description=gpucurve.__doc__, epilog="Example: gpucurve demo"
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {gpucurve.__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    modules = {name: import_module(f"{__name__}.{name}") for name in COMMANDS}
    for module in modules.values():
        module.add_parser(commands)

    arguments, unknown = parser.parse_known_args(argv)
    if unknown:
        own = commands.choices.get(arguments.command, parser)
        flags = re.findall(r"--[a-z][\w-]*", own.format_usage())
        own.error(f"there is no option {unknown[0]!r}. {suggest(unknown[0].split('=')[0], flags)}")
    if arguments.command is None:
        parser.print_help(sys.stderr)
        return BAD_INPUT
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A class may be named in a script that the terminal's encoding lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return modules[arguments.command].main(arguments) or 0
    except (InputError, OSError) as error:
        print(f"gpucurve: {_describe(error)}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        print("gpucurve: interrupted.", file=sys.stderr)
        return INTERRUPTED


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        remedy = " Make room, and run the same command to go on." * is_full
        return f"{error.filename}: {error.strerror}.{remedy}"
    return str(error)
