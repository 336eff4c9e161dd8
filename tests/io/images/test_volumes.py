import numpy as np
import pytest

from tests.image_files import column, left_part, noise, painted

SHAPE = 6, 16, 20
IMAGE, MASK = noise(*SHAPE), left_part(SHAPE, 8)
MASK[:2] = MASK[:, 12:] = 0
GRID = {"spacing": (0.5, 0.5, 2.0), "origin": (10.0, -20.0, 30.0)}


def standardised(values):
    return (values - values.mean()) / values.std()


def assert_is_image(dataset, expected, name="image_intensity"):
    found = painted(dataset, expected.shape, values=column(dataset, name))
    np.testing.assert_allclose(standardised(found), standardised(expected), atol=1e-3)


@pytest.mark.parametrize("suffix", [".nii", ".nii.gz", ".nrrd", ".nhdr", ".mha", ".mhd"])
def test_each_format_keeps_voxels_in_place(cohort, suffix):
    cohort.add(cohort.volume(IMAGE, suffix, **GRID), mask=cohort.volume(MASK, **GRID))

    dataset = cohort.extract()

    assert_is_image(dataset, IMAGE)
    np.testing.assert_array_equal(painted(dataset, SHAPE), MASK)
    assert dataset.settings["step_mm"] == 0.5


@pytest.mark.parametrize(
    ("stored", "geometry"),
    [
        (MASK, {"origin": (10.001, -20.0, 30.0)}),
        (MASK[:, ::2, ::2], {"spacing": (1.0, 1.0, 2.0), "origin": (10.25, -19.75, 30.0)}),
        (
            MASK[:, :, ::-1],
            {"origin": (19.5, -20.0, 30.0), "direction": (-1, 0, 0, 0, 1, 0, 0, 0, 1)},
        ),
        (MASK.transpose(0, 2, 1), {"direction": (0, 1, 0, 1, 0, 0, 0, 0, 1)}),
    ],
    ids=["shifted a micron", "coarser", "flipped", "transposed"],
)
def test_a_mask_is_aligned_in_physical_space(cohort, stored, geometry):
    mask = cohort.volume(2 * stored, ".nrrd", **GRID | geometry)

    dataset = cohort.add(cohort.volume(IMAGE, **GRID), mask=mask).extract()

    np.testing.assert_array_equal(painted(dataset, SHAPE), MASK)


def test_voxels_that_the_mask_does_not_cover_are_left_out_and_counted(cohort):
    dataset = cohort.add(IMAGE, mask=MASK[:-1]).extract()

    labels = painted(dataset, SHAPE)
    np.testing.assert_array_equal(labels[:-1], MASK[:-1])
    assert (labels[-1] == -1).all()
    assert any("320 (16.7%)" in note and "does not cover" in note for note in dataset.notes)


@pytest.mark.parametrize(
    ("geometry", "cause"),
    [
        (GRID | {"origin": (500.0, -20.0, 30.0)}, "do not overlap"),
        (GRID | {"origin": (2.0, -20.0, 30.0)}, "lies outside"),
        ({}, "lost its origin"),
    ],
)
def test_a_mask_from_elsewhere_is_refused_with_both_geometries(cohort, geometry, cause):
    cohort.add(cohort.volume(IMAGE, **GRID), mask=cohort.volume(MASK, **geometry))

    message = cohort.refusal()

    assert all(part in message for part in [cause, "a.nii.gz", "b.nii.gz", "(10, -20, 30)"])
    assert message.count("20 x 16 x 6 voxels") == 2


def test_a_second_sequence_is_resampled_onto_the_first(cohort):
    z, y, x = np.indices((6, 9, 11), np.float32)
    coarse = cohort.volume(x + 3 * y + 9 * z, **GRID | {"spacing": (1.0, 1.0, 2.0)})
    cohort.add(cohort.volume(IMAGE, **GRID), image_ADC=coarse, mask=cohort.volume(MASK, **GRID))

    z, y, x = np.indices(SHAPE)
    assert_is_image(cohort.extract(), x / 2 + 3 * y / 2 + 9 * z, "adc_intensity")


def test_voxels_that_a_sequence_does_not_cover_are_left_out(cohort):
    dataset = cohort.add(IMAGE, image_adc=IMAGE[:4], mask=MASK).extract()

    assert dataset.coordinates[:, 0].max() == 3
    assert any("labelled" in note and "192 (50%)" in note for note in dataset.notes)


@pytest.mark.parametrize("source", ["4-D", "columns", "dicom"])
def test_enhancement_survives_normalising(cohort, source):
    series = np.array([IMAGE * np.int16(gain) for gain in (1, 3, 2)])
    if source == "4-D":
        cohort.add(cohort.volume(series), mask=MASK)
    elif source == "columns":
        cohort.add(None, **{f"image_dce{n}": one for n, one in enumerate(series)}, mask=MASK)
    else:
        # Written from the last time point to the first.
        folder = cohort.dicom(
            series[::-1].reshape(-1, 16, 20),
            [*range(6)] * 3,
            tags=lambda index: {"0008|0032": f"12000{3 - index // 6}"},
        )
        cohort.add(folder, mask=MASK)

    before, peak, late = cohort.extract().features.T

    np.testing.assert_allclose((peak - before) / (late - before), 2, rtol=1e-4)


