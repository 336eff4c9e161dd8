"""The options that turn images into rows."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from gpucurve.errors import InputError
from gpucurve.features import UNITS
from gpucurve.options.checks import listed, whole_number
from gpucurve.options.fields import Options, option

LEVELS = ("row", "case", "patient")
REGION_SIZE = 30
LARGEST_REGION = 1024
ROI_NAMES = (
    "The structures, classes or values of the roi files that make up the region of interest."
)
LESION_NAMES = (
    "Where each case has a label and a mask, the structures, classes or values of the mask that "
    "make up the lesion."
)
DRAWN_ON = (
    "Whether masks and outlines were drawn on images as they are shown (turned by an orientation "
    "tag, or cropped to a slide's scanned area) or as they are stored. It is needed only where the "
    "files leave that in doubt."
)

type Feature = str | Callable[..., Any]


def feature_name(feature: Feature) -> str:
    """Return a feature's name, or the name that a user's function gives its columns."""
    if not callable(feature):
        return feature
    return getattr(getattr(feature, "func", feature), "__name__", "feature").strip("<>")


def _not_empty(name: str, given: Any) -> tuple[Any, ...]:
    if not (items := listed(given)):
        raise InputError(f"`{name}` cannot be empty. Leave it out.")
    return items


def class_names(name: str, given: Any) -> tuple[str, ...]:
    """Return mask values or labels as text, with 1.0 as "1"."""
    return tuple(str(item).removesuffix(".0") for item in _not_empty(name, given))


def _name_or_folder(name: str, given: Any) -> str:
    if not isinstance(given, str | os.PathLike) or not os.fspath(given):
        raise InputError(f"`{name}` must be a model's name or its folder, not {given!r}.")
    return os.fspath(given)


def _number_or_all(name: str, given: Any) -> int | str:
    if given == "all":
        return given
    is_typed = isinstance(given, str) and given.isdecimal()
    return whole_number(name, int(given) if is_typed else given, least=1)


@dataclass(frozen=True, kw_only=True)
class PoolingOptions(Options):
    title = "columns"

    per: str | None = option(
        None,
        "What is classified and scored. A case or a patient is described by the mean and the SD of "
        "the features of its rows. The default is case for a manifest with one label a case, and "
        "otherwise row.",
        choices=LEVELS,
    )


@dataclass(frozen=True, kw_only=True)
class ImageOptions(Options):
    """What the user asks of an extraction. Where an option is None, it is chosen from the data."""

    title = "images"

    unit: str | None = option(
        None,
        "What a row describes. The default is a case's nuclei if the manifest has points, a "
        "region for slides, and otherwise a pixel.",
        choices=UNITS,
    )
    features: Sequence[Feature] = option(
        "default",
        "The features to measure: default, all, or names of sets, measures or columns. In Python, "
        "also functions of a region, or of a tile's pixels.",
        metavar="LIST",
        check=_not_empty,
    )
    encoder: str | None = option(
        None,
        "A pretrained vision model whose embeddings are the features of regions: its name on the "
        "Hugging Face Hub, such as facebook/dinov2-small, or its folder.",
        metavar="NAME",
        check=_name_or_folder,
    )
    positive: Sequence[str] | None = option(
        None,
        "The mask values or class names that count as positive, or nonzero for all of them. By "
        "default each is a class of its own.",
        metavar="LIST",
        check=class_names,
    )
    ignore: Sequence[str] | None = option(
        None,
        "The mask values or the classes of outlines that give no row, such as 255 for what was not "
        "annotated.",
        metavar="LIST",
        check=class_names,
    )
    unmarked: str | None = option(
        None,
        "What to do with tissue that the masks leave unmarked: count it as background, or ignore "
        "it. The default is background, or a stop where that is doubtful.",
        choices=("background", "ignore"),
    )
    roi_names: Sequence[str] | None = option(None, ROI_NAMES, metavar="LIST", check=class_names)
    lesion_names: Sequence[str] | None = option(
        None, LESION_NAMES, metavar="LIST", check=class_names
    )
    drawn_on: str | None = option(None, DRAWN_ON, choices=("shown", "stored"))
    background: str | None = option(
        None,
        "What to leave out of cases that have no region of interest. The default is glass for "
        "stained images, and otherwise air.",
        choices=("air", "glass", "none"),
    )
    masks: str = option(
        "auto",
        "How to read masks: as labels, where each value is a class, as soft masks, which are cut "
        "at half of their maximum, or not at all.",
        choices=("auto", "labels", "soft", "none"),
    )
    region_size: int | None = option(
        None,
        f"The side of a region. The default is {REGION_SIZE}, or the side of an encoder's pictures "
        "if it describes stained cases as a whole.",
        metavar="PIXELS",
        least=2,
        most=LARGEST_REGION,
    )
    microns_per_pixel: float | None = option(
        None,
        "The resolution at which slides are read. The default is that of the coarsest slide.",
        metavar="SIZE",
    )
    step_mm: float | None = option(
        None,
        "For scans, the length in which the scales of pixel features are counted, or the width of "
        "a region's pixels. The default is the median over the scans of their finest spacing.",
        metavar="MM",
    )
    rows_per_class: int | str = option(
        1000,
        "The most rows to keep of each class in each case. They are weighted to stand for the "
        "others.",
        metavar="N|all",
        check=_number_or_all,
    )
    nuclei: str | None = option(
        None,
        "Which nuclei to use. The default is the manifest's points if it has any, and otherwise "
        "those that are detected.",
        choices=("points", "detected", "lymphocytes"),
    )
    point_class: Sequence[str] | None = option(
        None,
        "The classes of the points to keep. By default all are kept.",
        metavar="LIST",
        check=class_names,
    )

    @property
    def row_cap(self) -> int | None:
        """`rows_per_class`, or None if every row is kept."""
        return self.rows_per_class if isinstance(self.rows_per_class, int) else None


@dataclass(frozen=True, kw_only=True)
class NewImageOptions(Options):
    """How to read the images that a model is applied to. By default it is as in training."""

    title = "images"

    microns_per_pixel: float | None = option(
        None, "The images' own resolution, where their files do not state it.", metavar="SIZE"
    )
    roi_names: Sequence[str] | None = option(None, ROI_NAMES, metavar="LIST", check=class_names)
    lesion_names: Sequence[str] | None = option(
        None, LESION_NAMES, metavar="LIST", check=class_names
    )
    drawn_on: str | None = option(None, DRAWN_ON, choices=("shown", "stored"))
    encoder: str | None = option(
        None,
        "Where the model's encoder is now, if it is in a folder.",
        metavar="FOLDER",
        check=_name_or_folder,
    )
