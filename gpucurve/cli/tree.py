"""``gpucurve tree``: one tree that a person can read."""

import argparse
from pathlib import Path

from gpucurve.api.options import FIT_TREE
from gpucurve.cli.flags import add_flags, keywords
from gpucurve.cli.notes import print_notes
from gpucurve.errors import InputError

PICTURES = (".png", ".svg", ".pdf")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Grow one decision tree on a table of numbers and text, and rank its columns by gain."
    )
    parser.epilog = "Example: gpucurve tree lesions.csv --label diagnosis -o tree.png"
    parser.add_argument("table", type=Path, help="A table with one row for each sample.")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="PICTURE", help="Also draw it, as PNG, SVG or PDF."
    )
    parser.add_argument(
        "--overwrite", action="store_true", help="Replace the picture if it exists."
    )
    add_flags(parser, FIT_TREE)


def main(arguments: argparse.Namespace) -> None:
    from gpucurve.api.fit_tree import fit_tree
    from gpucurve.io.store.destinations import claim_files
    from gpucurve.report.text.tree import tree_text

    if picture := arguments.output:
        if picture.suffix.lower() not in PICTURES:
            raise InputError(
                f"A tree cannot be drawn to {picture}. End the name in .png, .svg or .pdf."
            )
        claim_files(picture.parent, [picture.name], arguments.overwrite)
    tree, ranking = fit_tree(arguments.table, **keywords(arguments, FIT_TREE))
    print(tree_text(tree, ranking))
    print_notes(tree.notes)
    if picture:
        from gpucurve.report.figures.style import save_figure
        from gpucurve.report.figures.tree import draw_tree

        save_figure(draw_tree(tree), [picture])
