"""Lay flat masks, each with its own position in the patient, on the voxels of a scan."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from gpucurve.errors import InputError
from gpucurve.io.images.raster import Raster
from gpucurve.io.images.segments import Piece

SAME_PLANE_MM = 0.05
PARALLEL = 1e-2  # radians
ON_A_SLICE = 0.2  # slices
NEIGHBOURING = 1.5  # Planes that are up to this many usual gaps apart have nothing between them.
WIDEST_GAP_MM = 10.5  # Planes that are further apart belong to separate lesions.
FEWEST_PLANES = 4
TIE_BREAK_MM = 1e-3  # A voxel that is halfway between two planes goes to only one of them.


class Patch(NamedTuple):
    """A structure's pixels in one plane. `origin` and `steps` are as in a DICOM frame."""

    name: str
    origin: np.ndarray
    steps: np.ndarray
    pixels: np.ndarray

    def cropped(self) -> Self:
        rows, columns = (np.flatnonzero(self.pixels.any(axis=axis)) for axis in (1, 0))
        pixels = self.pixels[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1].copy()
        return self._replace(origin=self.origin + self.steps @ (rows[0], columns[0]), pixels=pixels)


def plane_of_voxels(image: Raster, normal: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the unit normal, origin and steps of a grid on which to fill contours.

    It is the image's own if they are parallel to its slices, and otherwise a finer one.
    """
    assert image.affine is not None
    axes, origin = image.affine[:3, :3], image.affine[:3, 3]
    normal = normal / np.linalg.norm(normal)
    if (axis := _parallel_axis(axes, normal)) is not None:
        across = np.linalg.inv(axes)[axis]
        return across / np.linalg.norm(across), origin, np.delete(axes, axis, axis=1)
    in_plane = np.linalg.svd(normal[np.newaxis])[2][1:].T
    return normal, origin, in_plane * np.linalg.norm(axes, axis=0).min() / 2


def planes_of(heights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct heights in order, and which of them each of these is."""
    ordered = np.sort(heights)
    levels = ordered[np.diff(ordered, prepend=-np.inf) > SAME_PLANE_MM]
    return levels, levels.searchsorted(heights, "right") - 1


def laid_on(
    image: Raster, path: Path, patches: Sequence[Patch], spacing_mm: float | None
) -> dict[str, list[Piece]]:
    """Return the voxels of each structure. A patch holds those for which its plane is the nearest.

    `spacing_mm` is the distance between the planes, if the file states it.
    """
    assert image.affine is not None
    if not patches:
        return {}
    normal = np.cross(*patches[0].steps.T)
    normal /= np.linalg.norm(normal)
    if any(abs(normal @ it.steps).max() > PARALLEL * abs(it.steps).max() for it in patches):
        raise InputError(f"The frames of {path} are not parallel. Convert it to .seg.nrrd.")
    heights = np.array([patch.origin - image.affine[:3, 3] for patch in patches]) @ normal
    levels, level_of = planes_of(heights)
    drawn = {(patch.name, level) for patch, level in zip(patches, level_of, strict=True)}
    most_planes = max(Counter(name for name, _ in drawn).values())
    usual = _usual_gap(image.affine[:3, :3], normal, levels, spacing_mm, most_planes)
    gaps = np.diff(levels, prepend=-np.inf, append=np.inf)
    reaches = np.where(gaps < NEIGHBOURING * usual, gaps, usual) / 2

    pieces = defaultdict(list)
    for patch, level in zip(patches, level_of, strict=True):
        below, above = reaches[level : level + 2]
        centre = patch.origin + ((above - below) / 2 + TIE_BREAK_MM) * normal
        affine = np.eye(4)
        affine[:3] = np.c_[(above + below) * normal, patch.steps, centre]
        if piece := _resampled(patch.pixels, np.linalg.inv(affine) @ image.affine, image.shape):
            pieces[patch.name].append(piece)
    if not pieces:
        raise InputError(
            f"everything that is marked in {path} lies outside {image.path} ({image.geometry()}). "
            "Check that they belong to one scan."
        )
    return pieces


def _parallel_axis(axes: np.ndarray, normal: np.ndarray) -> int | None:
    """Return the axis of a grid whose slices have this normal, if there is one."""
    tilts = abs(normal @ axes) / np.linalg.norm(axes, axis=0)
    return int(tilts.argmax()) if np.sort(tilts)[1] < PARALLEL else None


def _usual_gap(
    axes: np.ndarray, normal: np.ndarray, levels: np.ndarray, stated: float | None, most_planes: int
) -> float:
    """Return the spacing of the series on which the patches were drawn.

    `most_planes` is the largest number of the `levels` that any one structure is on.
    """
    slice_mm, gaps = float(abs(normal @ axes).max()), np.diff(levels)
    if stated:
        return float(gaps.min() if len(gaps) and gaps.min() < NEIGHBOURING * stated else stated)
    in_slices = levels / slice_mm
    are_on_slices = (
        _parallel_axis(axes, normal) is not None
        and abs(in_slices - in_slices.round()).max() < ON_A_SLICE
    )
    usual = float(np.quantile(gaps, 0.5, method="lower")) if len(gaps) else np.inf
    # A structure that is on every second or third slice was drawn on a coarser series.
    is_coarser = most_planes >= FEWEST_PLANES and usual < NEIGHBOURING * gaps.min()
    return slice_mm if usual > WIDEST_GAP_MM or (are_on_slices and not is_coarser) else usual


def _resampled(pixels: np.ndarray, to_patch: np.ndarray, shape: Sequence[int]) -> Piece | None:
    from scipy.ndimage import affine_transform

    corners = np.array(list(np.ndindex(2, 2, 2))) * (1, *pixels.shape) - 0.5
    voxels = (np.linalg.inv(to_patch) @ np.c_[corners, np.ones(8)].T)[:3]
    starts = np.ceil(voxels.min(axis=1)).clip(0, shape).astype(int)
    stops = (np.floor(voxels.max(axis=1)) + 1).clip(0, shape).astype(int)
    if (stops <= starts).any():
        return None
    matrix, offset = to_patch[:3, :3], to_patch[:3] @ (*starts, 1)
    if np.allclose(matrix, np.diag(matrix.diagonal()), rtol=0, atol=1e-9):
        # On the image's own axes, the nearest pixels can be found for one axis at a time.
        inside = np.pad(pixels[np.newaxis], 1)
        for axis, length in enumerate(stops - starts):
            nearest = np.floor(matrix[axis, axis] * np.arange(length) + offset[axis] + 0.5)
            inside = inside.take(nearest.astype(int) + 1, axis, mode="clip")
    else:
        options = {"output_shape": tuple(stops - starts), "order": 0, "mode": "grid-constant"}
        inside = affine_transform(pixels[np.newaxis].view(np.uint8), matrix, offset, **options) > 0
    window = tuple(map(slice, starts.tolist(), stops.tolist()))
    return Piece(window, inside) if inside.any() else None
