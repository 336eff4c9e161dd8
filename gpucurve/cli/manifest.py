"""``gpucurve manifest``: list a folder's images, masks and patients."""

import argparse
from pathlib import Path

from gpucurve.api.options import DRAFT_MANIFEST
from gpucurve.cli.flags import add_flags, keywords, with_flags


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Pair a folder's images with their masks. They may be in images/ and masks/, have names "
        "that differ by _mask, lie in one folder for each patient, or follow nnU-Net's layout."
    )
    parser.epilog = "Example: gpucurve manifest scans -o manifest.csv"
    parser.add_argument("folder", type=Path, help="The folder that holds the images.")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default="manifest.csv",
        metavar="FILE.csv",
        help="The manifest to write. The default is manifest.csv.",
    )
    add_flags(parser, DRAFT_MANIFEST)


def main(arguments: argparse.Namespace) -> None:
    from gpucurve.api.draft_manifest import draft_manifest

    options = keywords(arguments, DRAFT_MANIFEST)
    summary, *notes = draft_manifest(arguments.folder, arguments.output, **options)
    print(f"{arguments.output}: {summary}")
    for note in notes:
        print(f"- {with_flags(note)}")
