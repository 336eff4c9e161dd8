"""``gpucurve evaluate``: a trained model's scores on a labelled cohort."""

import argparse
import json
from pathlib import Path

from gpucurve.api.options import EVALUATE
from gpucurve.cli.flags import add_flags, keywords


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Score a model on labelled patients that it was not trained on, with intervals from "
        "resampling the patients."
    )
    parser.epilog = "Example: gpucurve evaluate model.h5 external.csv -o evaluation"
    parser.add_argument("model", type=Path, help="A model from gpucurve train.")
    parser.add_argument("input", type=Path, help="A feature table, a manifest or a cohort file.")
    parser.add_argument("--json", action="store_true", help="Print the summary alone, as JSON.")
    add_flags(parser, EVALUATE)


def main(arguments: argparse.Namespace) -> None:
    from gpucurve.api.evaluate import evaluate
    from gpucurve.cli.notes import print_notes
    from gpucurve.cli.progress import staged_progress_bar
    from gpucurve.cli.terminal import print_sheet, print_where
    from gpucurve.report.text.evaluation import evaluation_answer, evaluation_tables
    from gpucurve.study.evaluation import FILES

    with staged_progress_bar() as progress:
        options = keywords(arguments, EVALUATE)
        evaluation = evaluate(arguments.model, arguments.input, progress=progress, **options)
    if arguments.json:
        print(json.dumps(evaluation.summary(), indent=2))
        return
    print_notes(evaluation.found.notes)
    print_sheet(evaluation_tables(evaluation.found), evaluation_answer(evaluation.found))
    if arguments.output:
        print_where(Path(arguments.output), FILES[0])
