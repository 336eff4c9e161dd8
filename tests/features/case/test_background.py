import numpy as np
import pytest

from tests.image_files import left_part, noise, painted, stained

SHAPE = 80, 80
RADIUS = np.hypot(*(np.indices(SHAPE) - 40))
MASK = (RADIUS < 15) * left_part(SHAPE, 40)


def head():
    """Return a disc with a dark cavity, in faint noise."""
    return np.where((RADIUS < 30) & (RADIUS > 6), noise(*SHAPE), noise(*SHAPE, seed=1) // 40)


def section():
    """Return a disc of tissue with a small lumen, on glass."""
    return np.where(((RADIUS < 30) & (RADIUS > 6))[..., None], stained(*SHAPE), np.uint8(238))


@pytest.mark.parametrize(
    ("image", "background"),
    [
        (head(), "air"),
        (head() + np.uint8(40), "air"),
        (head() - np.float32(3), "air"),
        (np.dstack([head(), head() // 2, head()]), "air"),
        (np.int16(head()) * 8 - 1024, "air"),
        (np.float32((head() - 130.0) / 40 * (RADIUS < 30)), "air"),
        (section(), "glass"),
    ],
    ids=[
        "mri",
        "mri with an offset",
        "resampled mri",
        "mri as colours",
        "ct",
        "standardised",
        "histology",
    ],
)
def test_what_surrounds_the_tissue_is_left_out_and_its_cavities_are_not(cohort, image, background):
    dataset = cohort.add(image, mask=MASK).extract()

    kept = painted(dataset, SHAPE) >= 0
    assert kept[RADIUS < 28].all()
    assert not kept[RADIUS > 34].any()
    assert any(f"left out as {background}" in note for note in dataset.notes)


@pytest.mark.parametrize(
    "image",
    [
        noise(*SHAPE),
        stained(*SHAPE),
        np.where(RADIUS < 15, 250, noise(*SHAPE) // 4 + 20).astype(np.uint8),
        np.where(RADIUS < 30, noise(*SHAPE) // 40, noise(*SHAPE)),
        np.random.default_rng(0).standard_normal(SHAPE, np.float32) + 3 * MASK,
    ],
    ids=["grey", "stained", "bright lesion", "dark middle", "signed"],
)
def test_an_image_with_neither_air_nor_glass_loses_nothing(cohort, image):
    assert len(cohort.add(image, mask=MASK).extract().labels) == 80 * 80


def test_labelled_pixels_that_are_left_out_are_counted(cohort):
    mask = MASK.copy()
    mask[:3, :4] = 1

    dataset = cohort.add(head(), mask=mask, case="first").extract()

    assert any("labelled pixels, 12 " in note and "'first'" in note for note in dataset.notes)


def test_background_none_keeps_everything(cohort):
    assert len(cohort.add(head(), mask=MASK).extract(background="none").labels) == 80 * 80


def test_a_roi_overrides_the_background(cohort):
    roi = left_part(SHAPE, 45)

    dataset = cohort.add(head(), mask=MASK, roi=roi * 255).extract()

    np.testing.assert_array_equal(painted(dataset, SHAPE) >= 0, roi)


def test_air_does_not_change_the_scale_of_tissue(cohort):
    cohort.add(head(), mask=MASK).add(np.pad(head(), 60), mask=np.pad(MASK, 60))

    dataset = cohort.extract()

    tight, loose = (
        dataset.features[(dataset.case_index == n) & (dataset.labels == 1)] for n in (0, 1)
    )
    np.testing.assert_allclose(tight, loose, atol=0.1)


def test_a_guess_that_takes_many_labelled_pixels_is_refused(cohort):
    cohort.add(head(), mask=MASK | (left_part(SHAPE, 2) > 0))

    assert "look like air" in cohort.refusal()
    assert cohort.extract(background="air").labels.any()
