import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import gpucurve
from gpucurve.classifiers import SPECS
from tests.kernels.problems import problem

every_classifier = pytest.mark.parametrize("name", [*SPECS, "knn:k=1/3:select=1"])
both_engines = pytest.mark.parametrize("engine", ["cpu", "sklearn"])


@every_classifier
@both_engines
@pytest.mark.parametrize("n_rows", [12, 60])
def test_each_labelling_may_hold_any_of_the_classes(name, engine, n_rows):
    side = np.arange(n_rows) % 2
    train, test = side[:, None] * 10 + np.linspace(0, 1, n_rows)[:, None], [[0.5], [10.5]]
    label_sets = np.array([["a", "b"], ["c", "a"], ["b", "b"], ["c", "d"]])

    got = gpucurve.fit_predict(name, train, label_sets[:, side], test, engine=engine)

    np.testing.assert_array_equal(got, label_sets)


@every_classifier
@both_engines
def test_constant_features_give_the_commonest_class(name, engine):
    got = gpucurve.fit_predict(
        name, np.ones((6, 3)), [7, 7, 7, 7, 7, 3], np.ones((2, 3)), engine=engine
    )

    assert got.tolist() == [7, 7]


@every_classifier
def test_workers_do_not_change_the_answer(name):
    data = problem(700, 8, n_sets=50)[:3]

    one, two = (gpucurve.fit_predict(name, *data, workers=n, engine="cpu") for n in (1, 2))

    np.testing.assert_array_equal(one, two)


def test_inputs_are_left_as_they_were_and_may_be_strided():
    train, label_sets, test, _ = problem(20, 6)
    arrays = np.asfortranarray(train), np.asfortranarray(label_sets), test[::2]
    for array in arrays:
        array.flags.writeable = False

    for name in SPECS:
        expected = gpucurve.fit_predict(name, train, label_sets, test)[:, ::2]
        np.testing.assert_array_equal(gpucurve.fit_predict(name, *arrays), expected)


def test_a_users_estimator_gets_the_class_weights():
    train, (y,), test, _ = problem(60, 3, 3, n_sets=1)

    got = gpucurve.fit_predict(LogisticRegression(), train, y, test, class_weight="balanced")

    expected = LogisticRegression(class_weight="balanced").fit(train, y).predict(test)
    np.testing.assert_array_equal(got, expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X_train": [[0, np.nan], [1, 1]]}, "X_train has nan in row 0, column 1"),
        ({"X_test": [[0, np.inf]]}, "X_test has inf"),
        ({"X_test": [[0]]}, "same features"),
        ({"X_train": [0, 1]}, "rows and columns"),
        ({"X_train": [["a", "b"]] * 2}, "table of numbers"),
        ({"label_sets": [[0, 1, 0]]}, r"Give \(n_sets, 2\)"),
        ({"label_sets": [[0, 1], [0]]}, "same length"),
        ({"label_sets": [0, np.nan]}, "NaN"),
        ({"label_sets": ["a", None]}, "missing labels"),
        ({"sample_weight": [1, 0]}, "positive"),
        ({"patients": [1]}, r"`patients` has the shape \(1,\)"),
        ({"patients": [1, np.nan]}, "`patients` has NaN"),
        ({"patients": ["a", None]}, "`patients` has missing values"),
        ({"class_weight": "equal"}, "balanced"),
        ({"classifier": "svm-rfb"}, "Did you mean 'svm-rbf'"),
        ({"classifier": "knn:k=1.5"}, "whole number"),
        ({"classifier": "knn:n=1"}, "no setting 'n'"),
        ({"classifier": "knn,tree"}, "Give one"),
        ({"classifier": LogisticRegression}, "an instance"),
        ({"engine": "gpu"}, "no engine 'gpu'"),
        ({"engine": "gpu", "X_test": np.empty((0, 1))}, "no engine 'gpu'"),
        ({"workers": 0}, "workers"),
    ],
)
def test_bad_input_is_named(change, message):
    good = {"classifier": "knn", "X_train": np.eye(2), "label_sets": [0, 1], "X_test": np.eye(2)}

    with pytest.raises(gpucurve.InputError, match=message):
        gpucurve.fit_predict(**good | change)
