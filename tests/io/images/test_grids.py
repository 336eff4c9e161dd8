"""NIfTI's two affines, and sheared grids."""

import gzip

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk

from gpucurve.io.images.formats.nifti import write_nifti
from tests.dicom_files import rtstruct, series
from tests.image_files import left_part, noise, painted, read

SHAPE = 12, 16, 20
IMAGE, MASK = noise(*SHAPE), left_part(SHAPE, 8)
MASK[:4] = MASK[:, 9:] = 0
SFORM = nibabel.affines.from_matvec(np.diag([1.0, 1, 3]), [-9.5, 5, 7])
MIRRORED = np.diag([-1, 1, 1, 1]) @ SFORM
COSINE, SINE = np.cos(0.4), np.sin(0.4)
TILTED = np.array([[-1, 0, 0, 0], [0, -COSINE, 0, 0], [0, -SINE, 3, 0], [0, 0, 0, 1]])


def nifti(cohort, values, sform=SFORM, qform=None, kind=nibabel.Nifti1Image, suffix=".nii.gz"):
    image = kind(values.T, sform)
    if qform is not None:
        image.header.set_qform(qform, 1)
    image.to_filename(path := cohort.path(suffix))
    return path


def drawn_in_itk(cohort, image, suffix, crop=np.s_[:, :, :]):
    mask = sitk.GetImageFromArray(MASK)
    mask.CopyInformation(image)
    sitk.WriteImage(mask[crop], path := cohort.path(suffix))
    return path


def assert_fits(cohort, image, mask):
    labels = painted(cohort.add(image, mask=mask).extract(), SHAPE)
    np.testing.assert_array_equal(labels > 0, MASK)


@pytest.fixture
def tilted(cohort):
    return series(
        cohort.path(""), IMAGE, orientation=[1, 0, 0, 0, round(COSINE, 8), round(-SINE, 8)]
    )


def as_itk_reads(folder):
    return sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder)))


@pytest.mark.parametrize("writer", ["nibabel", "header", "itk.nii", "itk.nrrd", "itk cropped"])
def test_a_mask_fits_whichever_affine_its_program_used(cohort, writer):
    image = nifti(cohort, IMAGE, SFORM, MIRRORED)
    if writer.startswith("itk"):
        crop = np.s_[:12, :, 2:] if "cropped" in writer else np.s_[:, :, :]
        mask = drawn_in_itk(
            cohort, sitk.ReadImage(image), ".nii" if "nii" in writer else ".nrrd", crop
        )
    else:
        mask = nifti(cohort, MASK, SFORM, MIRRORED if writer == "header" else None)

    assert_fits(cohort, image, mask)


def test_a_mask_that_fits_neither_affine_is_refused(cohort):
    coarse = nifti(cohort, MASK[:, ::2, ::2], SFORM @ np.diag([2, 2, 1, 1]))

    message = cohort.add(nifti(cohort, IMAGE, SFORM, MIRRORED), mask=coarse).refusal()

    assert "The qform and the sform of b.nii.gz disagree" in message


def test_a_mask_that_sets_neither_affine_is_refused(cohort):
    mask = nibabel.Nifti1Image(MASK.T, None)
    mask.header.set_zooms((1, 1, 3))
    mask.to_filename(path := cohort.path(".nii"))

    assert "neither a qform nor an sform" in cohort.add(nifti(cohort, IMAGE), mask=path).refusal()


@pytest.mark.parametrize(
    ("kind", "suffix"),
    [(nibabel.Nifti1Image, ".nii"), (nibabel.Nifti2Image, ".nii.gz"), (nibabel.Nifti1Pair, ".img")],
)
def test_nan_gives_no_row_in_any_kind_of_nifti(cohort, kind, suffix):
    image, mask = np.float64(IMAGE), np.float32(MASK)
    image[:, :, 15:], mask[0] = np.nan, np.nan
    cohort.add(nifti(cohort, image, kind=kind, suffix=suffix), mask=nifti(cohort, mask))

    labels = painted(cohort.extract(background="none"), SHAPE)

    np.testing.assert_array_equal(labels, np.where(np.isnan(image + mask), np.int8(-1), MASK))


