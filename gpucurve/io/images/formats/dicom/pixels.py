"""The pixels of DICOM frames."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pydicom
from pydicom.uid import RLELossless, SecondaryCaptureImageStorage

from gpucurve.io.images.formats import volumes
from gpucurve.io.images.formats.dicom.frames import Frame
from gpucurve.io.images.raster import explain_read_errors

PIXEL_MODULE = (
    *("SamplesPerPixel", "PhotometricInterpretation", "NumberOfFrames", "Rows", "Columns"),
    *("BitsAllocated", "BitsStored", "HighBit", "PixelRepresentation", "PixelData"),
)


def true_values(frames: Sequence[Frame]) -> Iterator[np.ndarray]:
    """Yield some frames of one file, each with its own rescaling, and with white as the highest."""
    header, path = frames[0].header, frames[0].path
    if "PerFrameFunctionalGroupsSequence" not in header:
        values = _decoded(path, header)
        for frame in frames:
            (top, left), (height, width) = frame.corner, frame.shape
            yield values[frame.index, top : top + height, left : left + width]
        return
    # SimpleITK would apply the first frame's rescaling to them all.
    for frame, stored in zip(frames, stored_values(path, frames), strict=True):
        values = stored * frame.number("RescaleSlope", default=1) + frame.number("RescaleIntercept")
        yield -values if header.get("PhotometricInterpretation") == "MONOCHROME1" else values


def stored_values(path: Path, frames: Sequence[Frame]) -> Iterator[np.ndarray]:
    """Yield some frames of one file as they are stored. A segmentation may have thousands."""
    with explain_read_errors(path):
        dataset = pydicom.dcmread(path, force=True)
        syntax = dataset.file_meta.TransferSyntaxUID
        if dataset.BitsAllocated == 1 and not syntax.is_compressed:
            yield from (_bits(dataset.PixelData, frame) for frame in frames)
            return
        if not syntax.is_compressed or syntax == RLELossless:
            yield from pydicom.pixels.iter_pixels(dataset, indices=[it.index for it in frames])
            return
        # Only SimpleITK has every JPEG decoder. Given the pixels alone, it rescales nothing.
        bare = pydicom.Dataset({it.tag: it for it in map(dataset.data_element, PIXEL_MODULE) if it})
        bare.SOPClassUID, bare.SOPInstanceUID = SecondaryCaptureImageStorage, "1"
        bare.PhotometricInterpretation, bare.file_meta = "MONOCHROME2", dataset.file_meta
        with tempfile.TemporaryDirectory() as folder:
            bare.save_as(copy := Path(folder, path.name), enforce_file_format=True)
            values = _decoded(copy, dataset)
    yield from (values[frame.index] for frame in frames)


def _bits(packed: bytes, frame: Frame) -> np.ndarray:
    """Unpack a frame of one bit a pixel. pydicom's own reader fails if it starts within a byte."""
    size = frame.shape[0] * frame.shape[1]
    start, skipped = divmod(frame.index * size, 8)
    bits = np.asarray(pydicom.pixels.unpack_bits(packed[start : start + size // 8 + 2]))
    return bits[skipped : skipped + size].reshape(frame.shape)


def _decoded(path: Path, header: pydicom.Dataset) -> np.ndarray:
    shape = int(header.get("NumberOfFrames") or 1), int(header.Rows), int(header.Columns)
    return volumes.read_voxels(path, shape, n_components=1, image_io="GDCMImageIO")[0]
