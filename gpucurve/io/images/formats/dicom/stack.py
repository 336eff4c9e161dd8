"""Put DICOM frames in order, from one file or from a folder, and check that they fill a grid."""

from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from gpucurve.errors import InputError
from gpucurve.io.images.formats.dicom.files import Header, is_segmentation, path_of, values_of
from gpucurve.io.images.formats.dicom.frames import Contrast, Frame, frames_of
from gpucurve.io.images.formats.dicom.pixels import true_values
from gpucurve.io.images.formats.volumes import open_volume
from gpucurve.io.images.raster import Raster, cached_reader, whole_window

SAME_PLACE_MM = 0.01
GAP_TOLERANCE = 0.1  # of the usual gap
MOST_DRIFT = 0.5  # No slice may be further than this many voxels from its place in an even grid.
TIME_POINTERS = ("FrameTime", "FrameTimeVector")
SAME_IN_A_STACK = (
    *("TemporalPositionIndex", "DiffusionBValue", "EffectiveEchoTime"),
    *("RescaleSlope", "RescaleIntercept"),
)


def open_images(path: Path, headers: list[Header]) -> Raster:
    """Describe a file or a series. Frames that share a position become channels."""
    header = headers[0]
    if is_segmentation(header):
        raise InputError(f"{path} is a DICOM segmentation. Put it in the mask or the roi column.")
    if "TotalPixelMatrixRows" in header:
        raise InputError(f"{path} holds the tiles of a whole slide. Convert it to a tiled TIFF.")
    if "BitsAllocated" not in header:
        raise InputError(f"{path} is a DICOM file with no image. Name the folder of the slices.")
    frames = [frame for it in headers for frame in frames_of(it)]
    is_plain_picture = len(frames) == 1 and "PerFrameFunctionalGroupsSequence" not in header
    if len(headers) == 1 and (is_plain_picture or all(it.position is None for it in frames)):
        image = _without_positions(header, frames)
    else:
        image = _stacked(path, frames)
    return replace(image, frame_of_reference=str(header.get("FrameOfReferenceUID") or ""))


def _without_positions(header: Header, frames: list[Frame]) -> Raster:
    """Describe one picture, or frames that the file says are either slices or moments."""
    image = open_volume(path_of(header), is_mask=False)
    n_frames, *size = image.shape
    if n_frames == 1:
        return image
    pointers = [header[tag] for tag in values_of(header, "FrameIncrementPointer") if tag in header]
    if any(pointer.keyword in TIME_POINTERS for pointer in pointers):
        values = image.read
        return replace(
            image,
            shape=(1, *size),
            n_channels=n_frames * image.n_channels,
            channel_kind="series",
            read=cached_reader(
                lambda: values(whole_window(image.shape)).swapaxes(0, 1).reshape(-1, 1, *size)
            ),
        )
    varying = {it.keyword for it in pointers if len(set(values_of(header, it.tag))) > 1}
    is_ordered = (np.diff(values_of(header, "SliceVector")) == 1).all()
    varying |= {it for it in SAME_IN_A_STACK if len({frame.values(it) for frame in frames}) > 1}
    has_times = int(header.get("NumberOfTemporalPositions") or 1) > 1
    if varying - {"SliceVector", "SliceLocationVector"} or has_times or not is_ordered:
        raise InputError(
            f"The frames of {image.path} are not one stack of slices with one rescaling, and it "
            "does not state their positions. Convert it to NIfTI."
        )
    return image


def _stacked(path: Path, frames: list[Frame]) -> Raster:
    _check_same_grid(path, frames)
    first, places = frames[0], _by_position(path, frames)
    stacks = _by_volume(path, places)
    origins = np.array([stack[0].position for stack in stacks])
    affine = np.eye(4)
    affine[:3] = np.c_[first.normal * (first.stated_spacing_mm or 1), first.steps, origins[0]]
    if len(stacks) > 1:
        # Under a tilted gantry, this step is not at right angles to the slices.
        affine[:3, 0] = (origins[-1] - origins[0]) / (len(stacks) - 1)
        _check_spacing(path, stacks, origins, affine)
    shape, n_volumes = (len(stacks), *first.shape), len(stacks[0])

    is_mosaic = first.shape[0] < first.header.Rows
    is_reordered = n_volumes > 1 and stacks[0] != sorted(places[0], key=Frame.time)

    def load() -> np.ndarray:
        by_file = defaultdict[Path, dict[Frame, tuple[int, int]]](dict)
        for depth, stack in enumerate(stacks):
            for volume, frame in enumerate(stack):
                by_file[frame.path][frame] = volume, depth
        values = np.empty((n_volumes, *shape), np.float32)
        for own in by_file.values():
            for place, pixels in zip(own.values(), true_values([*own]), strict=True):
                values[place] = pixels
        return values

    return Raster(
        path=path,
        shape=shape,
        read=cached_reader(load),
        n_channels=n_volumes,
        channel_kind="series" if n_volumes > 1 else "separate",
        affine=affine,
        is_read_anew=is_mosaic or is_reordered,
    )


