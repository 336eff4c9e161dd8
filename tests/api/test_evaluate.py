import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import gpucurve
from gpucurve.cli import main
from tests.formats.test_stored import V1
from tests.pilots import hospitals, masks, table


def frame_of(X, y, first=0):
    ids = [f"Smith{it}" for it in range(first, first + len(y))]
    return pd.DataFrame(X, columns=list("abcd")).assign(label=y, patient=ids)


@pytest.fixture(scope="module")
def training():
    return frame_of(*table(40, shift=1))


@pytest.fixture(scope="module")
def model(training):
    return gpucurve.train(training, classifier="logistic:C=1")


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("classifier", ["logistic:C=1", "knn"])
def test_values_are_scikit_learns(n_classes, classifier):
    model = gpucurve.train(*table(45, n_classes=n_classes, shift=1), classifier=classifier)
    X, y = table(700, n_classes=n_classes, shift=1, seed=1)

    found = gpucurve.evaluate(model, X, y)

    chances, predicted = model.predict_proba(X), model.predict(X).astype(int)
    auc = np.mean([metrics.roc_auc_score(y == it, chances[:, it]) for it in range(n_classes)])
    assert found["auc"].value == pytest.approx(auc)
    assert found["error"].value == pytest.approx(np.mean(predicted != y))
    assert 1 - found["balanced_error"].value == pytest.approx(
        metrics.balanced_accuracy_score(y, predicted)
    )
    assert found.found.classes["1"]["sensitivity"].value == pytest.approx(
        np.mean(predicted[y == 1] == 1)
    )
    assert found.found.classes["1"]["specificity"].value == pytest.approx(
        np.mean(predicted[y != 1] != 1)
    )
    assert all(it.low < it.value < it.high for it in found.values())
    assert "dice" not in found


def test_intervals_hold_the_truth_in_small_cohorts(model):
    truth = gpucurve.evaluate(model, frame_of(*table(4000, shift=1, seed=99), first=100))

    cohorts = (frame_of(*table(30, shift=1, seed=seed), first=100) for seed in range(1, 61))
    found = [gpucurve.evaluate(model, cohort) for cohort in cohorts]

    for name in ("auc", "balanced_error", "sensitivity"):
        assert np.mean([it[name].low <= truth[name].value <= it[name].high for it in found]) > 0.82


def test_copies_of_a_patients_row_do_not_narrow_the_interval(model):
    cohort = frame_of(*table(40, shift=1, seed=1), first=100)

    once, often = (gpucurve.evaluate(model, it)["auc"] for it in (cohort, pd.concat([cohort] * 9)))

    assert vars(often) == pytest.approx(vars(once))


def test_the_letter_case_of_the_header_makes_no_difference(model):
    cohort = frame_of(*table(40, shift=1, seed=1), first=100)

    upper, lower = (
        gpucurve.evaluate(model, it) for it in (cohort.rename(columns=str.upper), cohort)
    )

    assert upper["auc"] == lower["auc"]


def test_a_flawless_result_is_not_certain(model):
    found = gpucurve.evaluate(model, frame_of(*table(20, shift=20, seed=1), first=100))

    assert found["error"].value == 0
    assert found["error"].high == pytest.approx(1 - 0.05 ** (1 / 20), abs=0.01)
    assert found["auc"].low < 0.9


def test_each_site_is_scored_alone(model):
    X, y, sites = hospitals(3, 30, offset=2, seed=5)
    cohort = frame_of(X, y, first=100).assign(site=sites)

    by_site = gpucurve.evaluate(model, cohort).found.sites

    for site, own in cohort.groupby("site"):
        alone = gpucurve.evaluate(model, own)
        assert by_site[site].patients == 30
        assert by_site[site].metrics["auc"].value == pytest.approx(alone["auc"].value)


def test_dice_is_each_patients_and_only_the_audit_names_them(tmp_path):
    model = gpucurve.train(*masks(12, 100), metric="dice", classifier="logistic:C=1")
    X, y, patients = masks(8, 100, seed=1)
    y[patients == 0] = 0

    found = gpucurve.evaluate(model, X, y, [f"Smith{it}" for it in patients], output=tmp_path)

    marked = model.predict(X) == "1"
    each = [metrics.f1_score(y[patients == it], marked[patients == it]) for it in range(1, 8)]
    assert found.dice_by_patient == pytest.approx({f"Smith{n}": it for n, it in enumerate(each, 1)})
    assert found["dice"].value == pytest.approx(np.mean(each))
    assert "Smith3" in (tmp_path / "private" / "audit.html").read_text("utf-8")
    assert not any(b"Smith" in path.read_bytes() for path in tmp_path.glob("evaluation.*"))


def test_a_training_row_is_refused_under_any_name(model, training):
    new = frame_of(*table(30, seed=1), first=100)
    one, many = (
        pd.concat([new, training[:n].assign(patient=lambda it: "X" + it["patient"])])
        for n in (1, 20)
    )

    with pytest.raises(gpucurve.InputError, match=r"shares rows .* 1 patient: 'XSmith0'"):
        gpucurve.evaluate(model, one)
    assert gpucurve.evaluate(model, one, new_patients=True).found.n_patients == 31
    with pytest.raises(gpucurve.InputError, match="20 patients"):
        gpucurve.evaluate(model, many, new_patients=True)


