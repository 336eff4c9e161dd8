"""``gpucurve predict``: probability maps of new images."""

import argparse
from pathlib import Path


def add_parser(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser(
        "predict",
        help="write a probability map of each image",
        description="Apply a model from gpucurve train to every pixel or region of new images.",
        epilog="Example: gpucurve predict model.h5 new/*.nii.gz -o maps",
    )
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL.h5")
    add("images", type=Path, nargs="+", metavar="IMAGE", help="an image, DICOM folder or manifest")
    add("-o", "--output", type=Path, required=True, metavar="DIR")
    add("--overwrite", action="store_true", help="replace earlier maps of the same names")
    add("--microns-per-pixel", type=float, metavar="SIZE", help="the images' own resolution")
    add("--engine", default="auto", metavar="auto|cpu|cuda", help="default: auto")
    add("--workers", type=int, metavar="N", help="default: every usable core")


def main(arguments: argparse.Namespace) -> None:
    from gpucurve.cli.progress import progress_bar
    from gpucurve.mapping import predict

    keywords = {name: value for name, value in vars(arguments).items() if name != "command"}
    with progress_bar("Mapping") as progress:
        written = predict(**keywords, progress=progress)
    for paths in written.values():
        print(*paths, sep="\n")
