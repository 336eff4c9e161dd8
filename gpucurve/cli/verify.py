"""``gpucurve verify``: forecast from pilots of a cohort, then measure."""

import argparse
import json

from gpucurve.cli.run import add_study_arguments, study_keywords


def add_parser(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser(
        "verify",
        help="forecast from N patients of a cohort, then measure at M",
        description="Forecast from random pilots of a cohort, and show what then really happens.",
        epilog="Example: gpucurve verify cohort.csv --pilot 40 --at 200 -o check",
    )
    parser.add_argument("--pilot", type=int, required=True, metavar="N", help="patients in a pilot")
    parser.add_argument("--at", type=int, required=True, metavar="M", help="patients to measure at")
    parser.add_argument("--pilots", type=int, default=5, metavar="K", help="how many (default: 5)")
    add_study_arguments(parser, without=("at", "target_error"))


def main(arguments: argparse.Namespace) -> None:
    from gpucurve.cli.progress import staged_progress_bar
    from gpucurve.report.terminal import plain_console, print_verification
    from gpucurve.verification import verify

    with staged_progress_bar() as progress:
        summary = verify(
            arguments.input,
            pilot=arguments.pilot,
            pilots=arguments.pilots,
            progress=progress,
            **study_keywords(arguments),
        ).summary()
    if arguments.json:
        print(json.dumps(summary, indent=2))
        return
    print_verification(summary)
    if arguments.output:
        plain_console().print(f"Saved in {arguments.output}")
