"""``gpucurve train``: fit the chosen classifier to the whole cohort."""

import argparse
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING

from gpucurve.api.options import TRAIN
from gpucurve.cli.flags import add_flags, keywords
from gpucurve.cli.notes import print_notes
from gpucurve.features.origin import Origin
from gpucurve.metrics import METRICS

if TYPE_CHECKING:
    import pandas as pd

MOST_SHOWN = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.description = "Fit a classifier as a study does, and calibrate it on held-out patients."
    parser.epilog = "Example: gpucurve train manifest.csv --classifier boost -o model.h5"
    parser.add_argument("input", type=Path, help="A feature table, a manifest or a cohort file.")
    add_flags(parser, TRAIN, required=("output",))


def main(arguments: argparse.Namespace) -> None:
    from gpucurve.api.train import train
    from gpucurve.cli.progress import staged_progress_bar
    from gpucurve.metrics.error import error_rate_for
    from gpucurve.models.fitting import N_FOLDS

    with staged_progress_bar() as progress:
        model = train(arguments.input, progress=progress, **keywords(arguments, TRAIN))
    facts, noun = model.training, Origin.of(model.settings).row_noun
    rows = "" if noun == "patient" else f"{facts['n_rows']:,} {noun}s of "
    print(
        f"{arguments.output}: {model.classifier} on {rows}{facts['n_patients']:,} patients, with "
        f"{len(model.feature_names):,} features"
    )
    metric = error_rate_for(METRICS[facts["metric"]]).label
    print(f"  {metric} on held-out patients, in {N_FOLDS} folds: {facts['held_out_error']:.1%}")
    shares = zip(model.class_names, facts["prevalence"], strict=True)
    print(f"  calibrated to {', '.join(f'{name} {100 * share:.3g}%' for name, share in shares)}")
    if model.threshold is not None:
        print(f"  mean Dice of those patients: {facts['held_out_dice']:.3f}")
        print(f"  outlines are drawn at a probability of {model.threshold:.2g}")
    if fewer := facts.get("with_fewer_rows"):
        dice, error = fewer.get("held_out_dice"), fewer["held_out_error"]
        print(
            f"  it has up to {facts['rows_per_patient']:,} {noun}s a patient, because the "
            f"{fewer['rows_per_patient']:,} that a study assumes gave "
            + (f"a {metric} of {error:.1%}" if dice is None else f"a mean Dice of {dice:.3f}")
        )
    if tuned := facts["tuned"]:
        print(f"  tuning chose {', '.join(f'{key} = {value:.4g}' for key, value in tuned.items())}")
    if (coefficients := model.coefficients) is not None:
        _print_largest(coefficients)
    print_notes(model.notes)


def _print_largest(coefficients: "pd.DataFrame") -> None:
    sizes = coefficients.abs().max(axis=1).to_numpy()
    used, n_features = int((sizes > 0).sum()), len(sizes)
    print(f"  {used:,} of {n_features:,} features have a coefficient", end="")
    if not used:
        print()
        return
    which = "They are" if used <= MOST_SHOWN else f"The {MOST_SHOWN} largest are"
    print(f". {which}, per standard deviation:")
    largest = coefficients.iloc[(-sizes).argsort(kind="stable")[: min(used, MOST_SHOWN)]]
    table = largest.rename_axis(None).to_string(float_format="{:.3g}".format, max_cols=6)
    print(textwrap.indent(table, "    "))
