"""Match a mask or a further sequence with an image in physical space, or say why that is unsafe."""

import itertools
import math
from dataclasses import replace

import numpy as np

from gpucurve.errors import InputError
from gpucurve.io.images.raster import Raster, corners_of, voxels_apart
from gpucurve.io.images.resampling import resampled

SAME_GRID_VOXELS = 0.05
SHEARED_VOXELS = 0.5
SAME_AXIS = 1e-3


def aligned(other: Raster, image: Raster, *, is_mask: bool, outside: float = np.nan) -> Raster:
    """Return a mask or a further sequence on an image's grid, with `outside` where it has no value.

    Scans are matched in physical space. Files that state no geometry must have the same size.
    """
    if other.affine is None or image.affine is None:
        if other.shape == image.shape:
            return other
        raise InputError(f"{_both(other, image)}. Save them at the same size.")
    if other.shape == image.shape and _is_same_grid(other.affine, image.affine, image):
        return other

    are_2d = other.shape[0] == image.shape[0] == 1
    if are_2d and other.shape != image.shape and _lacks_geometry(other):
        raise InputError(f"{_both(other, image)}. Save them at the same size.")
    if other.shape == image.shape and _lacks_geometry(other):
        raise InputError(
            f"{_both(other, image)}. The first file has lost its origin, spacing and direction. "
            "Copy them from the second."
        )
    for unplaced in filter(_states_no_position, (other, image)):
        if not (_states_no_position(other) and _states_no_position(image)):
            raise InputError(
                f"{_both(other, image)}. {unplaced.path.name} sets neither a qform nor an sform, "
                "so it has lost its origin and direction. Copy them from the other file."
            )

    to_other = _across_a_tilt(other, image)
    if to_other is None:
        to_other = _by_either_form(other, image)
    mapped = (to_other @ corners_of(image.shape))[:3]
    if (mapped.max(axis=1) < -0.5).any() or (mapped.min(axis=1) + 0.5 > other.shape).any():
        raise InputError(
            f"{_both(other, image)}, and they do not overlap. Check that they belong to one scan."
        )
    return replace(
        other,
        shape=image.shape,
        affine=image.affine,
        levels=(),
        source=other,
        read=resampled(other, to_other, 0 if is_mask else 1, outside),
    )


def _both(other: Raster, image: Raster) -> str:
    return f"{other.path} has {other.geometry()}, but {image.path} has {image.geometry()}"


def _is_same_grid(first: np.ndarray, second: np.ndarray, image: Raster) -> bool:
    return voxels_apart(first, second, image.shape) < SAME_GRID_VOXELS


def _lacks_geometry(scan: Raster) -> bool:
    """Return whether this is the geometry of an array that was saved without one."""
    assert scan.affine is not None
    return np.array_equal(abs(scan.affine), np.eye(4)[:, [2, 1, 0, 3]])


def _states_no_position(scan: Raster) -> bool:
    return scan.nifti is not None and not (scan.nifti.sform_code or scan.nifti.qform_code)


def _forms(scan: Raster) -> list[np.ndarray]:
    """Return a scan's affine, and then its qform if that puts it elsewhere."""
    return [it for it in (scan.affine, scan.nifti and scan.nifti.other_affine) if it is not None]


def _by_either_form(other: Raster, image: Raster) -> np.ndarray:
    """Return the matrix from the image's voxels to the other's, whichever affine it was made from.

    Where a NIfTI file's two affines disagree, nibabel, FSL and SPM use the sform, but ITK-SNAP and
    3D Slicer may use the qform. What was drawn in one of them has the axes of that form.
    """
    theirs, ours = _forms(other), _forms(image)
    ways = [np.linalg.inv(their) @ our for their, our in itertools.product(theirs, ours)]
    if len(ways) == 1 or (len(ways) == 4 and _is_same_grid(ways[0], ways[3], image)):
        return ways[0]
    if len(theirs) == 1:
        if other.shape == image.shape and _is_same_grid(ways[1], np.eye(4), image):
            return np.eye(4)
        crops = [it for it in ways if _is_crop(it, image)]
        if len(crops) == 1:
            return crops[0]
    torn = other if len(theirs) > 1 else image
    raise InputError(
        f"{_both(other, image)}. The qform and the sform of {torn.path.name} disagree, and the two "
        "affines match the files differently. Set both to the one that is right, for example with "
        "fslorient -copysform2qform."
    )


