"""``gpucurve train``: fit the chosen classifier to the whole cohort."""

import argparse
from pathlib import Path

from gpucurve.api.options import TRAIN
from gpucurve.cli.flags import add_flags, keywords
from gpucurve.cli.notes import print_notes
from gpucurve.metrics import METRICS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.description = "Fit a classifier as a study does, and calibrate it on held-out patients."
    parser.epilog = "Example: gpucurve train manifest.csv --classifier svm-rbf -o model.h5"
    parser.add_argument("input", type=Path, help="A feature table, a manifest or a cohort file.")
    add_flags(parser, TRAIN, required=("output",))


def main(arguments: argparse.Namespace) -> None:
    from gpucurve.api.train import train
    from gpucurve.cli.progress import staged_progress_bar
    from gpucurve.models.fitting import N_FOLDS

    with staged_progress_bar() as progress:
        model = train(arguments.input, progress=progress, **keywords(arguments, TRAIN))
    facts = model.training
    print(
        f"{arguments.output}: {model.classifier} on {facts['n_rows']:,} rows of "
        f"{facts['n_patients']:,} patients, with {len(model.feature_names):,} features"
    )
    metric = METRICS[facts["metric"]].label
    print(f"  {metric} on held-out patients, in {N_FOLDS} folds: {facts['held_out_error']:.1%}")
    shares = zip(model.class_names, facts["prevalence"], strict=True)
    print(f"  calibrated to {', '.join(f'{name} {100 * share:.3g}%' for name, share in shares)}")
    if model.threshold is not None:
        print(f"  outlines are drawn at a probability of {model.threshold:.2g}")
    print_notes(model.notes)
