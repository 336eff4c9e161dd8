"""The command line: one module a command.

A command's module has ``add_parser(commands)``, which adds a subparser named after the module,
and ``main(arguments)``, which returns an exit status or None. It imports NumPy and the like inside
``main``, so that ``--help`` answers at once.
"""

import argparse
import io
import sys
from collections.abc import Sequence
from importlib import import_module

import gpucurve

from ..errors import InputError

COMMANDS: tuple[str, ...] = (
    "demo",
    "run",
    "forecast",
    "verify",
    "extract",
    "embed",
    "train",
    "predict",
    "tree",
    "info",
)

BAD_INPUT = 2
INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return the exit status."""
    parser = argparse.ArgumentParser(prog="gpucurve", description=gpucurve.__doc__)
    parser.add_argument("--version", action="version", version=f"%(prog)s {gpucurve.__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    modules = {name: import_module(f"{__name__}.{name}") for name in COMMANDS}
    for module in modules.values():
        module.add_parser(commands)

    arguments = parser.parse_args(argv)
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
        return f"{error.filename}: {error.strerror}."
    return str(error)
