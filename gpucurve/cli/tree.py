"""``gpucurve tree``: one tree that a person can read."""

import argparse
import sys
from pathlib import Path

from gpucurve.cli.flags import with_flags
from gpucurve.errors import InputError

PICTURES = (".png", ".svg", ".pdf")
KEYWORDS = "label criterion prune min_leaf max_depth confidence columns exclude text"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Grow one tree on a table of numbers and text, and rank its columns by gain."
    )
    parser.epilog = "Example: gpucurve tree lesions.csv --label diagnosis -o tree.png"
    add = parser.add_argument
    add("table", type=Path)
    add("--label", metavar="COLUMN", help="what to predict (default: label)")
    add("-o", "--output", type=Path, metavar="PICTURE", help="also draw it, as PNG, SVG or PDF")
    add("--overwrite", action="store_true", help="replace the picture if it exists")
    add(
        "--criterion",
        metavar="gain-ratio|gain|gini|squared-error",
        help="default: gain-ratio, or squared-error if the label is a measurement",
    )
    add("--prune", action=argparse.BooleanOptionalAction, help="default: prune")
    add("--min-leaf", type=float, metavar="N", help="rows in two branches at least (default: 2)")
    add("--max-depth", type=int, metavar="N", help="the most splits on one path")
    add("--confidence", type=float, metavar="C", help="lower prunes more (default: 0.25)")
    add("--columns", metavar="LIST", help="the columns to use; * and ? match names")
    add("--exclude", metavar="LIST", help="the columns to leave out")
    add("--text", metavar="LIST", help="columns of numbers that stand for categories")


def main(arguments: argparse.Namespace) -> None:
    from gpucurve.io.store.destinations import claim_files
    from gpucurve.models.growing import fit_tree
    from gpucurve.report.figures.style import save_figure
    from gpucurve.report.figures.tree import draw_tree, tree_text

    if picture := arguments.output:
        if picture.suffix.lower() not in PICTURES:
            raise InputError(f"{picture} cannot be drawn. End its name in .png, .svg or .pdf.")
        claim_files(picture.parent, [picture.name], arguments.overwrite)
    given = {
        name: value for name in KEYWORDS.split() if (value := vars(arguments)[name]) is not None
    }
    tree, ranking = fit_tree(arguments.table, **given)
    print(tree_text(tree, ranking))
    for note in tree.notes:
        print(f"Note: {with_flags(note)}", file=sys.stderr)
    if picture:
        save_figure(draw_tree(tree), [picture])