def _is_crop(to_other: np.ndarray, image: Raster) -> bool:
    shift = np.eye(4)
    shift[:3, 3] = to_other[:3, 3].round()
    return _is_same_grid(to_other, shift, image)


def _across_a_tilt(other: Raster, image: Raster) -> np.ndarray | None:
    """Match a sheared grid voxel for voxel with the upright one that a program put in its place.

    ITK, and so ITK-SNAP and SimpleITK, read the slices of a tilted gantry as if they were stacked
    straight. A mask that is drawn there has the right voxels, with the wrong positions.
    """
    assert other.affine is not None
    assert image.affine is not None
    if _is_sheared(other) == _is_sheared(image):
        return None
    sheared, upright = (other, image) if _is_sheared(other) else (image, other)
    to_other, turn = np.linalg.inv(other.affine) @ image.affine, np.eye(4)
    turn[:3, :3] = np.sign(to_other[:3, :3]) * (np.arange(3)[:, None] == _partners(other, image))
    if abs(np.linalg.det(turn)) < 0.5:
        return None
    # A program keeps the slices and straightens their stack, or takes the nearest rotation.
    slice_axis = 0 if sheared is image else int(abs(turn[0, :3]).argmax())
    is_kept = abs(to_other - turn)[:3, :3].max(axis=0) < SAME_AXIS
    keeps_slices = bool(np.delete(is_kept, slice_axis).all())
    left, _, right = np.linalg.svd(_directions(sheared))
    is_nearest = abs((left @ right).T @ _directions(upright)).max(axis=0).min() > np.cos(SAME_AXIS)

    if (keeps_slices or is_nearest) and (abs(turn[:3, :3]) @ image.shape == other.shape).all():
        turn[:3, 3] = (turn[:3, :3].sum(axis=1) < 0) * np.subtract(other.shape, 1)
        if abs((to_other - turn) @ corners_of(image.shape)).max(axis=0).min() < SAME_GRID_VOXELS:
            return turn
    # A grid that was truly straightened has its slices closer together than the sheared one's.
    lengths = (np.prod(np.linalg.norm(it[:3, :3], axis=0)) for it in (other.affine, image.affine))
    if keeps_slices and math.isclose(*lengths, rel_tol=SAME_AXIS):
        raise InputError(
            f"{_both(other, image)}. One of the grids is sheared, as by a tilted gantry, and the "
            "other may have been made by a program that ignores the tilt. Save both at the same "
            "size, or resample the scan onto a rectangular grid before drawing on it."
        )
    return None


def _directions(scan: Raster) -> np.ndarray:
    assert scan.affine is not None
    return scan.affine[:3, :3] / scan.spacing_mm


def _partners(other: Raster, image: Raster) -> np.ndarray:
    """Return, for each of the image's axes, the other's axis that is most nearly parallel."""
    return abs(_directions(other).T @ _directions(image)).argmax(axis=0)


def _is_sheared(scan: Raster) -> bool:
    """Return whether a shear moves any voxel by more than half a voxel."""
    assert scan.spacing_mm is not None
    cosines = _directions(scan).T @ _directions(scan) - np.eye(3)
    lengths = scan.spacing_mm * np.subtract(scan.shape, 1)
    drifts = abs(cosines) * np.minimum.outer(lengths, lengths)
    return bool(drifts.max() > SHEARED_VOXELS * scan.spacing_mm.min())
