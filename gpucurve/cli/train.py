"""``gpucurve train``: fit the chosen classifier to the whole cohort."""

import argparse
import sys
from pathlib import Path

from gpucurve.classifiers import SETTINGS
from gpucurve.cli.extract import add_image_options
from gpucurve.cli.run import COLUMN_OPTIONS, STUDY_OPTIONS, study_keywords

SHARED = ("rows_per_patient", "workers", "seed")


def add_parser(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser(
        "train",
        help="fit one classifier to all the patients, and save it",
        description="Fit a classifier as a study does, and calibrate it on held-out patients.",
        epilog="Example: gpucurve train manifest.csv --classifier svm-rbf -o model.h5",
    )
    add = parser.add_argument
    add("input", type=Path, help="a feature table, a manifest or a cohort .h5")
    add("-o", "--output", type=Path, required=True, metavar="MODEL.h5")
    add("--overwrite", action="store_true", help="replace another model of that name")
    add("--classifier", default="svm-rbf", metavar="|".join(SETTINGS), help="default: svm-rbf")
    add("--metric", metavar="balanced_error|error", help="default: balanced_error")
    add("--engine", metavar="auto|cpu|cuda", help="default: auto")
    options = {name: STUDY_OPTIONS[name] for name in SHARED} | COLUMN_OPTIONS
    for name, (kind, metavar, text) in options.items():
        add(f"--{name.replace('_', '-')}", type=kind, metavar=metavar, help=text)
    add_image_options(parser)


def main(arguments: argparse.Namespace) -> None:
    from gpucurve.cli.progress import staged_progress_bar
    from gpucurve.models.fitting import N_FOLDS
    from gpucurve.training import train

    keywords = study_keywords(arguments) | {"classifier": arguments.classifier}
    with staged_progress_bar() as progress:
        model = train(arguments.input, progress=progress, **keywords)
    facts = model.training
    print(
        f"{arguments.output}: {model.classifier} on {facts['n_rows']:,} rows of "
        f"{facts['n_patients']:,} patients, with {len(model.feature_names):,} features"
    )
    metric = facts["metric"].replace("_", " ")
    print(f"  {metric} on held-out patients, in {N_FOLDS} folds: {facts['held_out_error']:.1%}")
    shares = zip(model.class_names, facts["prevalence"], strict=True)
    print(f"  calibrated to {', '.join(f'{name} {100 * share:.3g}%' for name, share in shares)}")
    if model.threshold is not None:
        print(f"  outlines are drawn at a probability of {model.threshold:.2g}")
    for note in model.notes:
        print(f"Note: {note}", file=sys.stderr)
