"""``gpucurve demo``: a forecast that needs no input, beside the truth."""

import argparse
from pathlib import Path


def add_parser(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser(
        "demo",
        help="forecast from 40 patients of a bundled table, then check the forecast",
        description="Forecast from 40 patients of a breast-cancer table, then measure at 200.",
        epilog="Example: gpucurve demo --seed 1 -o demo",
    )
    parser.add_argument("kind", nargs="?", choices=["table"], default="table")
    parser.add_argument("-o", "--output", type=Path, metavar="DIR", help="where to save the study")
    parser.add_argument("--seed", type=int, default=0, help="draws another pilot (default: 0)")


def main(arguments: argparse.Namespace) -> None:
    from gpucurve.cli.progress import staged_progress_bar
    from gpucurve.demo import PILOT, TARGET, forecast_and_truth
    from gpucurve.report.headline import percent
    from gpucurve.report.terminal import plain_console, print_study

    plain_console().print(
        f"A random pilot of {PILOT} from the Wisconsin diagnostic breast-cancer table. The last "
        f"column is really measured, by training on {TARGET} of the other patients.\n"
    )
    with staged_progress_bar() as progress:
        study, truth = forecast_and_truth(arguments.seed, arguments.output, progress)
    print_study(study.summary(), {f"measured\nat {TARGET}": [*map(percent, truth.values())]})
