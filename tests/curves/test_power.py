import numpy as np
import pytest

import gpucurve
from gpucurve import Forecast
from gpucurve.curves.power import validation
from tests.pilots import masks, table

PLAIN = {"classifiers": "svm-linear", "repeats": 30, "permutations": 0, "workers": 1}


def test_a_patient_of_one_row_is_worth_one_row_however_unstable_the_classifier():
    study = gpucurve.run(
        *table(60, 10, shift=0.8), metric="error", **PLAIN | {"classifiers": "tree"}
    )

    assert study.patients_to_show(0.6).rows_worth == pytest.approx(1, abs=0.03)


def test_copies_of_a_row_are_worth_one_row():
    X, y = table(60, shift=1)
    copies = np.repeat(np.arange(60), 5)

    study = gpucurve.run(X[copies], y[copies], copies, metric="error", **PLAIN)

    assert study.patients_to_show(0.6).rows_worth == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("between", [0, 1])
def test_the_planned_test_set_has_its_power(between):
    study = gpucurve.run(*masks(80, 60, between=between), rows_per_patient=8, **PLAIN)
    X, y, _ = masks(20_000, 60, between=between, n_features=1, seed=1)
    wrong = ((X[:, 0] > 1) != y).reshape(-1, 60)  # the classifier that the study tends to
    errors = (wrong[:, :12].mean(axis=1) + wrong[:, 12:].mean(axis=1)) / 2
    truth = Forecast(error=errors.mean(), low=0, high=1)
    bound = truth.error + 0.025

    plan = validation("", truth, study.patients_to_show(0.5).rows_worth, bound, power=0.8)

    trials = np.random.default_rng(0).choice(errors, (2000, plan.patients))
    upper = trials.mean(axis=1) + 1.645 * trials.std(axis=1, ddof=1) / plan.patients**0.5
    assert 0.68 < np.mean(upper < bound) < 0.92


def test_no_test_set_shows_a_bound_below_the_forecast():
    plan = gpucurve.run(*table(40, shift=1), **PLAIN).patients_to_show(0.001)

    assert plan.patients is plan.high is None


def test_more_rows_help_where_rows_are_independent_and_scarce():
    study = gpucurve.run(*masks(20, 100, between=0, n_features=40), rows_per_patient=8, **PLAIN)

    rows = study.more_rows()
    assert (rows.fewer_rows, rows.rows, rows.verdict) == (4, 8, "more rows help")
    assert rows.gain == pytest.approx(rows.gain_from_patients, abs=0.025)


def test_only_more_patients_help_where_a_patients_rows_are_alike():
    X, y = table(40, 10, shift=1.5)
    patients = np.repeat(np.arange(40), 8)
    X = X[patients] + 0.01 * np.random.default_rng(0).normal(size=(320, 10))

    rows = gpucurve.run(X, y[patients], patients, **PLAIN).more_rows()

    assert rows.verdict == "only more patients help"


def test_one_row_a_patient_leaves_no_question_of_rows():
    assert gpucurve.run(*table(), **PLAIN).more_rows() is None