def _check_same_grid(path: Path, frames: list[Frame]) -> None:
    first = frames[0]
    for frame in frames:
        if not str(frame.header.get("PhotometricInterpretation", "MONO")).startswith("MONO"):
            raise InputError(f"{path}: {frame.name} is not a grey slice. Convert it to NIfTI.")
        if frame.position is None:
            raise InputError(
                f"{path}: {frame.name} has no position, so the frames cannot be stacked. List "
                "each file as its own case."
            )
        if frame.shape != first.shape or abs(frame.steps - first.steps).max() > 1e-3:
            raise InputError(
                f"{path}: {frame.name} differs in size, spacing or orientation from {first.name}. "
                "Keep only the frames of one stack, without localisers."
            )


def _by_position(path: Path, frames: list[Frame]) -> list[list[Frame]]:
    """Group frames by ascending position, unless one file holds them in descending order."""
    heights = np.array([frame.position for frame in frames]) @ frames[0].normal
    if path.is_file() and (np.diff(heights) < 0).all():
        heights = -heights
    order = np.argsort(heights)
    groups = np.split(order, np.flatnonzero(np.diff(heights[order]) > SAME_PLACE_MM) + 1)
    places = [[frames[index] for index in group] for group in groups]
    fewest, most = min(places, key=len), max(places, key=len)
    if len(fewest) != len(most):
        raise InputError(
            f"{path} has {len(most)} slices at the position of {most[0].name} but {len(fewest)} at "
            f"that of {fewest[0].name}. Restore the missing frames, or remove the repeated ones."
        )
    return places


def _by_volume(path: Path, places: list[list[Frame]]) -> list[list[Frame]]:
    """Sort each position's frames alike: by time point, then by b-value, echo and type of image."""
    if len(places[0]) == 1:
        contrasts = (frames[0].contrast() for frames in places)
        if len({(it.b_value, it.echo_number) for it in contrasts}) > 1:
            raise InputError(
                f"{path} has one slice at each position, but its frames differ in b-value or echo. "
                "Restore the missing frames, or give each volume a folder of its own."
            )
        return places

    stacks, first_seen, expected = [], dict[Contrast, int](), None
    for frames in places:
        described = {frame: (frame.time(), frame.contrast()) for frame in frames}
        if len(set(described.values())) < len(frames):
            raise InputError(
                f"{path} has slices with the same position and time, such as {frames[0].name}. "
                "Remove the repeated files."
            )
        keys, repeats = {}, Counter[Contrast]()
        for frame in sorted(frames, key=described.__getitem__):
            contrast = described[frame][1]
            repeats[contrast] += 1
            # Gradients turn with the slices, so their order is that of acquisition.
            acquired = first_seen.setdefault(contrast, len(first_seen))
            keys[frame] = repeats[contrast], contrast._replace(gradient=()), acquired
        if repeats != (expected := expected or repeats):
            raise InputError(
                f"{path} has other b-values, echoes or types of image at the position of "
                f"{frames[0].name} than at that of {places[0][0].name}. Restore the missing frames."
            )
        stacks.append(sorted(frames, key=keys.__getitem__))
    return stacks


def _check_spacing(
    path: Path, stacks: list[list[Frame]], origins: np.ndarray, affine: np.ndarray
) -> None:
    gaps = abs(np.diff(origins @ stacks[0][0].normal))
    usual = np.quantile(gaps, 0.5, method="lower")
    worst = int(np.argmax(abs(gaps - usual)))
    if abs(gaps[worst] - usual) > GAP_TOLERANCE * usual:
        below, above = (stack[0].name for stack in stacks[worst : worst + 2])
        raise InputError(
            f"{path} has a gap of {gaps[worst]:.3g} mm between {below} and {above}, where other "
            f"frames are {usual:.3g} mm apart. Restore the missing slice, or resample the series."
        )
    to_voxels = np.linalg.inv(affine[:3, :3])
    for depth, stack in enumerate(stacks):
        for frame in stack:
            if abs(to_voxels @ (frame.position - origins[0]) - (depth, 0, 0)).max() > MOST_DRIFT:
                raise InputError(
                    f"{path}: {frame.name} is shifted out of line with the other frames. Resample "
                    "the series onto one grid."
                )
