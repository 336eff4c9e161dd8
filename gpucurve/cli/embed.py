"""``gpucurve embed``: draw a dataset in three dimensions, by class."""

import argparse
import sys
from pathlib import Path

from gpucurve.cli.extract import add_image_options
from gpucurve.cli.run import COLUMN_OPTIONS, study_keywords


def add_parser(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser(
        "embed",
        help="draw a dataset in three dimensions, by class",
        description="Place the rows so that those with like features lie close together.",
        epilog="Example: gpucurve embed cohort.h5 -o embedding.png",
    )
    parser.add_argument("input", type=Path, help="a feature table, a manifest or a cohort .h5")
    parser.add_argument(
        "-o",
        "--output",
        required=True,
        metavar="FILE",
        help=".png, .svg, .pdf, or .csv for numbers",
    )
    parser.add_argument("--workers", type=int, metavar="N", help="default: every usable core")
    parser.add_argument("--seed", type=int, help="for the choice of rows (default: 0)")
    group = parser.add_argument_group("columns")
    for name, (kind, metavar, text) in COLUMN_OPTIONS.items():
        group.add_argument(f"--{name.replace('_', '-')}", type=kind, metavar=metavar, help=text)
    add_image_options(parser)


def main(arguments: argparse.Namespace) -> None:
    from gpucurve.embedding import embed

    embedding = embed(arguments.input, **study_keywords(arguments))
    n_rows, n_features = embedding.dataset.features.shape
    print(f"{arguments.output}: {len(embedding.rows):,} of {n_rows:,} rows, {n_features} features")
    for note in embedding.dataset.notes:
        print(f"Note: {note}", file=sys.stderr)
