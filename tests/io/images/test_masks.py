import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from tests.image_files import left_part, noise, painted

SHAPE = 24, 40
MASK = left_part(SHAPE, 16)
THREE = MASK + left_part(SHAPE, 8)


@pytest.mark.parametrize(
    "stored",
    [
        MASK * 255,
        np.float32(MASK / 255),
        np.float32(MASK * 1.000015),
        MASK > 0,
        MASK * np.uint16(65535),
    ],
)
def test_every_way_to_write_one_is_positive(cohort, stored):
    dataset = cohort.add(noise(*SHAPE), mask=stored).add(noise(*SHAPE, seed=1), mask=MASK).extract()

    assert dataset.class_names == ("negative", "positive")
    for case in (0, 1):
        np.testing.assert_array_equal(painted(dataset, SHAPE, case), MASK)


@pytest.mark.parametrize("mode", ["1", "L", "P", "RGB", "RGBA", "LA"])
def test_a_png_mask_is_read_in_any_mode(cohort, mode):
    Image.fromarray(MASK * 255).convert(mode).save(path := cohort.path(".png"))

    np.testing.assert_array_equal(
        painted(cohort.add(noise(*SHAPE), mask=path).extract(), SHAPE), MASK
    )


@pytest.mark.parametrize("suffix", [".png", ".jpg"])
def test_a_soft_mask_is_cut_at_half(cohort, suffix):
    disc = np.hypot(*(np.indices(SHAPE) - 12)) < 9
    path = cohort.picture(ndimage.gaussian_filter(disc * np.uint8(255), 0.7), suffix)
    cohort.add(noise(*SHAPE), mask=path).add(noise(*SHAPE, seed=1), mask=MASK)

    dataset = cohort.extract()

    np.testing.assert_array_equal(painted(dataset, SHAPE), np.asarray(Image.open(path)) > 127)
    np.testing.assert_array_equal(painted(dataset, SHAPE, 1), MASK)
    assert dataset.settings["masks"] == "soft"


@pytest.mark.parametrize("values", [(0, 1, 2), (0, 128, 255), (0, 100, 255)])
def test_a_label_map_has_a_class_for_each_value(cohort, values):
    dataset = cohort.add(noise(*SHAPE), mask=np.uint8(values)[THREE]).extract()

    assert dataset.class_names == tuple(map(str, values))
    np.testing.assert_array_equal(painted(dataset, SHAPE), THREE)


def test_classes_are_decided_for_the_cohort_and_not_for_each_mask(cohort):
    dataset = (
        cohort.add(noise(*SHAPE), mask=MASK).add(noise(*SHAPE, seed=1), mask=2 * MASK).extract()
    )

    np.testing.assert_array_equal(painted(dataset, SHAPE, 1), 2 * MASK)


@pytest.mark.parametrize(
    ("positive", "expected"),
    [
        ("1,2", THREE > 0),
        ([1, 2], THREE > 0),
        (2.0, THREE == 2),
        ("nonzero", THREE > 0),
        (0, THREE == 0),
    ],
)
def test_positive_picks_values(cohort, positive, expected):
    dataset = cohort.add(noise(*SHAPE), mask=THREE).extract(positive=positive)

    np.testing.assert_array_equal(painted(dataset, SHAPE), expected)


def test_a_positive_value_that_is_in_no_mask_is_refused(cohort):
    assert "'3', but no case has that" in cohort.add(noise(*SHAPE), mask=THREE).refusal(positive=3)


def test_colours_are_classes(cohort):
    colours = np.uint8([[0, 0, 0], [0, 255, 0], [255, 0, 0]])

    dataset = cohort.add(noise(*SHAPE), mask=cohort.picture(colours[THREE])).extract()

    assert dataset.class_names == ("0", "#00ff00", "#ff0000")
    np.testing.assert_array_equal(painted(dataset, SHAPE), THREE)


def test_an_instance_map_is_refused_until_its_objects_are_joined(cohort):
    objects = np.kron(np.arange(1600, dtype=np.uint16).reshape(40, 40), np.ones((3, 3), np.uint16))
    cohort.add(noise(120, 120), mask=objects)

    assert "`positive='nonzero'`" in cohort.refusal()
    np.testing.assert_array_equal(
        painted(cohort.extract(positive="nonzero"), (120, 120)), objects > 0
    )


@pytest.mark.parametrize("empty", [0 * MASK, "none"])
def test_an_empty_mask_gives_negatives(cohort, empty):
    dataset = cohort.add(noise(*SHAPE), mask=MASK).add(noise(*SHAPE, seed=1), mask=empty).extract()

    assert not painted(dataset, SHAPE, 1).any()


def test_a_cohort_with_one_class_is_refused(cohort):
    assert "only rows of the class 'negative'" in cohort.add(noise(*SHAPE), mask=0 * MASK).refusal()


def test_a_mask_of_another_size_is_refused_with_both_files(cohort):
    message = cohort.add(noise(*SHAPE), mask=MASK[:, :30]).refusal()

    assert all(part in message for part in ["line 2", "a.tif", "b.tif", "40 x 24", "30 x 24"])


def test_a_region_is_positive_only_when_more_than_half_is_marked(cohort):
    mask = np.tile(left_part((30, 30), 15), (1, 2))
    mask[0, -1] = 1

    assert cohort.add(noise(30, 60), mask=mask).extract("region").labels.tolist() == [0, 1]


def test_a_region_takes_the_largest_of_its_marks(cohort):
    mask = np.zeros((30, 60), np.uint8)
    mask[:, :7], mask[:, 7:17] = 1, 2

    dataset = cohort.add(noise(30, 60), mask=mask).extract("region")

    assert [dataset.class_names[label] for label in dataset.labels] == ["2", "0"]
    assert "No region has the class '1'." in dataset.notes


def test_a_case_can_have_one_label(cohort):
    for seed, label in enumerate(["high", "low", "normal"]):
        cohort.add(noise(30, 60, seed=seed), label=label)

    assert cohort.extract("region", per="row").labels.tolist() == [0, 0, 1, 1, 2, 2]
    assert cohort.extract("region", positive="High,low").labels.tolist() == [1, 1, 0]


def test_masks_outrank_labels_unless_a_label_column_is_named(cohort):
    cohort.add(noise(*SHAPE), mask=MASK, label="a").add(noise(*SHAPE, seed=1), mask=MASK, label="b")

    assert cohort.extract().class_names == ("negative", "positive")
    assert cohort.extract(label="label").class_names == ("a", "b")


def test_a_thin_class_is_not_taken_for_blur(cohort):
    trimap = left_part(SHAPE, 16) + left_part(SHAPE, 15)

    dataset = cohort.add(noise(*SHAPE), mask=np.uint8([0, 128, 255])[trimap]).extract()

    np.testing.assert_array_equal(painted(dataset, SHAPE), trimap)
    np.testing.assert_array_equal(painted(cohort.extract(masks="soft"), SHAPE), MASK)


def test_label_maps_spoiled_by_jpeg_or_interpolation_are_refused(cohort):
    rings = np.digitize(np.hypot(*(np.indices((96, 96)) - 48)), [40, 20])
    cohort.add(noise(96, 96), mask=cohort.picture(np.uint8([0, 128, 255])[rings], ".jpg"))
    assert "`masks='soft'`" in cohort.refusal()

    cohort.rows[0]["mask"] = cohort.tiff(ndimage.gaussian_filter(np.float32(rings), 1)).name
    assert "`masks='soft'`" in cohort.refusal()
