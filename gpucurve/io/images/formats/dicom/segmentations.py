"""DICOM's two ways to mark structures: RTSTRUCT's contours (PS3.3, C.8.8.6) and SEG's frames.

Both become *patches*, which are flat masks with a position in the patient. They are matched with
the image by that position alone, because the UIDs of slices seldom survive anonymisation.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pydicom
import shapely

from gpucurve.errors import InputError
from gpucurve.io.images.formats.dicom.files import Header, path_of
from gpucurve.io.images.formats.dicom.frames import Frame, frames_of
from gpucurve.io.images.formats.dicom.pixels import stored_values
from gpucurve.io.images.patches import Patch, laid_on, plane_of_voxels, planes_of
from gpucurve.io.images.raster import Raster, explain_read_errors
from gpucurve.io.images.rasterise import paint
from gpucurve.io.images.segments import Piece, with_segments

CLOSED = ("CLOSED_PLANAR", "CLOSEDPLANAR_XOR")
FLAT_MM = 0.25  # A contour is planar if it strays no further than this from its plane.
# Some programs draw contours through the centres of a mask's outermost voxels, which count.
ON_THE_LINE_PX = 1e-5
NESTED = 0.99  # A contour is inside another if this fraction of its area is.
MOST_PATCH_PIXELS = 2**28


def open_segmentation(header: Header, image: Raster) -> Raster:
    """Return the structures of an RTSTRUCT or SEG file as a mask on an image's grid."""
    path = path_of(header)
    if image.affine is None:
        raise InputError(
            f"{path} gives positions in the patient, but {image.path} states none. Give the scan "
            "as DICOM, NIfTI or NRRD."
        )
    with explain_read_errors(path):
        is_contours = header.Modality == "RTSTRUCT"
        items = header.get("StructureSetROISequence", ()) if is_contours else ()
        spaces = {it.get("ReferencedFrameOfReferenceUID") for it in items}
        spaces = (spaces or {header.get("FrameOfReferenceUID")}) - {None, ""}
        if spaces and image.frame_of_reference and spaces != {image.frame_of_reference}:
            raise InputError(
                f"{path} was drawn in another frame of reference than that of {image.path}, so "
                "their positions cannot be compared. Pair it with the series that it was drawn on."
            )
        mask = _structures(header, image) if is_contours else _segments(header, image)
    return replace(mask, is_structure_set=True)


