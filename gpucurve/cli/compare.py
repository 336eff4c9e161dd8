"""``gpucurve compare``: two studies of the same patients."""

import argparse
import json
from pathlib import Path

from gpucurve.api.options import COMPARE
from gpucurve.cli.flags import add_flags, keywords


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Give the difference between the best classifiers of two studies of the same patients, "
        "paired by patient. Nothing is trained."
    )
    parser.epilog = "Example: gpucurve compare radiomics clinical --metric auc -o comparison"
    parser.add_argument("a", type=Path, metavar="DIR_A", help="The first study's folder.")
    parser.add_argument("b", type=Path, metavar="DIR_B", help="The second study's folder.")
    parser.add_argument("--json", action="store_true", help="Print the summary alone, as JSON.")
    add_flags(parser, COMPARE)


def main(arguments: argparse.Namespace) -> None:
    from gpucurve.api.compare import compare
    from gpucurve.cli.terminal import print_sheet
    from gpucurve.report.text.comparison import comparison_answer, comparison_cells
    from gpucurve.study.comparison import FILES

    comparison = compare(arguments.a, arguments.b, **keywords(arguments, COMPARE))
    if arguments.json:
        print(json.dumps(comparison.summary(), indent=2))
        return
    heading, found = f"A is {arguments.a}, and B is {arguments.b}", comparison.found
    print_sheet({heading: comparison_cells(found)}, comparison_answer(found))
    if arguments.output:
        print(f"\nThe report, which can be shared, is {Path(arguments.output, FILES[0])}")
