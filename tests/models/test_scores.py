"""Tables of scores, for models that draw no map."""

from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest

import gpucurve
from gpucurve import InputError
from gpucurve.api.inputs import read_input
from gpucurve.api.options import TRAIN
from gpucurve.cli import main
from gpucurve.options.fields import Keywords
from gpucurve.parallel.options import LocalOptions
from gpucurve.parallel.runtime import start
from tests.image_files import left_part, noise
from tests.pilots import table

CHEAP = {"classifier": "logistic:C=1", "features": "intensity,gradient_1"}


@pytest.fixture
def lesions(cohort):
    for number in range(12):
        mask, patient = left_part((50, 50), 24 + 8 * (number // 2 % 2) + number % 3), number // 2
        cells = {"patient": f"P{patient}", "label": "ab"[patient % 2], "sex": "FM"[patient // 3]}
        cohort.add(noise(50, 50, seed=number), mask=mask, **cells)
    return cohort


@pytest.mark.parametrize(
    "options",
    [
        {"masks": "none"},
        {"label": "label", "covariates": "sex"},
        {"label": "label", "per": "patient"},
    ],
)
def test_new_cases_are_measured_as_the_training_cases_were(lesions, options, tmp_path):
    dataset = gpucurve.extract(lesions.manifest, features=CHEAP["features"], **options)
    model = gpucurve.train(lesions.manifest, output=tmp_path / "model.h5", **CHEAP, **options)
    new = pd.read_csv(lesions.manifest).drop(columns="label").iloc[:2].assign(case=["x", "y"])
    new.to_csv(tmp_path / "new.csv", index=False)

    command = "predict", tmp_path / "model.h5", tmp_path / "new.csv", "-o", tmp_path / "out"
    assert main([*map(str, command)]) == 0

    scores = pd.read_csv(tmp_path / "out" / "scores.csv")
    n_lines = 1 if "per" in options else 2
    assert scores.patient.tolist() == ["P0"] * n_lines
    np.testing.assert_allclose(scores.probability_b, model.predict_proba(dataset)[:n_lines, 1])
    assert scores.predicted.tolist() == model.predict(dataset)[:n_lines].tolist()
    assert main([*map(str, command)]) == 2  # It replaces nothing.


def test_loose_images_and_cohorts_of_rows_are_scored_by_case(lesions):
    model = gpucurve.train(lesions.manifest, masks="none", rows_per_class="all", **CHEAP)
    rows = lesions.extract(masks="none", per="row", features=CHEAP["features"])

    loose = gpucurve.score_table(model, [lesions.folder / it["image"] for it in lesions.rows])

    np.testing.assert_allclose(
        loose.probability_a, gpucurve.score_table(model, rows).probability_a, atol=1e-4
    )
    with pytest.raises(InputError, match="True for its use of lesions"):
        gpucurve.score_table(model, lesions.extract(label="label", features=CHEAP["features"]))
    with pytest.raises(InputError, match="one answer for each case"):
        gpucurve.probability_map(model, lesions.folder / lesions.rows[0]["image"])


def test_a_model_of_lesions_needs_masks_and_lists_a_case_that_has_none(lesions):
    model = gpucurve.train(lesions.manifest, label="label", **CHEAP)
    lesions.rows[1]["mask"] = "none"

    scores = gpucurve.score_table(model, lesions.manifest)

    assert scores.probability_a.isna().tolist() == [False, True] + [False] * 10
    assert scores.remark[1] == "nothing could be measured"
    with pytest.raises(InputError, match="The model classifies lesions"):
        gpucurve.score_table(model, lesions.folder / lesions.rows[0]["image"])


def test_a_labelled_manifest_is_read_like_a_models_own(lesions):
    model = gpucurve.train(lesions.manifest, label="label", positive="a", seed=3, **CHEAP)

    with start(LocalOptions()) as runtime:
        given = Keywords({"label": "label"}, TRAIN)
        dataset = read_input(lesions.manifest, None, None, given, runtime, 0, like=model).dataset

    assert dataset.class_names == model.class_names
    assert model.has_seen(dataset).all()


def test_the_rows_of_a_table_are_scored_by_the_names_of_its_columns(tmp_path):
    X, y = table(40, 2)
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "sex": [*"FFM" * 13, ""], "label": y})
    model = gpucurve.train(frame, columns="a,b,sex", classifier="logistic:C=1")
    new = frame[["sex", "b", "a"]].iloc[[2, 39]].assign(patient_id=["007", "008"])
    new.to_csv(tmp_path / "new.csv", index=False)

    scores = gpucurve.score_table(model, tmp_path / "new.csv")

    expected = model.predict_proba(np.c_[X[[2, 39]], [0, np.nan], [1, np.nan]])
    np.testing.assert_allclose(scores[["probability_0", "probability_1"]], expected)
    assert (scores.line.tolist(), scores.patient_id.tolist()) == ([2, 3], ["007", "008"])
    with pytest.raises(InputError, match="lacks columns that the model uses: 'a', 'sex'"):
        gpucurve.score_table(model, new[["b"]])
    with pytest.raises(InputError, match="needs numbers here"):
        gpucurve.score_table(model, new.assign(a="high"))


def test_a_table_is_pooled_for_a_model_of_patients():
    X, patients = table(120, 2)[0], np.arange(120) // 10
    frame = pd.DataFrame({"a": X[:, 0] + patients % 2, "b": X[:, 1], "patient": patients})
    model = gpucurve.train(frame, patients % 2, per="patient", classifier="logistic:C=1")

    scores = gpucurve.score_table(model, frame.iloc[:20])

    grouped = frame.iloc[:20].groupby("patient")
    expected = model.predict_proba(np.hstack([grouped.mean(), grouped.std(ddof=0)]))
    np.testing.assert_allclose(scores.probability_1, expected[:, 1])


def test_a_model_knows_its_training_rows_by_fingerprints_alone(tmp_path):
    X, y = table(30)
    X[0, 0] = np.nan
    for name, rows in (("a", slice(20)), ("b", slice(21))):
        gpucurve.train(X[rows], y[rows], classifier="logistic", output=tmp_path / f"{name}.h5")

    assert gpucurve.load(tmp_path / "a.h5").has_seen(X).tolist() == [True] * 20 + [False] * 10
    with h5py.File(tmp_path / "a.h5") as a, h5py.File(tmp_path / "b.h5") as b:
        assert not np.intersect1d(a["fingerprints/hashes"], b["fingerprints/hashes"]).size


def test_a_stored_model_of_lesions_scores_as_it_did(lesions):
    """It has the default features, which must not change under a model that was saved."""
    model = gpucurve.load(Path(__file__).parents[1] / "formats" / "v2" / "lesions.h5")

    scores = gpucurve.score_table(model, lesions.manifest)

    np.testing.assert_allclose(scores.probability_b[:4], [0.0288, 0.0129, 0.942, 0.9349], atol=1e-3)
    assert model.has_seen(np.zeros((1, len(model.feature_names)))).tolist() == [False]
    assert model.training_range.excludes(np.full((1, len(model.feature_names)), 1e3)).all()