def test_nan_in_the_place_of_a_masks_zeros_is_background(cohort):
    assert_fits(cohort, nifti(cohort, IMAGE), nifti(cohort, np.where(MASK, 1, np.nan)))


@pytest.mark.parametrize("n_members", [0, 2])
def test_a_gz_file_may_be_packed_in_parts_or_not_at_all(cohort, n_members):
    content = nifti(cohort, IMAGE, suffix=".nii").read_bytes()
    packed = gzip.compress(content[:900]) + gzip.compress(content[900:]) if n_members else content
    (path := cohort.path(".nii.gz")).write_bytes(packed)

    np.testing.assert_array_equal(read(path)[1][0], IMAGE)


@pytest.mark.parametrize("writer", [".nrrd", ".nii", "sheared", "sheared and cropped", "flipped"])
def test_a_mask_lies_on_the_anatomy_of_a_tilted_series(cohort, tilted, writer):
    if writer == "sheared":
        mask = nifti(cohort, MASK, TILTED)
    elif writer == "sheared and cropped":
        mask = nifti(cohort, MASK[2:], TILTED @ nibabel.affines.from_matvec(np.eye(3), [0, 0, 2]))
    else:
        crop = np.s_[:, ::-1, :] if writer == "flipped" else np.s_[:, :, :]
        mask = drawn_in_itk(
            cohort, as_itk_reads(tilted), ".mha" if writer == "flipped" else writer, crop
        )

    assert_fits(cohort, tilted, mask)


def test_contours_lie_on_the_anatomy_of_a_tilted_series(cohort, tilted):
    corners = [(-0.5, -0.5), (7.5, -0.5), (7.5, 8.5), (-0.5, 8.5)]
    rings = [[(x, y * COSINE, 3 * z - y * SINE) for x, y in corners] for z in range(4, 12)]

    assert_fits(cohort, tilted, rtstruct(cohort.path(".dcm"), {"a": rings}))


@pytest.mark.parametrize("is_level", [True, False])
def test_a_mask_that_was_truly_straightened_is_matched_in_space(cohort, tilted, is_level):
    grid = np.diag([-1.0, -1, 3, 1]) if is_level else TILTED.copy()
    if not is_level:
        grid[1:3, 2] = 3 * COSINE * np.array([-SINE, COSINE])
    grid[:3, 3] = grid[:3, :3] @ (0, -16, -4)
    voxels = np.moveaxis(np.indices((20, 48, 20)), 0, -1)
    is_high = nibabel.affines.apply_affine(grid, voxels)[..., 2] > 15

    labels = painted(
        cohort.add(tilted, mask=nifti(cohort, np.uint8(is_high.T), grid)).extract(), SHAPE
    )

    slices, rows, _ = np.indices(SHAPE)
    heights = 3 * slices - SINE * rows
    np.testing.assert_array_equal(
        labels[abs(heights - 15) > 2], heights[abs(heights - 15) > 2] > 15
    )


def test_an_upright_part_of_a_tilted_series_is_refused(cohort, tilted):
    mask = drawn_in_itk(cohort, as_itk_reads(tilted), ".nrrd", np.s_[:, :, 3:])

    assert "tilted gantry" in cohort.add(tilted, mask=mask).refusal()


@pytest.mark.parametrize("source", ["tilted", "two affines"])
def test_a_map_lies_on_its_image_in_nibabel_and_in_itk(cohort, tilted, source):
    path = tilted if source == "tilted" else nifti(cohort, IMAGE, SFORM, MIRRORED)

    write_nifti(np.float32(MASK), read(path)[0], written := cohort.path(".nii.gz"))

    expected = TILTED if source == "tilted" else SFORM
    np.testing.assert_allclose(nibabel.load(written).affine, expected, atol=1e-5)
    theirs = as_itk_reads(path) if source == "tilted" else sitk.ReadImage(path)
    assert sitk.ReadImage(written).IsSameImageGeometryAs(theirs, 1e-4, 1e-4)
