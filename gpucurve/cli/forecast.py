"""``gpucurve forecast``: new questions of a finished study."""

import argparse
import json
from pathlib import Path

from gpucurve.cli.flags import add_flags, keywords
from gpucurve.curves.question import NewQuestion
from gpucurve.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Forecast at another size, or plan for a target. An option that is not given is as it was "
        "in the study. No file is changed."
    )
    parser.epilog = "Example: gpucurve forecast study --metric dice --target 0.75 --dropout 0.1"
    parser.add_argument(
        "study", type=Path, metavar="DIR", help="A study's folder, or its study.h5."
    )
    parser.add_argument("--json", action="store_true", help="Print the summary alone, as JSON.")
    add_flags(parser, [NewQuestion])


def main(arguments: argparse.Namespace) -> None:
    from gpucurve.api.load import load
    from gpucurve.cli.terminal import print_study
    from gpucurve.study.study import Study
    from gpucurve.study.summarise import as_json, summarise

    if not isinstance(study := load(arguments.study), Study):
        raise InputError(f"{arguments.study} is not a study. Make one with gpucurve run -o DIR.")
    summary = summarise(study, **keywords(arguments, [NewQuestion]))
    if arguments.json:
        print(json.dumps(as_json(summary), indent=2))
    else:
        print_study(summary)
