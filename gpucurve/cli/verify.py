"""``gpucurve verify``: forecast from pilots of a cohort, then measure."""

import argparse
import json
from pathlib import Path

from gpucurve.api.options import VERIFY
from gpucurve.cli.flags import add_flags, keywords


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Forecast from random pilots of a cohort, and show what then really happens."
    )
    parser.epilog = "Example: gpucurve verify cohort.csv --pilot 40 --at 200 -o check"
    parser.add_argument("input", type=Path, help="A feature table, a manifest or a cohort file.")
    parser.add_argument("--json", action="store_true", help="Print the summary alone, as JSON.")
    add_flags(parser, VERIFY, required=("pilot", "at"))


def main(arguments: argparse.Namespace) -> None:
    from gpucurve.api.verify import verify
    from gpucurve.cli.progress import staged_progress_bar
    from gpucurve.cli.terminal import plain_console, print_verification
    from gpucurve.study.verification import summarise_verification

    with staged_progress_bar() as progress:
        verification = verify(arguments.input, progress=progress, **keywords(arguments, VERIFY))
    if arguments.json:
        print(json.dumps(verification.summary(), indent=2))
        return
    print_verification(summarise_verification(verification))
    if arguments.output:
        plain_console().print(f"Saved in {arguments.output}")