def test_a_copy_within_the_cohort_does_not_excuse_training_rows(model, training):
    new = frame_of(*table(30, seed=1), first=100)
    cohort = pd.concat([new, new[:1].assign(patient="Q"), training[:4].assign(patient=[*"WXYZ"])])

    with pytest.raises(gpucurve.InputError, match=r"shares rows .* 4 patients"):
        gpucurve.evaluate(model, cohort)


@pytest.mark.parametrize("is_saved", [False, True])
def test_the_model_says_which_columns_are_read(training, is_saved, tmp_path):
    training = training.assign(sex=[*"FMMF"] * 10)
    model = gpucurve.train(training, columns="*,sex", classifier="logistic:C=1")
    cohort = frame_of(*table(30, seed=1), first=100).assign(sex="F", psa=["1.2"] * 29 + ["pending"])
    cohort.to_csv(path := tmp_path / "cohort.csv", index=False)

    found = gpucurve.evaluate(model, path if is_saved else cohort)

    chances = model.predict_proba(np.c_[cohort[[*"abcd"]], [[1, 0]] * 30])[:, 1]
    assert found["auc"].value == pytest.approx(metrics.roc_auc_score(cohort["label"], chances))


def test_a_cohort_of_one_class_gives_its_rate_and_says_what_is_missing(model):
    cohort = frame_of(*table(60, shift=1, seed=1), first=100).query("label == 0")

    found = gpucurve.evaluate(model, cohort)

    assert [*found] == ["error", "specificity"]
    assert found["specificity"].value == pytest.approx(np.mean(model.predict(cohort) == "0"))
    assert "No patient has class 1" in found.summary()["headline"]


def test_training_patients_are_refused_by_their_ids(model):
    cohort = frame_of(*table(30, seed=1), first=37)

    with pytest.raises(gpucurve.InputError, match="3 of the cohort's 30 patient IDs"):
        gpucurve.evaluate(model, cohort)
    assert gpucurve.evaluate(model, cohort, new_patients=True).found.n_patients == 30


def test_discrete_rows_that_repeat_anyway_are_not_refused():
    (X, y), (new, labels) = table(150), table(150, seed=1)
    model = gpucurve.train(X.round(), y, patient="none", classifier="logistic:C=1")

    assert model.has_seen(new.round()).sum() > 20
    assert gpucurve.evaluate(model, new.round(), labels, patient="none")["auc"].value > 0.9


def test_classes_are_matched_by_name_and_unknown_ones_refused():
    X, y = table(45, n_classes=3, shift=3)
    model = gpucurve.train(X, np.array(["A", "B", "C"])[y], classifier="knn")
    X, y = table(45, n_classes=3, shift=3, seed=1)

    assert gpucurve.evaluate(model, X[y > 0], np.array(list("abc"))[y[y > 0]])["error"].value < 0.1
    with pytest.raises(gpucurve.InputError, match="'d'"):
        gpucurve.evaluate(model, X, np.array(list("abd"))[y])


def test_a_model_of_version_1_says_that_it_cannot_check():
    found = gpucurve.evaluate(V1 / "knn.h5", *table(20, 2, shift=3, seed=1))

    assert "cannot tell whether it was trained" in found.summary()["headline"]


def test_images_are_measured_as_the_models_were(manifest, tmp_path, capsys):
    cases = pd.read_csv(manifest)
    for column in ("image", "mask"):
        cases[column] = [manifest.parent / it for it in cases[column]]
    cases[:8].to_csv(old := tmp_path / "old.csv", index=False)
    cases[8:14].to_csv(new := tmp_path / "new.csv", index=False)
    options = {"unit": "region", "features": "red_mean,green_std"}
    gpucurve.train(old, region_size=16, output=tmp_path / "model.h5", **options)
    command = ["evaluate", str(tmp_path / "model.h5")]

    assert main([*command, str(new), "-o", str(tmp_path / "out")]) == 0

    saved = json.loads((tmp_path / "out" / "evaluation.json").read_text())
    same = gpucurve.evaluate(command[1], gpucurve.extract(new, region_size=16, **options))
    assert saved["metrics"]["dice"] == vars(same["dice"])
    assert f"{same['dice'].value:.3f}" in capsys.readouterr().out
    with pytest.raises(gpucurve.InputError, match="30 for its region size"):
        gpucurve.evaluate(command[1], gpucurve.extract(new, **options))
    assert main([*command, str(old)]) == 2
    assert "shares rows" in capsys.readouterr().err


def test_a_studys_folder_is_left_alone(model, tmp_path):
    gpucurve.load(V1 / "study.h5").save(tmp_path)

    with pytest.raises(gpucurve.InputError, match="holds a study"):
        gpucurve.evaluate(
            model, frame_of(*table(seed=1), first=100), output=tmp_path, overwrite=True
        )
