"""``gpucurve forecast``: new questions of a finished study."""

import argparse
import json
from pathlib import Path

from gpucurve.errors import InputError


def add_parser(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser(
        "forecast",
        help="ask new questions of a finished study, with no retraining",
        description="Forecast at another size, or plan for a target error. No file is changed.",
        epilog="Example: gpucurve forecast study --at 300 --target-error 0.1",
    )
    parser.add_argument("study", type=Path, metavar="DIR", help="a study's folder, or its study.h5")
    parser.add_argument(
        "--at", type=int, metavar="N", help="training patients (default: as in the study)"
    )
    parser.add_argument(
        "--target-error", type=float, metavar="E", help="say how many patients reach this error"
    )
    parser.add_argument(
        "--bound",
        type=float,
        metavar="E",
        help="say how many test patients show an error below this (default: the target error)",
    )
    parser.add_argument(
        "--power", type=float, default=0.8, metavar="P", help="of that test (default: 0.8)"
    )
    parser.add_argument("--json", action="store_true", help="print the summary alone, as JSON")


def main(arguments: argparse.Namespace) -> None:
    from gpucurve.loading import load
    from gpucurve.report.terminal import print_study
    from gpucurve.study import Study

    if not isinstance(study := load(arguments.study), Study):
        raise InputError(f"{arguments.study} is not a study. Make one with gpucurve run -o DIR.")
    summary = study.summary(arguments.at, arguments.target_error, arguments.bound, arguments.power)
    if arguments.json:
        print(json.dumps(summary, indent=2))
    else:
        print_study(summary)
