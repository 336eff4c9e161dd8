import numpy as np
import pytest

import gpucurve
from tests.image_files import left_part, noise, painted, polygon, square, stained

SHAPE = 40, 70
THREE = left_part(SHAPE, 30) + left_part(SHAPE, 10)
EXAMPLES = polygon("Tumor", square(0, 0, 20, 40)), polygon("Stroma", square(54, 0, 70, 40))


def names_of(dataset):
    """Return the class of each column of pixels, or "" where there is no row."""
    return np.array([*dataset.class_names, ""])[painted(dataset, SHAPE)[0]].tolist()


@pytest.mark.parametrize("options", [{}, {"positive": "Tumor"}, {"unit": "region"}])
def test_outlines_that_may_be_examples_are_refused(cohort, options):
    message = cohort.add(noise(*SHAPE), mask=cohort.geojson(*EXAMPLES)).refusal(**options)

    assert all(it in message for it in ("49%", "`unmarked='ignore'`", "`unmarked='background'`"))


def test_stroma_around_a_tumour_may_be_an_example_too(cohort):
    mask = cohort.geojson(EXAMPLES[0], polygon("Stroma", square(0, 0, 30, 40)))

    assert "`unmarked='ignore'`" in cohort.add(noise(*SHAPE), mask=mask).refusal()


def test_outlines_that_cover_the_tissue_or_the_roi_leave_no_doubt(cohort):
    mask = cohort.geojson(*EXAMPLES)

    assert cohort.add(noise(*SHAPE), mask=mask, roi=mask).extract().class_names == (
        "Stroma",
        "Tumor",
    )


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"unmarked": "ignore"}, ("Tumor", "", "Stroma")),
        ({"ignore": "background"}, ("Tumor", "", "Stroma")),
        ({"unmarked": "ignore", "positive": "tumor"}, ("positive", "", "negative")),
        ({"unmarked": "background"}, ("Tumor", "background", "Stroma")),
        ({"ignore": "stroma"}, ("positive", "negative", "")),
    ],
)
def test_each_reading_of_the_outlines(cohort, options, expected):
    dataset = cohort.add(noise(*SHAPE), mask=cohort.geojson(*EXAMPLES)).extract(**options)

    assert names_of(dataset) == np.repeat(expected, [20, 34, 16]).tolist()


def test_an_outline_named_background_is_not_unmarked(cohort):
    mask = cohort.geojson(EXAMPLES[0], polygon("Background", square(54, 0, 70, 40)))

    dataset = cohort.add(noise(*SHAPE), mask=mask).extract(unmarked="ignore")

    assert names_of(dataset) == ["Tumor"] * 20 + [""] * 34 + ["Background"] * 16


def test_a_region_is_kept_if_most_of_it_is_annotated(cohort):
    cohort.add(noise(*SHAPE), mask=cohort.geojson(*EXAMPLES))

    dataset = cohort.extract("region", region_size=10, unmarked="ignore")

    assert names_of(dataset)[::10] == ["Tumor", "Tumor", "", "", "", "Stroma", "Stroma"]


def test_qupaths_starred_classes_are_no_classes(cohort):
    frame = polygon("Region*", square(0, 0, 60, 40))
    mask = cohort.geojson(EXAMPLES[0], polygon("Ignore*", square(10, 0, 25, 40)), frame)
    cohort.add(noise(*SHAPE), mask=mask, roi=mask)

    for options in ({}, {"roi_names": "Region*"}):
        dataset = cohort.extract(unmarked="background", **options)
        assert names_of(dataset) == ["positive"] * 10 + [""] * 15 + ["negative"] * 35 + [""] * 10


@pytest.mark.parametrize("void", [255, 65535, -1])
def test_a_value_that_may_mean_unannotated_is_refused_until_it_is_settled(cohort, void):
    cohort.add(noise(*SHAPE), mask=np.int32([0, 1, void])[THREE])

    for options in ({}, {"positive": 1}, {"positive": "nonzero"}):
        assert f"`ignore={void}`" in cohort.refusal(**options)
    assert (
        names_of(cohort.extract(ignore=void)) == [""] * 10 + ["positive"] * 20 + ["negative"] * 40
    )
    assert len(cohort.extract(masks="labels").class_names) == 3


@pytest.mark.parametrize(
    ("ground", "values"), [(255, [0, 1, 2, 3]), (0, [1, 2, 3]), (0, [51, 102, 153, 204, 255])]
)
def test_scribbles_are_the_only_rows(cohort, ground, values):
    mask = np.full(SHAPE, ground, np.uint8)
    mask[:, 10 : 10 + 10 * len(values) : 10] = values
    cohort.add(noise(*SHAPE), mask=mask)

    if ground == 0:
        assert "scribbles" in cohort.refusal()
    dataset = cohort.extract(unmarked=None if ground else "ignore")

    assert dataset.class_names == tuple(map(str, values))
    np.testing.assert_array_equal(painted(dataset, SHAPE) >= 0, mask != ground)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"ignore": 7}, "no mask has that"),
        ({"ignore": 1, "positive": 1}, "in both"),
        ({"ignore": 1, "unmarked": "ignore"}, "only one class"),
        ({"ignore": 1, "label": "grade"}, "is for masks"),
        ({"label": "grade", "unit": "region"}, "Every case"),
    ],
)
def test_options_that_leave_nothing_to_learn_are_refused(cohort, options, cause):
    assert cause in cohort.add(noise(*SHAPE), mask=THREE, grade="high").refusal(**options)


def test_a_model_of_examples_maps_all_the_tissue_of_a_new_slide(cohort):
    def section(seed):
        return stained(*SHAPE, seed) - 60 * left_part(SHAPE, 30)[..., None]

    for seed in range(6):
        cohort.add(section(seed), mask=cohort.geojson(*EXAMPLES))
    options = {"unit": "region", "region_size": 10, "features": "red_mean", "classifier": "knn"}
    model = gpucurve.train(cohort.manifest, unmarked="ignore", **options)

    found = gpucurve.probability_map(model, cohort.tiff(section(9)))

    assert found.class_names == ("Stroma", "Tumor")
    assert (found.classes[0] == [1, 1, 1, 0, 0, 0, 0]).all()
    assert list(found.outlined) == [0, 1]
