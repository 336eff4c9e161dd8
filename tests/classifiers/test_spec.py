import json

import pytest

import gpucurve
from gpucurve.classifiers import SPECS
from gpucurve.classifiers.parsing import parse_classifier
from gpucurve.classifiers.workload import Workload
from tests.kernels.problems import problem


def described(name):
    """Settings go through JSON, as they do in a saved study."""
    classifier = parse_classifier(name)
    return classifier.spec.describe(json.loads(json.dumps(classifier.settings)))


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("Lasso:c=tuned:select=all", "lasso"),
        ("svm-rbf:C=10 / 0.3/1/1", "svm-rbf:C=0.3/1/10"),
        ("knn:select=10,k=7", "knn:k=7:select=10"),
        ("tree:select=5/5", "tree:select=5"),
    ],
)
def test_a_name_is_canonical_and_can_be_typed_again(typed, name):
    assert parse_classifier(typed).name == name
    assert parse_classifier(name) == parse_classifier(typed)


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("knn:select=0", "whole number from 1"),
        ("knn:select=2.5", "whole number"),
        ("svm-rbf:C=1/", "not ''"),
        ("svm-rbf:gamma=scale/1", "not 'scale'"),
        ("boost:leaves=1", "from 2 to 256"),
        ("lasso:C=nan", "not 'nan'"),
        ("lasso:alpha=1", "no setting 'alpha'"),
        ("boost:trees=1/2/3/4/5/6:leaves=2/3/4/5/6/7:select=1/2/3/4/5/6", "216 combinations"),
    ],
)
def test_a_bad_setting_is_named(typed, message):
    with pytest.raises(gpucurve.InputError, match=message):
        parse_classifier(typed)


@pytest.mark.parametrize("name", SPECS)
def test_only_the_defaults_behave_as_their_kind(name):
    plain, selecting = parse_classifier(name), parse_classifier(f"{name}:select=3")

    assert plain.spec.behaves_as(plain.settings) == name
    assert plain.spec.behaves_as(selecting.settings) is None


@pytest.mark.parametrize("name", SPECS)
def test_a_description_states_every_setting(name):
    for key, setting in SPECS[name].all_settings.items():
        value = 17 if setting.most > 1 else 0.17

        assert str(value) in described(f"{name}:{key}={value}")


def test_a_description_states_the_tuning_and_the_selection():
    text = described("svm-rbf:C=0.3/1/10:select=5/10")

    assert "C = 0.3, 1 or 10" in text
    assert "the 5 or 10 features with the highest F statistic in each training set and" in text
    assert "C and the number of features chosen within each training set" in text
    assert "5-fold cross-validation split by patient" in described("lasso")
    assert "cross-validation" not in described("lasso:C=1")


@pytest.mark.parametrize("name", SPECS)
def test_more_work_is_expected_to_take_longer(name):
    def seconds(settings="", **changes):
        shape = {"n_train": 60, "n_test": 90, "n_features": 30, "n_classes": 2, "n_labellings": 9}
        return parse_classifier(name + settings).seconds(Workload(**shape | changes))

    for change in ({"n_train": 900}, {"n_features": 9000}, {"n_labellings": 90}):
        assert seconds(**change) > seconds() > 0
    assert seconds(":select=5/10/20") > seconds(":select=10")


def test_a_tuned_study_is_saved_and_described(tmp_path):
    X, (y,), _, _ = problem(20, 4, n_sets=1)
    names = ["lasso", "knn:k=1/3:select=2"]

    study = gpucurve.run(X, y, classifiers=names, repeats=3, permutations=0, output=tmp_path)

    assert gpucurve.load(tmp_path).summary() == study.summary()
    assert "k = 1 or 3; on the 2 features" in (tmp_path / "report.html").read_text("utf-8")
