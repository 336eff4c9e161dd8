"""``gpucurve embed``: draw a dataset in three dimensions, by class."""

import argparse
from pathlib import Path

from gpucurve.api.options import EMBED
from gpucurve.cli.flags import add_flags, keywords
from gpucurve.cli.notes import print_notes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Draw the rows in three dimensions, with similar rows close together. The output is a "
        ".png, .svg or .pdf file for the drawing, or a .csv file for the coordinates."
    )
    parser.epilog = "Example: gpucurve embed cohort.h5 -o embedding.png"
    parser.add_argument("input", type=Path, help="A feature table, a manifest or a cohort file.")
    add_flags(parser, EMBED, required=("output",))


def main(arguments: argparse.Namespace) -> None:
    from gpucurve.api.embed import embed

    embedding = embed(arguments.input, **keywords(arguments, EMBED))
    n_rows, n_features = embedding.dataset.features.shape
    print(f"{arguments.output}: {len(embedding.rows):,} of {n_rows:,} rows, {n_features} features")
    print_notes(embedding.dataset.notes)
