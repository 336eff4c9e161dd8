"""``gpucurve demo``: a whole study that needs no input."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "table forecasts from 40 patients of a breast-cancer table, then measures at 200. mri "
        "and histology make synthetic images, and leave their manifest as a template."
    )
    parser.epilog = "Example: gpucurve demo mri -o demo"
    parser.add_argument("kind", nargs="?", choices=["table", "mri", "histology"], default="table")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="DIR", help="default: gpucurve-demo-KIND"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace another study in DIR")
    parser.add_argument("--seed", type=int, default=0, help="draws another pilot (default: 0)")


def draws_ahead(arguments: argparse.Namespace) -> bool:
    return True


def main(arguments: argparse.Namespace) -> None:
    from gpucurve.cli.progress import staged_progress_bar
    from gpucurve.cli.terminal import print_study, print_where
    from gpucurve.features.origin import Origin
    from gpucurve.study.summarise import summarise

    kind, seed = arguments.kind, arguments.seed
    folder = arguments.output or Path(f"gpucurve-demo-{kind}" + (f"-{seed}" if seed else ""))
    with staged_progress_bar() as bar:
        options = {"overwrite": arguments.overwrite, "progress": bar, "announce": bar.say}
        if kind == "table":
            from gpucurve.demos.table import PILOT, TARGET, forecast_and_truth

            bar.say(
                f"A random pilot of {PILOT} from the Wisconsin diagnostic breast-cancer table. The "
                f"last column is really measured, by training on {TARGET} of the other patients.\n"
            )
            study, truth = forecast_and_truth(seed, folder, **options)
            extra = {
                f"Measured at {TARGET}": [*map(study.settings.scored_by.written, truth.values())]
            }
        else:
            from gpucurve.demos.images import phantom_study

            study, extra = phantom_study(kind, seed, folder, **options), {}
    print_study(summarise(study), extra, with_data=False)
    print_where(folder)
    if unit := Origin.of(study.record.source).unit:
        print(f"For your own images, copy {folder / 'manifest.csv'}, fill it in, and run:")
        print(f"  gpucurve run manifest.csv --unit {unit.name} -o study")
