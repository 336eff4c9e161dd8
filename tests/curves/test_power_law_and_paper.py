from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import nnls

import gpucurve
from gpucurve.sampling.protocols.paper import paper_p_values
from tests.pilots import table

SIZES = np.array([5, 10, 15, 20, 25, 30])


@given(a=st.floats(0.1, 0.7), alpha=st.floats(0.1, 2), b=st.floats(0, 0.3))
def test_a_known_power_law_is_recovered(a, alpha, b):
    curve = gpucurve.fit_power_law(SIZES, a * SIZES**-alpha + b)

    assert (curve.a, curve.alpha, curve.b) == pytest.approx((a, alpha, b), abs=1e-4)
    assert curve.error_at(200) == pytest.approx(a * 200**-alpha + b, abs=1e-6)


@given(st.lists(st.floats(0, 1), min_size=6, max_size=6))
def test_no_exponent_fits_any_curve_better(errors):
    curve = gpucurve.fit_power_law(SIZES, errors)

    misfit = np.linalg.norm(curve.a * SIZES**-curve.alpha + curve.b - errors)
    rivals = (
        np.column_stack([(SIZES / 5) ** -it, np.ones(6)]) for it in np.geomspace(0.01, 15, 60)
    )
    assert min(curve.a, curve.alpha, curve.b) >= 0
    assert misfit <= min(nnls(design, errors)[1] for design in rivals) + 1e-7


@pytest.mark.parametrize(
    ("sizes", "errors"),
    [
        ([1, 2], [0.3, 0.2]),
        ([1, 2, 3], [30, 20, 10]),
        ([0, 2, 3], [0.3] * 3),
        ([1, 2, 3], [np.nan] * 3),
    ],
)
def test_points_that_are_no_learning_curve_are_refused(sizes, errors):
    with pytest.raises(gpucurve.InputError):
        gpucurve.fit_power_law(sizes, errors)


def test_equation_2_counts_ties():
    # In floats the true runs' mean, (0.1 + 0.4 + 0.7) / 3, falls just short of 0.4.
    errors = np.array([[1, 4, 5], [4, 4, 9], [7, 3, 6]])

    assert paper_p_values(errors) == 3 / 6


@pytest.mark.parametrize("metric", ["error", "balanced_error"])
def test_the_paper_protocol_follows_its_equations(metric):
    X, y = table(44, n_classes=3, shift=2)
    study = gpucurve.run(X, y, protocol="paper", metric=metric, classifiers="knn", repeats=8)
    counts, curve = study.record.mistakes, study.curves["knn"]

    def error(missed, tested):
        if metric == "error":
            return Fraction(sum(missed), sum(tested))
        return sum(map(Fraction, missed, tested)) / 3

    for place, runs in enumerate(counts.missed[0].tolist()):
        errors = [[error(run, counts.tested[0, 0, 0].tolist()) for run in row] for row in runs]
        mean = sum(row[0] for row in errors) / 8
        assert curve.mean_error[place] == pytest.approx(float(mean))
        assert curve.p_value[place] == sum(mean >= e for row in errors for e in row[1:]) / 400
    significant = curve.p_value < 0.05
    assert significant.sum() == {"error": 5, "balanced_error": 6}[metric]
    expected = gpucurve.fit_power_law(curve.sizes[significant], curve.mean_error[significant])
    assert study.forecast("knn", 200).error == pytest.approx(expected.error_at(200))


def test_the_paper_gives_no_forecast_without_three_significant_sizes():
    summary = gpucurve.run(*table(shift=0), protocol="paper").summary()

    assert (summary["signal"], summary["best"], summary["metric"]) == (False, None, "error")
    assert all(curve["forecast"] is None for curve in summary["classifiers"].values())
