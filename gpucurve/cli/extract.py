"""``gpucurve extract``: measure a manifest's images once, for any number of studies."""

import argparse
import sys
from pathlib import Path
from typing import Any

# Each keyword of `gpucurve.extract` that is about images: its type, placeholder and help.
IMAGE_OPTIONS: dict[str, tuple[type, str, str]] = {
    "unit": (
        str,
        "pixel|region|nuclei",
        "what a row describes (default: nuclei with points, region for slides, else pixel)",
    ),
    "features": (str, "LIST", "default, all, or names of sets, measures or columns"),
    "positive": (str, "LIST", "the mask values or class names that count as positive, or nonzero"),
    "background": (str, "air|glass|none", "what to leave out (default: by the kind of image)"),
    "masks": (str, "labels|soft", "a class for each value, or cut at half (default: as they look)"),
    "region_size": (int, "PIXELS", "the side of a region (default: 30)"),
    "microns_per_pixel": (float, "SIZE", "the resolution for slides (default: the coarsest's)"),
    "step_mm": (float, "MM", "the unit of pixel features' scales (default: the usual spacing)"),
    "rows_per_class": (str, "N|all", "rows kept of each class in each case (default: 1000)"),
    "nuclei": (str, "points|detected|lymphocytes", "which to use (default: points, if any)"),
    "point_class": (str, "LIST", "the classes of the points to keep (default: all points)"),
}


def add_image_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that turn images into rows."""
    group = parser.add_argument_group("images")
    for name, (kind, metavar, text) in IMAGE_OPTIONS.items():
        group.add_argument(f"--{name.replace('_', '-')}", type=kind, metavar=metavar, help=text)


def image_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the image options that were given, as keywords of `gpucurve.extract`."""
    given = {name: getattr(arguments, name) for name in IMAGE_OPTIONS}
    return {name: value for name, value in given.items() if value is not None}


def add_parser(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    """Describe the command."""
    parser = commands.add_parser(
        "extract",
        help="measure the images of a manifest, and store the features",
        description="Measure the pixels, regions or nuclei of the images that a manifest lists.",
        epilog="Example: gpucurve extract manifest.csv --unit region -o cohort.h5",
    )
    parser.add_argument("manifest", type=Path, help="a table with image, and mask or label")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="COHORT.h5")
    parser.add_argument("--label", metavar="COLUMN", help="one label a case, in place of masks")
    parser.add_argument("--labels", type=Path, metavar="TABLE", help="a table that has that column")
    parser.add_argument("--patient", metavar="COLUMN", help="the column of patients, or none")
    parser.add_argument("--patient-pattern", metavar="REGEX", help="cuts the patient out of an ID")
    parser.add_argument("--engine", default="auto", metavar="auto|cpu|cuda")
    parser.add_argument("--workers", type=int, metavar="N", help="default: every usable core")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="work on a Dask cluster")
    parser.add_argument("--seed", type=int, default=0, help="for the choice of rows (default: 0)")
    add_image_options(parser)


def main(arguments: argparse.Namespace) -> None:
    """Extract, and say what the file holds."""
    from gpucurve.cli.progress import progress_bar
    from gpucurve.extraction import extract

    with progress_bar("Extracting") as progress:
        dataset = extract(
            arguments.manifest,
            output=arguments.output,
            label=arguments.label,
            labels=arguments.labels,
            patient=arguments.patient,
            patient_pattern=arguments.patient_pattern,
            engine=arguments.engine,
            workers=arguments.workers,
            scheduler=arguments.scheduler,
            seed=arguments.seed,
            progress=progress,
            **image_options(arguments),
        )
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
        print(f"Note: {note}", file=sys.stderr)
