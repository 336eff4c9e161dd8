"""``gpucurve predict``: probability maps of new images, or a table of scores."""

import argparse
import warnings
from pathlib import Path

from gpucurve.api.options import PREDICT
from gpucurve.cli.flags import add_flags, keywords
from gpucurve.cli.notes import print_notes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Apply a model from gpucurve train. A model of pixels or regions draws maps, and any other "
        "writes a table of scores."
    )
    parser.epilog = "Example: gpucurve predict model.h5 new/*.nii.gz -o maps"
    parser.add_argument("model", type=Path, metavar="MODEL.h5", help="A file from gpucurve train.")
    parser.add_argument(
        "images",
        type=Path,
        nargs="+",
        metavar="INPUT",
        help="An image, a DICOM folder, a manifest, a feature table or a cohort file.",
    )
    add_flags(parser, PREDICT, required=("output",))


def main(arguments: argparse.Namespace) -> None:
    from gpucurve.api.predict import predict
    from gpucurve.cli.progress import staged_progress_bar

    options = keywords(arguments, PREDICT)
    with warnings.catch_warnings(record=True) as caught, staged_progress_bar() as progress:
        written = predict(arguments.model, arguments.images, progress=progress, **options)
    for paths in written.values():
        print(*paths, sep="\n")
    print_notes(str(warning.message) for warning in caught)
