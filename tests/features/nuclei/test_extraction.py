import numpy as np
import pytest

import gpucurve
from gpucurve.cli import main
from tests.features.nuclei.tissue import as_csv, jittered, picture_of, scattered
from tests.image_files import column, left_part, noise, stained

SIDE = 200


def add_case(cohort, points, header="x,y", image=None, **cells):
    n_cases = len(cohort.rows)
    image = stained(SIDE, SIDE, seed=n_cases) if image is None else image
    path = cohort.text(as_csv(points, header), ".csv")
    return cohort.add(image, points=path, **{"label": "ab"[n_cases % 2]} | cells)


def extract(cohort, **options):
    return gpucurve.extract(cohort.manifest, workers=1, engine="cpu", **options)


def refusal(cohort, **options):
    with pytest.raises(gpucurve.InputError) as caught:
        extract(cohort, **options)
    return str(caught.value)


@pytest.fixture
def classed(cohort):
    for seed in range(2):
        kinds = ["Tumor"] * 60 + ["Immune"] * 39 + ["immune."] if seed else ["Tumor"] * 100
        rows = [(*xy, kind) for xy, kind in zip(scattered(100, seed=seed), kinds, strict=True)]
        add_case(cohort, rows, "x,y,class")
    return cohort


def test_points_choose_the_unit_and_their_classes_are_not_used(classed):
    dataset = extract(classed)

    assert dataset.settings["unit"] == "nuclei"
    for seed, row in enumerate(dataset.features):
        expected = gpucurve.graph_features(scattered(100, seed=seed) / 2)
        np.testing.assert_allclose(row, list(expected.values()), rtol=1e-6)
    assert any("0.5 microns per pixel (20x) was assumed" in note for note in dataset.notes)


def test_one_class_of_points_when_asked(classed):
    dataset = extract(classed, point_class="immune")

    assert column(dataset, "count").tolist() == [0, 40]
    assert np.isnan(column(dataset, "density")).tolist() == [True, False]
    assert any("left out: 'Tumor'" in note for note in dataset.notes)
    assert any("too few nuclei" in note for note in dataset.notes)


def test_pixels_and_microns_at_any_resolution_give_the_same_features(cohort):
    add_case(cohort, scattered(90), microns_per_pixel=0.25)
    add_case(cohort, scattered(90) / 2, microns_per_pixel=0.5)
    add_case(cohort, scattered(90) / 4, "x um,y um", microns_per_pixel=0.3)

    features = extract(cohort, features="grading").features

    np.testing.assert_allclose(features, features[[0, 0, 0]], rtol=1e-6)


def test_the_count_is_left_out_if_it_would_tell_the_size_of_the_picture(cohort):
    for seed, side in enumerate([100, 200]):
        add_case(cohort, scattered(90, seed=seed) * side / SIDE, image=stained(side, side))

    assert "count" not in extract(cohort).feature_names
    assert "count" in extract(cohort, features="all").feature_names


def test_microns_under_the_names_of_pixels_are_refused(cohort):
    for seed in range(2):
        add_case(
            cohort, scattered(90, seed=seed) / 2, image=cohort.slide(stained(SIDE, SIDE, seed), 0.5)
        )

    assert "x_um" in refusal(cohort)


def test_only_the_points_in_the_roi_count(cohort):
    for seed in range(2):
        add_case(cohort, jittered(10, 20, seed), roi=left_part((SIDE, SIDE), 60))

    assert column(extract(cohort), "count").tolist() == [30, 30]


def test_nuclei_are_detected_at_each_image_s_resolution(cohort):
    centres = jittered(6, 40)[:24]
    for zoom, label in ((1, "a"), (2, "b")):
        picture = picture_of(centres * zoom, (240 * zoom, 160 * zoom), radius=7 * zoom)
        cohort.add(cohort.slide(picture, 0.5 / zoom), label=label, points="absent.csv")

    dataset = extract(cohort, nuclei="detected")

    edge = gpucurve.graph_features(centres / 2)["mst_edge_mean"]
    assert column(dataset, "count").tolist() == [24, 24]
    assert column(dataset, "mst_edge_mean") == pytest.approx(edge, rel=0.01)


def test_another_unit_needs_no_points_files(cohort):
    for seed, label in enumerate("ab"):
        cohort.add(stained(30, 30, seed), label=label, points="absent.csv")

    assert len(cohort.extract("region").labels) == 2
    assert "absent.csv is not a file" in refusal(cohort)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"point_class": "Imune"}, "No point has the class 'Imune'. Did you mean"),
        ({"point_class": "Tumor", "nuclei": "detected"}, "Leave one of them out"),
        ({"nuclei": "detected", "unit": "pixel"}, "does not go with `unit='pixel'`"),
        ({"nuclei": "lymphocyte"}, "Did you mean 'lymphocytes'"),
        ({"features": "haralick"}, "no nuclei feature 'haralick'"),
        ({"features": np.mean}, "Feature functions are for"),
    ],
)
def test_bad_options_are_refused(classed, options, message):
    assert message in refusal(classed, **options)


def test_every_problem_is_reported_at_once(cohort):
    add_case(cohort, scattered(20))
    add_case(cohort, scattered(20)[::-1])
    add_case(cohort, [(5, 5), (900, 5)])
    add_case(cohort, scattered(20, seed=1), "x um,y um")
    cohort.add(stained(SIDE, SIDE, seed=9), label="a")

    lines = refusal(cohort).splitlines()[1:]

    causes = "identical points", "line 3: x = 900", "is in microns", "there are no points"
    assert all(cause in line for cause, line in zip(causes, lines, strict=True))


def test_masks_and_unstained_images_are_refused(cohort):
    for seed, grade in enumerate("ab"):
        cohort.add(noise(40, 40, seed=seed), mask=left_part((40, 40), 9), grade=grade)

    assert "needs one label" in refusal(cohort, unit="nuclei")
    assert "bright colour pictures" in refusal(cohort, unit="nuclei", label="grade")


def test_a_study_tells_order_from_disorder(cohort, tmp_path, capsys):
    for seed in range(12):
        add_case(cohort, scattered(100, seed=seed) if seed % 2 else jittered(10, 20, seed))
    path = tmp_path / "cohort.h5"

    assert main(["extract", str(cohort.manifest), "-o", str(path), "--features", "grading"]) == 0
    study = gpucurve.run(path, classifiers="knn", repeats=5, permutations=0, engine="sklearn")

    assert "12 cases with 12 features" in capsys.readouterr().out
    assert study.curves["knn"].mean_error[-1] < 0.1
