"""Files of every format version, which each later release must open whole.

They were made from `tests.pilots.table(12, 2, shift=3)` and the first two histology phantoms.
"""

from pathlib import Path

import h5py
import numpy as np
import pytest
from scipy import ndimage

import gpucurve
from tests.image_files import left_part, noise
from tests.pilots import table

V1 = Path(__file__).parent / "v1"
EACH_FORMAT = ["cohort.h5", "study.h5", "knn.h5"]


def test_a_cohort_of_version_1():
    dataset = gpucurve.load(V1 / "cohort.h5")

    assert dataset.patient_names == ("synthetic-0-01", "synthetic-0-02")
    assert dataset.feature_names == ("red_mean", "green_std")
    assert dataset.features.shape == dataset.coordinates.shape == (12, 2)
    assert (dataset.settings["region_size"], len(dataset.thumbnails)) == (30, 2)
    assert dataset.weights.sum() == pytest.approx(172)
    np.testing.assert_allclose(dataset.features[0], [-4.6385, 1.5412], atol=1e-4)


def test_a_study_of_version_1_answers_and_writes_its_report(tmp_path):
    study = gpucurve.load(V1 / "study.h5")

    study.save(tmp_path)

    np.testing.assert_allclose(study.curves["knn"].mean_error, [0.1765, 0.0, 0.0], atol=1e-4)
    assert (study.signal, study.summary()["n_fits"]) == (True, 240)
    assert study.forecast().high < 0.6
    assert "A readable tree" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("svm-linear", [0.2057, 0.4064]),
        ("svm-rbf", [0.0873, 0.3969]),
        ("knn", [0.0943, 0.6801]),
        ("forest", [0.0722, 0.271]),
    ],
)
def test_a_model_of_version_1(name, expected):
    chances = gpucurve.load(V1 / f"{name}.h5").predict_proba(table(2, 2, seed=1)[0])

    np.testing.assert_allclose(chances[:, 1], expected, atol=1e-3)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("lasso", [0.1, 0.707, 0.065, 0.92]),
        ("boost", [0.22, 0.78, 0.22, 0.78]),
        ("selected", [0.065, 0.741, 0.055, 0.912]),
    ],
)
def test_a_model_of_version_2(name, expected):
    model = gpucurve.load(V1.with_name("v2") / f"{name}.h5")

    chances = model.predict_proba(table(4, 2, shift=3, seed=1)[0])

    np.testing.assert_allclose(chances[:, 1], expected, atol=1e-3)


@pytest.mark.parametrize("name", EACH_FORMAT)
def test_a_newer_truncated_or_foreign_file_gets_a_message(name, tmp_path):
    content, path = (V1 / name).read_bytes(), tmp_path / name
    path.write_bytes(content)
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] = 99
    with pytest.raises(gpucurve.InputError, match=r"version 99.*Upgrade"):
        gpucurve.load(path)

    for damaged in (content[: len(content) // 2], content[:-1], b"", b"patient,label\n"):
        path.write_bytes(damaged)
        with pytest.raises(gpucurve.InputError, match=f"{name} is not a whole"):
            gpucurve.load(path)


def test_a_model_of_version_2_marks_rows_by_its_margin_and_not_at_a_half():
    """It was made from `tests.pilots.masks(12, 40)`."""
    model = gpucurve.load(V1.with_name("v2") / "margin.h5")
    X = np.c_[[0, 0.8, 1, 1.5, 3], np.zeros((5, 2))]

    assert model.margin == pytest.approx(0.2427, abs=1e-4)
    assert model.predict(X).tolist() == ["0", "0", "1", "1", "1"]
    expected = [0.058, 0.195, 0.255, 0.446, 0.913]
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], expected, atol=1e-3)


def test_a_study_of_version_2_has_every_metric_and_its_sites():
    """It was made from `tests.pilots.masks(9, 10, shift=3)`, with three patients at each site."""
    study = gpucurve.load(V1.with_name("v2") / "study.h5")

    dice, auc = (study.in_metric(it).curves["logistic"].measured for it in ("dice", "auc"))
    np.testing.assert_allclose(
        [dice, auc], [[0.693, 0.718, 0.775], [0.941, 0.968, 0.984]], atol=1e-3
    )
    scores = {it.site: it.value for it in study.sites().new.scores}
    assert scores == pytest.approx({"0": 0.7753, "1": 0.7173, "2": 0.8265}, abs=1e-4)
    assert (study.significance.p_value, study.summary()["target"]) == (0.05, 0.5)
    assert study.more_rows().gain == pytest.approx(0.073, abs=1e-3)
    assert gpucurve.compare(study, study).difference == 0


def test_a_model_of_version_2_draws_its_map_and_knows_an_unfamiliar_image():
    """It was trained on v2/cohort.h5, six pictures like `usual` with the seeds 0 to 5."""
    model = gpucurve.load(V1.with_name("v2") / "maps.h5")
    usual = noise(40, 40, seed=99) + 50 * left_part((40, 40), 9)

    found = gpucurve.probability_map(model, usual)

    expected = [0.475, 0.133, 0.003]
    np.testing.assert_allclose(found.probabilities[0, 0, 20, [2, 9, 30]], expected, atol=1e-3)
    assert not found.is_far_from_training
    with pytest.warns(gpucurve.UnfamiliarInputWarning):
        gpucurve.probability_map(model, ndimage.gaussian_filter(usual, 2))


def test_a_cohort_keeps_the_appearances_of_its_images():
    appearances = gpucurve.load(V1.with_name("v2") / "cohort.h5").appearances

    assert [*appearances] == [f"i{seed}.png" for seed in range(6)]
    np.testing.assert_allclose(appearances["i0.png"][0][:3], [0.274, 0.416, 0.571], atol=1e-3)
