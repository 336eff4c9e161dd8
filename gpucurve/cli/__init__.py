"""The command line: one module a command.

A command's module has ``add_arguments(parser)``, and ``main(arguments)``, which returns an exit
status or None. Only the chosen command is imported, so that ``--help`` answers at once. One that
writes a study's report also has ``draws_ahead(arguments)``, which says whether other processes may
draw its figures.
"""

import argparse
import errno
import gc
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

COMMANDS = {
    "demo": "run a whole study on bundled or synthetic data",
    "run": "forecast each classifier's performance from a pilot",
    "forecast": "ask new questions of a finished study, with no retraining",
    "verify": "forecast from pilots of a larger cohort, then measure what happens",
    "compare": "compare two studies of the same patients",
    "manifest": "draft a manifest from a folder of images",
    "extract": "measure the images of a manifest, and store the features",
    "embed": "draw a dataset in three dimensions, by class",
    "train": "fit one classifier to all the patients, and save it",
    "predict": "write a probability map of each image",
    "evaluate": "score a trained model on a labelled cohort",
    "tree": "print a decision tree, with the gain of each split",
    "info": "show which engines work here",
}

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
    # Most objects are made by imports and last to the end, so collecting garbage seldom finds any.
    gc.set_threshold(200_000)
    status = main(is_own_process=True)
    gc.freeze()
    if status == INTERRUPTED:
        # Python would wait for the threads' kernels, which cannot be stopped.
        sys.stdout.flush()
        os._exit(status)
    sys.exit(status)


def main(argv: Sequence[str] | None = None, *, is_own_process: bool = False) -> int:
    """Run one command, and return the exit status."""
    try:
        return _run_command(sys.argv[1:] if argv is None else argv, is_own_process)
    except (InputError, OSError) as error:
        print(f"gpucurve: {_describe(error)}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        print("gpucurve: interrupted.", file=sys.stderr)
        return INTERRUPTED


def _run_command(argv: Sequence[str], is_own_process: bool) -> int:
    parser = argparse.ArgumentParser(
        prog="gpucurve", description=gpucurve.__doc__, epilog="Example: gpucurve demo"
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {gpucurve.__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    for name, purpose in COMMANDS.items():
        commands.add_parser(name, help=purpose)
    if chosen := next((word for word in argv if word in COMMANDS), None):
        module = import_module(f"{__name__}.{chosen}")
        module.add_arguments(commands.choices[chosen])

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
    if is_own_process and hasattr(module, "draws_ahead") and module.draws_ahead(arguments):
        from gpucurve.report.drawing import start_server

        start_server()
    return module.main(arguments) or 0


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        remedy = " Make room, and run the same command to go on." if is_full else ""
        return f"{error.filename}: {error.strerror}.{remedy}"
    from gpucurve.cli.flags import with_flags

    return with_flags(str(error))
