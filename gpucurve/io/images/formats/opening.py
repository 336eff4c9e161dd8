"""Choose the reader for a file, and import its library only then."""

from contextlib import ExitStack
from pathlib import Path

from gpucurve.errors import InputError, listing
from gpucurve.io.images.raster import Raster, explain_read_errors

PICTURES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".webp")
TIFFS = (".tif", ".tiff", ".btf", ".tf8", ".qptiff")
SLIDES = (".svs", ".ndpi", ".mrxs", ".scn", ".vms", ".vmu", ".bif", ".svslide", ".czi", ".avs")
NIFTIS = (".nii", ".hdr", ".img")
ITK_VOLUMES = (".nrrd", ".nhdr", ".mha", ".mhd")
OUTLINES = (".geojson", ".json", ".xml")
# In formats that have several files, people often name the wrong one. This gives the right one.
COMPANIONS = {".raw": ".mhd or .nhdr header", ".zraw": ".mhd header", ".ome": ".ome.tiff files"}


def open_raster(
    path: Path, files: ExitStack, *, is_mask: bool = False, image: Raster | None = None
) -> Raster:
    """Describe an image file or a DICOM folder. `files` closes what has to stay open.

    Transparent pixels become white in an image, as glass is, and zero in a mask. A DICOM
    segmentation has no grid of its own, and takes that of the `image` which it marks.
    """
    suffix = "" if path.is_dir() else path.suffix.lower()
    with explain_read_errors(path):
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
        if suffix and path.name.lower().removesuffix(".gz").endswith(NIFTIS):
            from gpucurve.io.images.formats.nifti import open_nifti

            if nifti := open_nifti(path, is_mask=is_mask):
                return nifti
        elif suffix not in ITK_VOLUMES and (dicom := _open_dicom(path, image)):
            return dicom

        from gpucurve.io.images.formats.volumes import open_volume

        return open_volume(path, is_mask=is_mask)


def _open_dicom(path: Path, image: Raster | None) -> Raster | None:
    from gpucurve.io.images.formats.dicom import files
    from gpucurve.io.images.formats.dicom.stack import open_images

    if not (path.is_dir() or files.is_dicom_file(path)):
        return None
    headers = files.headers_in(path) if path.is_dir() else [files.read_header(path)]
    if image and (drawn := [*filter(files.is_segmentation, headers)]):
        from gpucurve.io.images.formats.dicom.segmentations import open_segmentation

        if len(drawn) > 1:
            names = listing(files.path_of(header).name for header in drawn)
            raise InputError(f"{path} holds several segmentations: {names}. Name one of them.")
        return open_segmentation(drawn[0], image)
    return open_images(path, files.one_series(path, headers) if path.is_dir() else headers)
