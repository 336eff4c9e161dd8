"""Write small images, masks and manifests."""

import csv
import itertools
import json
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
import tifffile
from PIL import Image

import gpucurve
from gpucurve.io.images.formats.opening import open_raster
from gpucurve.io.images.raster import whole_window


def noise(*shape, seed=0):
    """Return 8-bit tissue with no air and no glass."""
    return np.random.default_rng(seed).integers(60, 200, shape, dtype=np.uint8)


def stained(height, width, seed=0):
    """Return a rough pink picture."""
    return noise(height, width, 3, seed=seed) // 2 + np.uint8([130, 50, 120])


def left_part(shape, n_columns):
    return (np.indices(shape)[-1] < n_columns).astype(np.uint8)


def square(left, top, right, bottom):
    return [[left, top], [right, top], [right, bottom], [left, bottom], [left, top]]


def polygon(name, *rings, kind="annotation"):
    return {
        "type": "Feature",
        "geometry": {"type": "Polygon", "coordinates": list(rings)},
        "properties": {"objectType": kind, "classification": {"name": name}},
    }


def painted(dataset, shape, case=0, values=None):
    """Put a case's labels, or other values, back where they came from. The rest is -1."""
    values = dataset.labels if values is None else values
    image, rows = np.full(shape, -1, values.dtype), dataset.case_index == case
    image[tuple(dataset.coordinates[rows].T)] = values[rows]
    return image


def read(path, window=None, **options):
    """Return an image, and its values."""
    with ExitStack() as files:
        image = open_raster(path, files, **options)
        return image, image.read(window or whole_window(image.shape))


def column(dataset, name):
    return dataset.features[:, dataset.feature_names.index(name)]


class Cohort:
    """A folder of files, and the manifest that lists them."""

    def __init__(self, folder: Path):
        self.folder, self.rows, self._count = folder, [], itertools.count()

    def path(self, suffix):
        return self.folder / f"{'abcdefghijklmnopqrstuvwxyz'[next(self._count)]}{suffix}"

    def picture(self, values, suffix=".png", **options):
        Image.fromarray(values).save(path := self.path(suffix), **options)
        return path

    def tiff(self, values, suffix=".tif", **options):
        tifffile.imwrite(path := self.path(suffix), values, **options)
        return path

    def slide(self, values, microns=None, n_levels=2, suffix=".tif", **options):
        """Write a tiled pyramid, each level the mean of squares of the one before."""
        options |= {"tile": (64, 64), "compression": "zlib", "photometric": "rgb"}
        if microns:
            options |= {"resolution": (1e4 / microns,) * 2, "resolutionunit": "CENTIMETER"}
        with tifffile.TiffWriter(path := self.path(suffix)) as file:
            for level in range(n_levels):
                small = np.asarray(Image.fromarray(values).reduce(2**level))
                file.write(small, subfiletype=int(level > 0), **{"metadata": None} | options)
        return path

    def leica(self, values, left, top):
        """Write an SCN slide whose scanned area starts at (left, top) of a larger frame."""
        height, width, _ = values.shape
        size, view = f'sizeX="{width}" sizeY="{height}"', f'offsetX="{left}000" offsetY="{top}000"'
        description = (
            '<scn xmlns="http://www.leica-microsystems.com/scn/2010/10/01">'
            f'<collection sizeX="{left + width + 30}000" sizeY="{top + height}000">'
            "<barcode>MA==</barcode><image><creationDate>2020-01-01T00:00:00Z</creationDate>"
            '<device model="m" version="1"/>'
            f'<pixels {size}><dimension {size} r="0" ifd="0"/></pixels>'
            f'<view sizeX="{width}000" sizeY="{height}000" {view}/><scanSettings>'
            "<objectiveSettings><objective>20</objective></objectiveSettings><illuminationSettings>"
            "<numericalAperture>0.4</numericalAperture>"
            "<illuminationSource>brightfield</illuminationSource>"
            "</illuminationSettings></scanSettings></image></collection></scn>"
        )
        layout = {"tile": (64, 64), "compression": "zlib", "metadata": None}
        return self.tiff(values, ".scn", description=description, **layout)

    def volume(self, values, suffix=".nii.gz", spacing=None, origin=None, direction=None, tags=()):
        """Write a scan. Its geometry is in x, y, z order."""
        image = sitk.GetImageFromArray(values, isVector=suffix == ".seg.nrrd" and values.ndim == 4)
        image.SetSpacing(spacing or image.GetSpacing())
        image.SetOrigin(origin or image.GetOrigin())
        image.SetDirection(direction or image.GetDirection())
        for key, value in dict(tags).items():
            image.SetMetaData(key, value)
        sitk.WriteImage(image, path := self.path(suffix))
        return path

    def dicom(self, slices, heights, folder=None, series="1.2.3", tags=lambda index: {}):
        """Write one file a slice, numbered in the order given."""
        folder = folder or self.path("")
        folder.mkdir(exist_ok=True)
        writer = sitk.ImageFileWriter()
        writer.KeepOriginalImageUIDOn()
        for index, (values, height) in enumerate(zip(slices, heights, strict=True)):
            image = sitk.GetImageFromArray(values.astype(np.int16))
            usual = {
                "0008|0060": "MR",
                "0008|103e": f"series {series}",
                "0020|000d": "1.2",
                "0020|000e": series,
                "0020|0013": str(index + 1),
                "0020|0032": f"0\\0\\{height}",
                "0020|0037": "1\\0\\0\\0\\1\\0",
            }
            for key, value in (usual | tags(index)).items():
                image.SetMetaData(key, value)
            writer.SetFileName(str(folder / f"{series}-{index:02}.dcm"))
            writer.Execute(image)
        return folder

    def text(self, text, suffix):
        (path := self.path(suffix)).write_text(text)
        return path

    def geojson(self, *features):
        return self.text(
            json.dumps({"type": "FeatureCollection", "features": features}), ".geojson"
        )

    def add(self, image, **cells):
        """Add a row. Arrays are saved as TIFF or, with three axes and no colours, as NIfTI."""
        row = {"image": image, **cells} if image is not None else cells
        for name, cell in row.items():
            if isinstance(cell, np.ndarray):
                is_volume = cell.ndim == 3 and cell.shape[-1] != 3
                cell = self.volume(cell) if is_volume else self.tiff(cell)
            row[name] = cell.name if isinstance(cell, Path) and cell.parent == self.folder else cell
        self.rows.append(row)
        return self

    @property
    def manifest(self):
        with (path := self.folder / "manifest.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, dict.fromkeys(name for row in self.rows for name in row))
            writer.writeheader()
            writer.writerows(self.rows)
        return path

    def extract(self, unit="pixel", **options):
        """Extract every row, by default with one cheap feature."""
        cheap = "intensity" if unit == "pixel" else "mean"
        usual = {"features": cheap, "rows_per_class": "all", "workers": 1, "engine": "cpu"}
        return gpucurve.extract(self.manifest, unit, **usual | options)

    def refusal(self, unit="pixel", **options):
        with pytest.raises(gpucurve.InputError) as caught:
            self.extract(unit, **options)
        return str(caught.value)
