"""A probability map and its files: NIfTI for a scan, or else TIFF with GeoJSON for QuPath."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gpucurve.io.images.raster import Raster, Shape, nearest_pixels
from gpucurve.io.store.atomic import replacing

TILE = (256, 256)
ORIENTATION_TAG = 274


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ProbabilityMap:
    """A model's prediction for each *cell* of an image, which is a pixel or a region.

    Attributes
    ----------
    probabilities : float32, (n_maps, slices, rows, columns)
        With two classes there is one map, of the second class. With more, each class has a map.
        Air, glass and what is outside the region of interest have 0. Where an image has no value,
        the probability is NaN.
    classes : int8, (slices, rows, columns)
        Each cell's index in `class_names`, or -1 if it was not scored.
    outlined : range
        The classes that get an outline: all of them, except the background of masks.
    image : Raster
        The case's first image.
    cell_px : tuple of float
        The height and width of a cell, in that image's pixels.
    is_far_from_training : bool
        Whether the image's features lie far outside those of the model's training cohort.
    """

    probabilities: np.ndarray
    classes: np.ndarray
    class_names: tuple[str, ...]
    outlined: range
    image: Raster
    cell_px: tuple[float, float]
    is_far_from_training: bool = False

    def stretched(self, cells: np.ndarray, shape: Shape) -> np.ndarray:
        """Resample `probabilities` or `classes` to a (rows, columns) shape that spans the image."""
        if cells.shape[-2:] == shape == self.image.shape[1:]:
            return cells
        scales = np.divide(self.image.shape[1:], shape) / self.cell_px
        rows, columns = (
            nearest_pixels(slice(0, n), it) for n, it in zip(shape, scales, strict=True)
        )
        return cells.take(rows, axis=-2).take(columns, axis=-1)

    def __repr__(self) -> str:
        return f"<ProbabilityMap of {self.image.path.name}: {self.classes.shape} cells>"


def map_names(stem: str, image: Raster, n_classes: int) -> list[str]:
    """Return the files of a case: one for each of its maps, and then any outlines."""
    suffix = ".tif" if image.affine is None else ".nii.gz"
    numbers = [""] if n_classes == 2 else [f"_{number}" for number in range(n_classes)]
    is_2d_picture = image.affine is None and image.shape[0] == 1
    maps = [f"{stem}_probability{number}{suffix}" for number in numbers]
    return [*maps, f"{stem}_outlines.geojson"] if is_2d_picture else maps


def stem_of_map(name: str) -> str | None:
    """Return the stem for which `map_names` could list this file, with any model."""
    match = re.fullmatch(r"(.+)_(probability(_\d+)?\.(tif|nii\.gz)|outlines\.geojson)", name)
    return match[1] if match else None


def write_map(result: ProbabilityMap, paths: Sequence[Path], colours: np.ndarray) -> None:
    """Write the files that `map_names` lists. `colours` has 8-bit RGB for each class."""
    write = _write_tiff if result.image.affine is None else _write_nifti
    for index, path in enumerate(paths):
        with replacing(path) as draft:
            if index < len(result.probabilities):
                write(result, index, draft)
            else:
                draft.write_text(json.dumps(_outlines(result, colours)))


def _write_nifti(result: ProbabilityMap, index: int, path: Path) -> None:
    from gpucurve.io.images.formats.nifti import write_nifti

    image = result.image
    write_nifti(result.stretched(result.probabilities[index], image.shape[1:]), image, path)


def _write_tiff(result: ProbabilityMap, index: int, path: Path) -> None:
    """Write one pixel for each cell of a slide, or for each pixel of any other image."""
    import tifffile

    image, values, pixel = result.image, result.probabilities[index], result.cell_px
    if not (image.is_slide or image.streamed):
        values, pixel = result.stretched(values, image.shape[1:]), (1.0, 1.0)
    name = result.class_names[index - len(result.probabilities)]
    microns = np.multiply(pixel[::-1], (1, image.pixel_aspect)) * (image.microns_per_pixel or 0)
    tifffile.imwrite(
        path,
        values[0] if len(values) == 1 else values,
        photometric="minisblack",
        compression="zlib",
        compressionargs={"level": 1},
        tile=TILE if max(values.shape) > 4 * TILE[0] else None,
        bigtiff=values.nbytes > 2**31,
        resolution=tuple(1e4 / microns) if microns.all() else None,
        resolutionunit="CENTIMETER" if microns.all() else None,
        extratags=[(ORIENTATION_TAG, "H", 1, image.orientation, False)],
        metadata={"class": name, "image_pixels_a_pixel_yx": pixel},
        maxworkers=1,
    )


def _outlines(result: ProbabilityMap, colours: np.ndarray) -> dict[str, object]:
    """Return one annotation for each class, along the edges of its cells, as QuPath would."""
    import shapely

    size, origin = result.image.shape[:0:-1], (result.image.scanned_area or (0, 0))[:2]
    features = []
    for code in result.outlined:
        # Along each row, a run of the class begins and ends wherever the row changes.
        rows, ends = np.nonzero(np.diff(result.classes[0] == code, prepend=False, append=False))
        if len(rows):
            runs = shapely.box(ends[::2], rows[::2], ends[1::2], rows[::2] + 1)
            area = shapely.transform(
                shapely.union_all(runs).simplify(0),
                lambda xy: np.minimum(xy * result.cell_px[::-1], size) - origin,
            )
            classification = {"name": result.class_names[code], "color": colours[code].tolist()}
            properties = {"objectType": "annotation", "classification": classification}
            features.append(
                {"type": "Feature", "geometry": area.__geo_interface__, "properties": properties}
            )
    return {"type": "FeatureCollection", "features": features}