def test_dicom_slices_are_ordered_by_position(cohort):
    folder = cohort.dicom(IMAGE[::-1], [15, 12, 9, 6, 3, 0])
    (folder / "notes.txt").write_text("not a slice")

    dataset = cohort.add(folder, mask=cohort.volume(MASK, spacing=(1, 1, 3))).extract()

    assert_is_image(dataset, IMAGE)
    np.testing.assert_array_equal(painted(dataset, SHAPE), MASK)


def test_a_missing_dicom_slice_is_refused(cohort):
    message = cohort.add(cohort.dicom(IMAGE, [0, 2, 4, 8, 10, 12]), mask=MASK).refusal()

    assert "gap of 4 mm between 1.2.3-02.dcm and 1.2.3-03.dcm" in message


def test_a_repeated_dicom_slice_is_refused(cohort):
    assert "2 slices at" in cohort.add(cohort.dicom(IMAGE, [0, 1, 2, 2, 3, 4]), mask=MASK).refusal()


def test_two_dicom_series_in_a_folder_are_listed(cohort):
    folder = cohort.dicom(IMAGE[:2], [0, 1], cohort.dicom(IMAGE, range(6)), series="1.2.4")

    message = cohort.add(folder, mask=MASK).refusal()

    assert "'series 1.2.3 (6 files)', 'series 1.2.4 (2 files)'" in message


def test_slicer_segments_are_named_and_the_smaller_wins(cohort):
    layers = np.zeros((4, 8, 8, 2), np.uint8)
    layers[..., 0], layers[1, 2:4, 2:4, 1] = 5, 5
    tags = {
        f"Segment{layer}_{key}": value
        for layer, name in enumerate(["liver", "tumour"])
        for key, value in {"ID": name, "Name": name, "Layer": str(layer), "LabelValue": "5"}.items()
    }
    cropped = cohort.volume(layers, ".seg.nrrd", origin=(3.0, 2.0, 1.0), tags=tags)

    dataset = cohort.add(IMAGE, mask=cropped).extract()

    expected = np.zeros(SHAPE, int)
    expected[1:5, 2:10, 3:11], expected[2, 4:6, 5:7] = 1, 2
    assert dataset.class_names == ("background", "liver", "tumour")
    np.testing.assert_array_equal(painted(dataset, SHAPE), expected)
    np.testing.assert_array_equal(painted(cohort.extract(positive="liver"), SHAPE), expected > 0)


def test_regions_of_scans_have_one_physical_size(cohort):
    for zoom in (1, 1, 2):
        image, mask = (it.repeat(zoom, 1).repeat(zoom, 2) for it in (IMAGE, MASK))
        grid = {"spacing": (1 / zoom, 1 / zoom, 3)}
        cohort.add(cohort.volume(image, **grid), mask=cohort.volume(mask, **grid), patient="P")

    dataset = cohort.extract("region", region_size=4, features="mean,std")

    for values in (dataset.labels, dataset.features):
        coarse, _, fine = np.split(values, 3)
        np.testing.assert_allclose(fine, coarse, atol=1e-5)


def test_the_scale_of_intensities_does_not_matter(cohort):
    cohort.add(IMAGE, mask=MASK).add(IMAGE * np.float32(2**13), mask=MASK)

    small, large = np.split(cohort.extract(features="default").features, 2)

    np.testing.assert_allclose(small, large, atol=1e-4)


@pytest.mark.parametrize("container", ["nifti", "ome"])
def test_features_respect_voxel_spacing(cohort, container):
    """One blob, sampled on cubes and on voxels twice as deep, has the same features."""
    z, y, x = np.indices((41, 41, 41)) - 20
    blob = np.float32(100 + 100 * np.exp(-(z**2 + y**2 + x**2) / 50))
    for depth in (1, 2):
        values = blob[::depth]
        if container == "nifti":
            path = cohort.volume(values, spacing=(1, 1, depth))
        else:
            sizes = {"axes": "ZYX", "PhysicalSizeX": 1.0, "PhysicalSizeZ": depth}
            path = cohort.tiff(values, ".ome.tif", metadata=sizes)
        cohort.add(path, label=depth)

    features = "intensity,smooth_4,gradient_4,ridge_4"
    dataset = cohort.extract(features=features, background="none", per="row")

    fine, coarse = (dataset.features[dataset.case_index == case] for case in (0, 1))
    fine = fine.reshape(41, -1, 4)[::2].reshape(coarse.shape)
    fine, coarse = ((it - it.min(axis=0)) / np.ptp(it[:, 0]) for it in (fine, coarse))
    np.testing.assert_allclose(coarse, fine, atol=0.02)


def test_a_spacing_in_the_wrong_units_is_refused(cohort):
    for seed, mm in enumerate([1, 1, 0.001]):
        cohort.add(cohort.volume(noise(*SHAPE, seed=seed), spacing=(mm,) * 3), label=seed)

    assert "line 4: the voxels are 0.001 mm apart" in cohort.refusal()


@pytest.mark.parametrize("suffix", [".nii", ".nii.gz", ".nrrd", ".mha", ".dcm", ".tif"])
def test_a_file_cut_short_is_refused(cohort, suffix):
    path = cohort.volume(noise(6, 64, 64), suffix)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])

    assert path.name in cohort.add(path, mask=left_part((6, 64, 64), 9)).refusal()
