"""A probability map, and its files: NIfTI for a scan, and else TIFF with GeoJSON for QuPath."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gpucurve.io.images.raster import Raster, Shape, stretched
from gpucurve.io.store.atomic import replacing

TILE = (256, 256)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ProbabilityMap:
    """A model's answer for each *cell* of an image: a pixel, or a region.

    Attributes
    ----------
    probabilities : float32, (n_maps, slices, rows, columns)
        Of the second class if there are two, and else of each. It is 0 in cells that were left out.
    classes : int8, (slices, rows, columns)
        Each cell's place in `class_names`, or -1 for air, glass and part-regions at the edge.
    outlined : range
        The classes that are something to show: all but the background of masks.
    image : Raster
        Describes the case's first image.
    cell_px : tuple of float
        The height and width of a cell in that image's pixels.
    """

    probabilities: np.ndarray
    classes: np.ndarray
    class_names: tuple[str, ...]
    outlined: range
    image: Raster
    cell_px: tuple[float, float]

    def stretched(self, cells: np.ndarray, shape: Shape) -> np.ndarray:
        """Return `probabilities` or `classes` on a grid of rows and columns over the image."""
        if cells.shape[-2:] == shape == self.image.shape[1:]:
            return cells
        scales = np.divide(self.image.shape[1:], shape) / self.cell_px
        rows, columns = (stretched(slice(0, n), it) for n, it in zip(shape, scales, strict=True))
        return cells.take(rows, axis=-2).take(columns, axis=-1)

    def __repr__(self) -> str:
        return f"<ProbabilityMap of {self.image.path.name}: {self.classes.shape} cells>"


def map_names(stem: str, image: Raster, n_classes: int) -> list[str]:
    """Return the files of a case: one for each of its maps, and then any outlines."""
    suffix = ".tif" if image.affine is None else ".nii.gz"
    numbers = [""] if n_classes == 2 else [f"_{number}" for number in range(n_classes)]
    is_flat = image.affine is None and image.shape[0] == 1
    maps = [f"{stem}_probability{number}{suffix}" for number in numbers]
    return maps + [f"{stem}_outlines.geojson"] * is_flat


def write_map(found: ProbabilityMap, paths: Sequence[Path], colours: np.ndarray) -> None:
    """Write the files that `map_names` lists. `colours` has 8-bit RGB for each class."""
    write = _write_tiff if found.image.affine is None else _write_nifti
    for index, path in enumerate(paths):
        with replacing(path) as draft:
            if index < len(found.probabilities):
                write(found, index, draft)
            else:
                draft.write_text(json.dumps(_outlines(found, colours)))


def _write_nifti(found: ProbabilityMap, index: int, path: Path) -> None:
    import SimpleITK as sitk

    affine, spacing = found.image.affine, found.image.spacing_mm
    assert affine is not None
    assert spacing is not None
    image = sitk.GetImageFromArray(
        found.stretched(found.probabilities[index], found.image.shape[1:])
    )
    image.SetSpacing(spacing[::-1].tolist())
    image.SetOrigin(affine[:3, 3].tolist())
    image.SetDirection((affine[:3, :3] / spacing)[:, ::-1].ravel().tolist())
    sitk.WriteImage(image, path)


def _write_tiff(found: ProbabilityMap, index: int, path: Path) -> None:
    """A slide's map has one pixel for each cell; any other has the image's own pixels."""
    import tifffile

    image, values, pixel = found.image, found.probabilities[index], found.cell_px
    if not (image.is_slide or image.streamed):
        values, pixel = found.stretched(values, image.shape[1:]), (1.0, 1.0)
    name = found.class_names[index - len(found.probabilities)]
    microns = image.microns_per_pixel
    tifffile.imwrite(
        path,
        values[0] if len(values) == 1 else values,
        photometric="minisblack",
        compression="zlib",
        compressionargs={"level": 1},
        tile=TILE if max(values.shape) > 4 * TILE[0] else None,
        bigtiff=values.nbytes > 2**31,
        resolution=(1e4 / (microns * pixel[1]), 1e4 / (microns * pixel[0])) if microns else None,
        resolutionunit="CENTIMETER" if microns else None,
        metadata={"class": name, "image_pixels_a_pixel_yx": pixel},
        maxworkers=1,
    )


def _outlines(found: ProbabilityMap, colours: np.ndarray) -> dict[str, object]:
    """Return one annotation for each class, along the edges of its cells, in the image's pixels."""
    import shapely

    features = []
    for code in found.outlined:
        # Along each row, a run of the class begins and ends wherever the row changes.
        rows, ends = np.nonzero(np.diff(found.classes[0] == code, prepend=False, append=False))
        if len(rows):
            runs = shapely.box(ends[::2], rows[::2], ends[1::2], rows[::2] + 1)
            area = shapely.transform(
                shapely.union_all(runs).simplify(0), lambda xy: xy * found.cell_px[::-1]
            )
            classification = {"name": found.class_names[code], "color": colours[code].tolist()}
            properties = {"objectType": "annotation", "classification": classification}
            features.append(
                {"type": "Feature", "geometry": area.__geo_interface__, "properties": properties}
            )
    return {"type": "FeatureCollection", "features": features}
