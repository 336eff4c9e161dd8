"""``gpucurve run``: from a pilot to a forecast."""

import argparse
import json
import sys
from pathlib import Path

from gpucurve.api.options import RUN
from gpucurve.cli.flags import add_flags, keywords
from gpucurve.features.origin import Origin

ENCODER_HINT = (
    "On stained images, a pretrained network's features often need far fewer patients. To try one, "
    "give --encoder facebook/dinov2-small."
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Measure learning curves on a pilot, forecast each classifier on more patients, and plan a "
        "sample size."
    )
    parser.epilog = (
        "Example: gpucurve run pilot.csv --label grade --metric auc --target 0.8 -o study"
    )
    parser.add_argument("input", type=Path, help="A feature table, a manifest or a cohort file.")
    parser.add_argument("--json", action="store_true", help="Print the summary alone, as JSON.")
    add_flags(parser, RUN)


def draws_ahead(arguments: argparse.Namespace) -> bool:
    return bool(arguments.output) and arguments.workers != 1


def main(arguments: argparse.Namespace) -> None:
    from gpucurve.api.run import run
    from gpucurve.cli.progress import staged_progress_bar
    from gpucurve.cli.terminal import print_study, print_where
    from gpucurve.study.summarise import summarise

    with staged_progress_bar(sys.stderr if arguments.json else None) as bar:
        study = run(arguments.input, progress=bar, announce=bar.say, **keywords(arguments, RUN))
    if arguments.json:
        print(json.dumps(study.summary(), indent=2))
        return
    print_study(summarise(study), with_data=False)
    origin = Origin.of(study.record.source)
    if origin.recipe.stained and not origin.recipe.encoder:
        print(ENCODER_HINT)
    if arguments.output:
        print_where(Path(arguments.output))
