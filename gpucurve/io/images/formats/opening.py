"""Choose the reader for a file, and import its library only then."""

from contextlib import ExitStack
from pathlib import Path

from gpucurve.errors import InputError
from gpucurve.io.images.raster import Raster, explain_read_errors

PICTURES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".webp")
TIFFS = (".tif", ".tiff", ".btf", ".tf8", ".qptiff")
SLIDES = (".svs", ".ndpi", ".mrxs", ".scn", ".vms", ".vmu", ".bif", ".svslide", ".czi", ".avs")
OUTLINES = (".geojson", ".json", ".xml")
# In formats that have several files, people often name the wrong one. This gives the right one.
COMPANIONS = {".raw": ".mhd or .nhdr header", ".zraw": ".mhd header", ".ome": ".ome.tiff files"}


def open_raster(path: Path, files: ExitStack, *, is_mask: bool = False) -> Raster:
    """Describe an image file or a DICOM folder. `files` closes what has to stay open.

    Transparent pixels become white in an image, as glass is, and zero in a mask.
    """
    suffix = path.suffix.lower()
    with explain_read_errors(path):
        if path.is_dir():
            from gpucurve.io.images.formats.dicom import open_series

            return open_series(path)
        if suffix in COMPANIONS:
            raise InputError(f"{path} is only part of an image. Name its {COMPANIONS[suffix]}.")
        if suffix in OUTLINES:
            raise InputError(f"{path} holds outlines, not pixels. Put it in the mask column.")
        if suffix in PICTURES:
            from gpucurve.io.images.formats.pictures import open_picture

            return open_picture(path, is_mask=is_mask)
        if suffix in SLIDES + TIFFS:
            from gpucurve.io.images.formats.slides import is_vendor_slide, open_slide
            from gpucurve.io.images.formats.tiff import open_tiff

            if suffix in SLIDES or is_vendor_slide(path):
                return open_slide(path, files)
            return open_tiff(path, files, is_mask=is_mask)

        from gpucurve.io.images.formats.volumes import open_volume

        return open_volume(path, is_mask=is_mask)
