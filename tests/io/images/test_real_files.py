"""Each format's public test files, and a few cases of the public cohorts."""

import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk
from PIL import Image

from gpucurve import InputError
from gpucurve.io.images.formats.outlines import read_outlines
from gpucurve.io.images.formats.volumes import open_volume
from gpucurve.io.images.raster import whole_window
from tests.image_files import column, painted, read


@pytest.fixture
def formats(real_data):
    return real_data / "formats"


def first_cases(cohort, folder, n_cases):
    for row in pd.read_csv(folder / "manifest.csv").head(n_cases).itertuples():
        cohort.add(folder / row.image, mask=folder / row.mask, patient=row.patient)
    return cohort


def test_every_file_is_read_or_refused_with_its_cause(formats):
    refused = {}
    for path in [*formats.glob("*/*.*"), *formats.glob("nifti/*/*"), *formats.glob("dicom/*/*/")]:
        try:
            if path.parent.name == "annotations":
                assert any(outline.area.area > 1000 for outline in read_outlines(path))
            else:
                image, values = read(path)
                assert values.shape == (image.n_channels, *image.shape)
        except InputError as error:
            refused[path.name] = str(error)

    causes = {
        "missing_slice": "gap of 6 mm",
        "BallBinary30x30x30_bz2.nrrd": "bzip2",
        "test_simple4d_raw.nrrd": "which of its four axes is time",
        "BallBinary30x30x30.raw": ".nhdr header",
        "image10x10x10.zraw": ".mhd header",
        "image128x256RGB.zraw": ".mhd header",
        "multifile.companion.ome": ".ome.tiff files",
        "liver.dcm": "DICOM segmentation",
        "partial_overlaps.dcm": "DICOM segmentation",
    }
    assert refused.keys() == causes.keys()
    assert all(cause in refused[name] for name, cause in causes.items())


@pytest.mark.parametrize(
    ("pattern", "shape"),
    [
        ("dicom/MR_small*", (1, 1, 64, 64)),
        ("dicom/emri_small*", (1, 10, 64, 64)),
        ("mha/image10x10x10.mh?", (1, 10, 10, 10)),
        ("ome_tiff/multifile-Z*", (1, 5, 24, 18)),
    ],
)
def test_encodings_of_one_image_agree(formats, pattern, shape):
    first, *others = (read(path)[1] for path in formats.glob(pattern))

    assert first.shape == shape
    assert others
    for values in others:
        np.testing.assert_array_equal(values, first)


def test_t2_and_adc_are_aligned_as_simpleitk_aligns_them(cohort, formats):
    t2, adc = (formats / "dicom" / "prostatex_0000" / name for name in ("t2_tra", "adc"))
    fixed, moving = (
        sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(it))) for it in (t2, adc)
    )
    expected = sitk.GetArrayFromImage(sitk.Resample(sitk.Cast(moving, sitk.sitkFloat32), fixed))
    mask = cohort.tiff(np.uint8(expected > 1000))

    dataset = cohort.add(t2, image_adc=adc, mask=mask).extract(rows_per_class=2000)

    places = tuple(dataset.coordinates.T)
    assert np.corrcoef(column(dataset, "adc_intensity"), expected[places])[0, 1] > 0.9999
    first = sitk.GetArrayFromImage(fixed)[places]
    assert np.corrcoef(column(dataset, "image_intensity"), first)[0, 1] > 0.9999


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("nifti/prostate/img.nii.gz", "nifti/prostate/seg_two_labels.nii.gz"),
        ("nrrd/breast1_image.nrrd", "nrrd/breast1_label.nrrd"),
        ("nrrd/prostate_phantom_subvolume.nrrd", "nrrd/prostate_phantom_subvolume-label.nrrd"),
    ],
)
def test_cropped_scans_keep_every_voxel(cohort, formats, image, mask):
    dataset = cohort.add(formats / image, mask=formats / mask).extract(rows_per_class=50)

    _, counts = np.unique(
        sitk.GetArrayFromImage(sitk.ReadImage(formats / mask)), return_counts=True
    )
    np.testing.assert_allclose(np.bincount(dataset.labels, dataset.weights), counts)


def test_a_slicer_segment_is_picked_by_name(cohort, formats):
    mask = formats / "nrrd" / "SegmentationOverlapping.seg.nrrd"
    cohort.add(formats / "nrrd" / "CTChest4.nrrd", mask=mask)

    dataset = cohort.extract(positive="right lung")

    assert 30_000 < dataset.labels.sum() < 35_000
    assert np.median(dataset.features[dataset.labels == 1]) < np.median(dataset.features) - 0.5


