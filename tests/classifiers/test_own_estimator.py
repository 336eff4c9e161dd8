from typing import ClassVar

import numpy as np
import pytest
import sklearn
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import RFECV
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneGroupOut,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import gpucurve
from tests.kernels.problems import problem

PATIENTS = np.arange(48) // 4
LABELS = (np.arange(48) % 4 == 0).astype(int)
ROWS = np.column_stack([PATIENTS, np.arange(48)]).astype(float)


class Spy(ClassifierMixin, BaseEstimator):
    """Records the rows of each fit, whose first feature is their patient. It takes no weights."""

    fitted: ClassVar[list] = []

    def __init__(self, setting=0):
        self.setting = setting

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        self.fitted.append((X, y))
        return self

    def predict(self, X):
        return np.zeros(len(X), int)


class SpyWithChances(Spy):
    def predict_proba(self, X):
        return np.full((len(X), 2), 0.5)


@pytest.fixture(autouse=True)
def _forget_fits():
    Spy.fitted.clear()


def search(cv, spy=None):
    return GridSearchCV(spy or SpyWithChances(), {"setting": [0, 1]}, cv=cv)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    "estimator",
    [
        search(GroupKFold(3)),
        search(LeaveOneGroupOut()),
        search(3),
        search(None),
        search(KFold(3, shuffle=True)),
        make_pipeline(FunctionTransformer(), search(GroupKFold(3))),
        CalibratedClassifierCV(SpyWithChances(), cv=GroupKFold(3)),
    ],
)
def test_an_estimators_own_folds_keep_each_patient_whole(estimator, routing):
    described = repr(estimator)

    with sklearn.config_context(enable_metadata_routing=routing):
        before = sklearn.get_config()
        gpucurve.fit_predict(estimator, ROWS, LABELS, ROWS, patients=PATIENTS, workers=1)
        assert sklearn.get_config() == before

    assert min(len(rows) for rows, _ in Spy.fitted) < 48
    for rows, _ in Spy.fitted:
        assert set(np.unique(rows[:, 0], return_counts=True)[1]) == {4}
    assert repr(estimator) == described


@pytest.mark.parametrize("in_pipeline", [False, True])
def test_a_study_can_tune_by_patient(in_pipeline):
    X, (y,), _, _ = problem(80, 3, n_sets=1)
    model = GridSearchCV(LogisticRegression(), {"alpha": [10, 1]}, cv=GroupKFold(3))
    model = make_pipeline(StandardScaler(), model) if in_pipeline else model

    study = gpucurve.run(
        X, y, np.arange(80) // 8, classifiers=model, sizes=[5, 6, 8], repeats=2, permutations=0
    )

    assert next(iter(study.curves.values())).mean_error.max() < 0.45


@pytest.mark.parametrize("estimator", [Spy(), SpyWithChances(), search(3), search(3, Spy())])
def test_no_row_is_given_twice(estimator):
    gpucurve.fit_predict(estimator, ROWS, LABELS, ROWS, class_weight="balanced")

    assert all(len(set(rows[:, 1])) == len(rows) for rows, _ in Spy.fitted)
    counts = np.bincount(Spy.fitted[-1][1]).tolist()
    assert counts == ([36, 12] if hasattr(estimator, "predict_proba") else [12, 12])


def test_an_estimator_without_weights_has_its_probabilities_reweighted():
    rng = np.random.default_rng(0)
    y = np.arange(400) < 30
    train, test = rng.normal(size=(400, 1)) + y[:, None], rng.normal(size=(200, 1)) + 1

    got = gpucurve.fit_predict(
        LinearDiscriminantAnalysis(), train, y, test, class_weight="balanced"
    )

    expected = LinearDiscriminantAnalysis(priors=[0.5, 0.5]).fit(train, y).predict(test)
    assert np.mean(got == expected) >= 0.98
    assert got.mean() > 0.55


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: model,
        lambda model: make_pipeline(FunctionTransformer(), model),
        lambda model: GridSearchCV(model, {"alpha": [1]}, cv=2),
    ],
)
def test_weights_reach_the_final_estimator(wrap):
    train, (y,), test, _ = problem(60, 3, 3, n_sets=1)
    weights = np.random.default_rng(0).exponential(size=60) + 0.01

    got = gpucurve.fit_predict(wrap(LogisticRegression()), train, y, test, sample_weight=weights)

    np.testing.assert_array_equal(got, LogisticRegression().fit(train, y, weights).predict(test))


def test_an_estimator_with_a_threshold_of_its_own_keeps_it():
    rng, y = np.random.default_rng(0), np.arange(400) < 100
    train, test = rng.normal(size=(400, 1)) + y[:, None], rng.normal(size=(200, 1)) + 0.5
    cautious = FixedThresholdClassifier(LinearDiscriminantAnalysis(), threshold=0.8)

    assert 0 < gpucurve.fit_predict(cautious, train, y, test, class_weight="balanced").mean() < 0.2


def test_an_estimator_whose_fit_takes_groups_gets_the_patients():
    class Grouped(Spy):
        def fit(self, X, y, groups):
            return super().fit(X, groups)

    gpucurve.fit_predict(Grouped(), ROWS, LABELS, ROWS, patients=PATIENTS)

    np.testing.assert_array_equal(Spy.fitted[0][1], PATIENTS)


def test_folds_that_cannot_know_their_patients_are_refused():
    inner = make_pipeline(RFECV(LogisticRegression(), cv=2), SpyWithChances())
    nested = GridSearchCV(inner, {"spywithchances__setting": [0]}, cv=2)

    with pytest.raises(gpucurve.InputError, match="cannot be split by patient"):
        gpucurve.fit_predict(nested, ROWS, LABELS, ROWS, patients=PATIENTS)
