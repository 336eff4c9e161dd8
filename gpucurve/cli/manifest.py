"""``gpucurve manifest``: list a folder's images, masks and patients."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Pair images with masks, in images/ and masks/, by a _mask suffix, in a folder a "
        "patient, or in nnU-Net's layout. Check the draft's patient column before using it."
    )
    parser.epilog = "Example: gpucurve manifest scans -o manifest.csv"
    parser.add_argument("folder", type=Path)
    parser.add_argument("-o", "--output", type=Path, default="manifest.csv", metavar="FILE.csv")
    parser.add_argument(
        "--patient-pattern", metavar="REGEX", help="cuts the patient out of a case's path"
    )


def main(arguments: argparse.Namespace) -> None:
    from gpucurve.io.manifest.drafting import draft_manifest

    found, *notes = draft_manifest(
        arguments.folder, arguments.output, patient_pattern=arguments.patient_pattern
    )
    print(f"{arguments.output}: {found}", *(f"- {note}" for note in notes), sep="\n")