@pytest.mark.parametrize(("series", "n_voxels"), [("MR_T1", 17_090), ("PET", 555)])
@pytest.mark.parametrize("role", ["mask", "roi"])
def test_an_rtstruct_gives_the_reference_mask(cohort, formats, series, n_voxels, role):
    folder = formats / "rtstruct" / series
    expected = sitk.GetArrayFromImage(sitk.ReadImage(folder / "reference_mask.nii.gz")) > 0
    stripes = cohort.tiff(np.uint8(np.indices(expected.shape)[2] % 2))
    cohort.add(folder / "image", **{"mask": stripes, role: folder / "mask" / "RS.dcm"})

    labels = painted(cohort.extract(background="none"), expected.shape)

    assert expected.sum() == n_voxels
    np.testing.assert_array_equal(labels > 0 if role == "mask" else labels >= 0, expected)


@pytest.mark.parametrize(
    ("file", "name", "twin", "value"),
    [
        ("liver", "Liver", "liver_seg", 1),
        ("partial_overlaps", "GREEN", "partial_overlaps-1", 1),
        ("partial_overlaps", "ORANGE", "partial_overlaps-2", 2),
        ("partial_overlaps", "PURPLE", "partial_overlaps-3", 3),
        ("partial_overlaps", "DARK_BLUE", "partial_overlaps-1", 5),
    ],
)
def test_a_dicom_segment_equals_its_nrrd_twin(cohort, formats, file, name, twin, value):
    folder = formats / "seg"
    expected = sitk.GetArrayFromImage(sitk.ReadImage(folder / f"{twin}.nrrd")) == value
    cohort.add(folder / "ct-3slice", mask=folder / f"{file}.dcm")

    dataset = cohort.extract(background="none", positive=name)

    np.testing.assert_array_equal(painted(dataset, expected.shape), expected)


def test_every_nifti_file_is_read_as_simpleitk_reads_it(formats):
    for path in {*formats.glob("nifti/**/*.nii*")} - {formats / "nifti" / "example_nifti2.nii.gz"}:
        (image, values), theirs = read(path), open_volume(path, is_mask=False)

        expected = theirs.read(whole_window(image.shape))
        np.testing.assert_allclose(values, expected, rtol=1e-6)
        np.testing.assert_allclose(image.affine, theirs.affine, atol=1e-4)


def test_hippocampus_crops_lose_nothing_and_are_comparable(cohort, real_data):
    dataset = first_cases(cohort, real_data / "msd_hippocampus", 8).extract(rows_per_class=200)

    assert dataset.class_names == ("0", "1", "2")
    assert not dataset.notes
    means = [
        dataset.features[(dataset.case_index == n) & (dataset.labels > 0)].mean() for n in range(8)
    ]
    assert np.ptp(means) < 0.5


def test_anti_aliased_gland_masks_are_cut_at_half(cohort, real_data):
    dataset = first_cases(cohort, real_data / "ebhi_seg", 2).extract(background="none")

    expected = np.asarray(Image.open(cohort.rows[0]["mask"]).convert("L")) > 127
    np.testing.assert_array_equal(painted(dataset, (224, 224)), expected)


def test_brain_slices_lose_their_air_and_none_of_their_lesions(cohort, real_data):
    dataset = first_cases(cohort, real_data / "tcga_lgg", 5).extract()

    assert 0.3 < len(dataset.labels) / (5 * 256 * 256) < 0.7
    assert dataset.labels.sum() == sum(
        np.count_nonzero(read(row["mask"])[1]) for row in cohort.rows
    )


def test_aperio_outlines_fall_on_nuclei(cohort, real_data):
    dataset = first_cases(cohort, real_data / "monuseg", 1).extract(rows_per_class=500)

    red = column(dataset, "red_intensity")
    assert red[dataset.labels == 1].mean() < red[dataset.labels == 0].mean() - 1


def test_slides_lose_their_glass(cohort, formats):
    small, large = sorted((formats / "svs").glob("*.svs"))
    cohort.add(small, label="a").add(large, label="b", microns_per_pixel=0.25)

    dataset = cohort.extract("region", per="row", rows_per_class=20)

    shares = np.bincount(dataset.labels, dataset.weights) * 900 / [2220 * 2967, 2221 * 1783]
    np.testing.assert_allclose(shares, [0.4, 0.65], atol=0.05)
