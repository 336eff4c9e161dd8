"""``gpucurve predict``: probability maps of new images."""

import argparse
from pathlib import Path

from gpucurve.api.options import PREDICT
from gpucurve.cli.flags import add_flags, keywords


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.description = "Apply a model from gpucurve train to every pixel or region of new images."
    parser.epilog = "Example: gpucurve predict model.h5 new/*.nii.gz -o maps"
    parser.add_argument("model", type=Path, metavar="MODEL.h5", help="A file from gpucurve train.")
    parser.add_argument(
        "images", type=Path, nargs="+", metavar="IMAGE", help="An image, DICOM folder or manifest."
    )
    add_flags(parser, PREDICT, required=("output",))


def main(arguments: argparse.Namespace) -> None:
    from gpucurve.api.predict import predict
    from gpucurve.cli.progress import progress_bar

    options = keywords(arguments, PREDICT)
    with progress_bar("Mapping") as progress:
        written = predict(arguments.model, arguments.images, progress=progress, **options)
    for paths in written.values():
        print(*paths, sep="\n")