def _segments(header: Header, image: Raster) -> Raster:
    path, frames = path_of(header), frames_of(header)
    if any(frame.position is None for frame in frames):
        raise InputError(f"{path} does not state where its frames lie. Convert it to .seg.nrrd.")
    names = {
        int(it.SegmentNumber): str(it.get("SegmentLabel") or f"segment {it.SegmentNumber}").strip()
        for it in header.SegmentSequence
    }
    kind = header.get("SegmentationType")
    if kind == "LABELMAP":
        names.pop(int(header.get("PixelPaddingValue") or 0), None)
    half = int(header.get("MaximumFractionalValue") or 255) / 2 if kind == "FRACTIONAL" else 0

    def marks(frame: Frame, values: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        if kind == "LABELMAP":
            return ((it, values == it) for it in np.unique(values).tolist() if it in names)
        return iter([(int(frame.number("ReferencedSegmentNumber", default=1)), values > half)])

    def load() -> dict[str, list[Piece]]:
        with explain_read_errors(path):
            patches = [
                Patch(names[number], np.asarray(frame.position), frame.steps, pixels).cropped()
                for frame, values in zip(frames, stored_values(path, frames), strict=True)
                for number, pixels in marks(frame, values)
                if pixels.any()
            ]
        # Empty frames may be omitted, so their positions alone do not give their spacing.
        return laid_on(image, path, patches, frames[0].stated_spacing_mm or None)

    return with_segments(path, image.shape, image.affine, [*names.values()], load)


def _structures(header: Header, image: Raster) -> Raster:
    path = path_of(header)
    names = {
        it.ROINumber: str(it.get("ROIName") or f"structure {it.ROINumber}").strip()
        for it in header.StructureSetROISequence
    }
    drawn = [
        (structure.ReferencedROINumber, contour)
        for structure in header.ROIContourSequence
        for contour in structure.get("ContourSequence", ())
    ]
    closed = [
        (number, contour)
        for number, contour in drawn
        if contour.ContourGeometricType in CLOSED and contour.get("NumberOfContourPoints", 3) > 2
    ]
    if drawn and not closed:
        raise InputError(f"{path} holds only points and lines. Outline the structures to label.")

    def load() -> dict[str, list[Piece]]:
        with explain_read_errors(path):
            rings = [_points(contour) for _, contour in closed]
            if not rings:
                return {}
            normal, origin, steps = plane_of_voxels(image, max(map(_normal, rings), key=_length))
            if max(np.ptp(ring @ normal) for ring in rings) > 2 * FLAT_MM:
                raise InputError(
                    f"The contours of {path} do not lie in parallel planes. Export only the "
                    "structures that were drawn on one series."
                )
            heights = np.array([((ring - origin) @ normal).mean() for ring in rings])
            levels, level_of = planes_of(heights)
            planes = defaultdict(list)
            for (number, contour), ring, level in zip(closed, rings, levels[level_of], strict=True):
                planes[number, level, contour.ContourGeometricType].append(ring)
            patches = [
                patch
                for (number, level, kind), own in planes.items()
                if (patch := _filled(names[number], own, kind, origin + level * normal, steps))
            ]
        return laid_on(image, path, patches, None)

    used = [names[number] for number, _ in closed]
    mask = with_segments(path, image.shape, image.affine, used, load)
    unused = ("points or open contours, which were not used",) if len(closed) < len(drawn) else ()
    return replace(mask, oddities=unused)


def _points(contour: pydicom.Dataset) -> np.ndarray:
    """Parse a contour's own text. pydicom would make an object of each number, which is slow."""
    text = contour.get_item("ContourData").value
    return np.array(text.strip(b" \0").split(b"\\"), float).reshape(-1, 3)


def _normal(ring: np.ndarray) -> np.ndarray:
    """Return the normal of a contour's best plane, with a length that grows with its width."""
    _, spreads, axes = np.linalg.svd(ring - ring.mean(axis=0), full_matrices=False)
    return axes[-1] * spreads[1]


def _length(vector: np.ndarray) -> float:
    return float(np.linalg.norm(vector))


def _filled(
    name: str, rings: list[np.ndarray], kind: str, origin: np.ndarray, steps: np.ndarray
) -> Patch | None:
    """Return the pixels whose centres a structure's contours in one plane enclose."""
    to_pixels = np.linalg.pinv(steps).T[:, ::-1]
    outlines = (shapely.Polygon((ring - origin) @ to_pixels + 0.5) for ring in rings)
    # This rule of repair keeps the hole of a contour that reaches it through a "keyhole".
    shapes = [shapely.make_valid(it, method="linework").buffer(0) for it in outlines]
    shapes.sort(key=lambda shape: -shape.area)
    area = shapely.Polygon()
    for index, shape in enumerate(shapes):
        if kind == "CLOSEDPLANAR_XOR":
            area = area.symmetric_difference(shape)
            continue
        n_around = sum(
            other.area > shape.area and other.intersection(shape).area >= NESTED * shape.area
            for other in shapes[:index]
        )
        area = area.difference(shape) if n_around % 2 else area.union(shape)
    if area.is_empty:
        return None
    area = area.buffer(ON_THE_LINE_PX, join_style="bevel")
    shapely.prepare(area)
    left, top, right, bottom = np.floor(area.bounds).astype(int).tolist()
    if (bottom - top) * (right - left) > MOST_PATCH_PIXELS:
        raise ValueError(f"a contour of {name!r} is far larger than any image")
    pixels = np.zeros((bottom + 1 - top, right + 1 - left), bool)
    paint(pixels, left, top, area, True)
    return Patch(name, origin + steps @ (top, left), steps, pixels)
