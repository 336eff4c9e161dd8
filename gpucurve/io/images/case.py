"""A case: the files that belong to one scan, slide or picture."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from gpucurve.io.images.raster import Raster


@dataclass(frozen=True, kw_only=True)
class Case:
    """The files and the label of one case, as one row of a manifest lists them.

    Attributes
    ----------
    images : mapping of str to Path
        Each sequence by name. All are resampled onto the grid of the first.
    mask : Path or None
        It marks the classes or, if the case has a `label`, the lesion that the label describes.
    lesion_names : tuple of str
        The structures or values of the mask which make up that lesion. If empty, all of them do.
    pixel_mm : float or None
        The width of a pixel, if the user has stated it, for the size of the lesion.
    roi : Path or None
        The region of interest, as a mask or as outlines.
    roi_names : tuple of str
        The structures or values of that file which make up the region. If empty, all of them do.
    points : Path or None
        A table of nuclei. It need not exist unless it is used.
    points_encoding : str or None
        That table's encoding, if it is not UTF-8.
    microns_per_pixel : float or None
        The images' own resolution, if the user has stated it.
    drawn_on : {"shown", "stored"} or None
        As the option of that name, for images that viewers turn or crop.
    place : str
        Where the case is listed, such as the manifest and its line. Messages begin with it.
    in_memory : mapping
        Those of `images` that are no files, and are open already.
    """

    name: str
    patient: str
    images: Mapping[str, Path]
    mask: Path | None = None
    lesion_names: tuple[str, ...] = ()
    pixel_mm: float | None = None
    roi: Path | None = None
    roi_names: tuple[str, ...] = ()
    points: Path | None = None
    points_encoding: str | None = None
    label: str | None = None
    microns_per_pixel: float | None = None
    drawn_on: str | None = None
    place: str = ""
    in_memory: Mapping[Path, Raster] = field(default_factory=dict)

    @property
    def first_image(self) -> Path:
        return next(iter(self.images.values()))
