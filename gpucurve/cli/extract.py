"""``gpucurve extract``: measure a manifest's images once, for any number of studies."""

import argparse
from pathlib import Path

from gpucurve.api.options import EXTRACT
from gpucurve.cli.flags import add_flags, keywords
from gpucurve.cli.notes import print_notes
from gpucurve.errors import counted
from gpucurve.features.origin import Origin


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Measure the pixels, regions or nuclei of the images that a manifest lists."
    )
    parser.epilog = "Example: gpucurve extract manifest.csv --unit region -o cohort.h5"
    parser.add_argument("manifest", type=Path, help="A table of images, with masks or labels.")
    add_flags(parser, EXTRACT, required=("output",))


def main(arguments: argparse.Namespace) -> None:
    """Extract, and say what the file holds."""
    from gpucurve.api.extract import extract
    from gpucurve.cli.progress import staged_progress_bar

    with staged_progress_bar() as progress:
        options = keywords(arguments, EXTRACT)
        dataset = extract(arguments.manifest, progress=progress, **options)
    origin, (n_rows, n_features) = Origin.of(dataset.settings), dataset.features.shape
    patients = counted(len(dataset.patient_names), "patient")
    source = {
        "row": f", from {counted(len(dataset.case_names), 'case')} of {patients}",
        "case": f", from {patients}",
    }
    print(
        f"{arguments.output}: {counted(n_rows, origin.row_noun)} with "
        f"{counted(n_features, 'feature')}{source.get(origin.recipe.per, '')}"
    )
    for code, name in enumerate(dataset.class_names):
        weights = dataset.weights[dataset.labels == code]
        print(f"  {name}: {len(weights):,} of {counted(round(weights.sum()), origin.row_noun)}")
    if microns := origin.recipe.microns_per_pixel:
        print(f"  read at {microns:.4g} microns per pixel")
    print_notes(dataset.notes)
