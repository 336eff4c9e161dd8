"""``gpucurve extract``: measure a manifest's images once, for any number of studies."""

import argparse
import sys
from pathlib import Path

from gpucurve.api.options import EXTRACT
from gpucurve.cli.flags import add_flags, keywords, with_flags


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Measure the pixels, regions or nuclei of the images that a manifest lists."
    )
    parser.epilog = "Example: gpucurve extract manifest.csv --unit region -o cohort.h5"
    parser.add_argument("manifest", type=Path, help="A table of images, with masks or labels.")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="COHORT.h5")
    add_flags(parser, EXTRACT)


def main(arguments: argparse.Namespace) -> None:
    """Extract, and say what the file holds."""
    from gpucurve.api.extract import extract
    from gpucurve.cli.progress import progress_bar

    with progress_bar("Extracting") as progress:
        options = keywords(arguments, EXTRACT)
        dataset = extract(arguments.manifest, output=arguments.output, progress=progress, **options)
    unit, (n_rows, n_features) = dataset.settings["unit"], dataset.features.shape
    unit = "nuclei graph" if unit == "nuclei" else unit
    print(
        f"{arguments.output}: {n_rows:,} {unit}s with {n_features} features, from "
        f"{len(dataset.case_names):,} cases of {len(dataset.patient_names):,} patients"
    )
    for code, name in enumerate(dataset.class_names):
        weights = dataset.weights[dataset.labels == code]
        print(f"  {name}: {len(weights):,} of {weights.sum():,.0f} {unit}s")
    if microns := dataset.settings["microns_per_pixel"]:
        print(f"  read at {microns:.4g} microns a pixel")
    for note in dataset.notes:
        print(f"Note: {with_flags(note)}", file=sys.stderr)
