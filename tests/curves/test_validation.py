import functools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import gpucurve
from gpucurve.curves.validation import binomial_rows, patients_needed
from gpucurve.metrics import METRICS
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


def exact_power(n_rows, error, bound):
    mistakes = np.arange(n_rows + 1)
    return stats.binom.pmf(mistakes, n_rows, error)[
        stats.binom.cdf(mistakes, n_rows, bound) <= 0.05
    ].sum()


@given(
    st.integers(0, 400).map(lambda it: it / 1000), st.floats(0.04, 0.2), st.sampled_from([0.8, 0.9])
)
def test_an_exact_binomial_test_has_its_power_from_the_planned_size_on(error, difference, power):
    n_rows = binomial_rows(error, error + difference, power)

    assert min(exact_power(n_rows + it, error, error + difference) for it in range(25)) >= power
    assert exact_power(n_rows - 1, error, error + difference) < power


@pytest.mark.parametrize("metric", ["error", "balanced_error"])
def test_independent_rows_are_sized_exactly(metric):
    study = gpucurve.run(*table(60, shift=2), metric=metric, **PLAIN)

    test = study.patients_to_show(0.2)

    assert (test.patients, test.test) == (
        binomial_rows(study.forecast().error, 0.2, 0.8),
        "exact binomial test",
    )


def needed(studies, metric, loss, bound):
    """The mean over several pilots, since each estimates the variation between patients."""
    spreads = (
        functools.partial(METRICS[metric].test_spread, it.record.counts, 0) for it in studies
    )
    return round(np.mean([patients_needed(spread, loss, bound, 0.8) for spread in spreads]))


@pytest.mark.parametrize("between", [0, 1])
@pytest.mark.parametrize(("metric", "difference"), [("balanced_error", 0.025), ("dice", 0.04)])
def test_a_test_set_of_clustered_patients_has_its_power(metric, difference, between):
    """Each pilot sizes the test set, and its own trained model is then tested on new patients."""
    new, powers = masks(5000, 60, between=between, n_features=1, seed=99)[0], []
    for seed in range(6):
        pilot = masks(50, 60, between=between, n_features=1, seed=seed)
        options = {"rows_per_patient": 20, "metric": metric}
        study = gpucurve.run(*pilot, **options, **PLAIN)
        marked = gpucurve.train(*pilot, classifier="svm-linear", **options).predict(new) == "1"
        hits, alarms = (it.sum(axis=1) for it in np.split(marked.reshape(-1, 60), [12], axis=1))
        losses = (
            1 - 2 * hits / (12 + hits + alarms)
            if metric == "dice"
            else (1 - hits / 12 + alarms / 48) / 2
        )
        n_patients = needed([study], metric, losses.mean(), bound := losses.mean() + difference)
        trials = np.random.default_rng(0).choice(losses, (2000, n_patients))
        test = stats.ttest_1samp(trials, bound, axis=1, alternative="less")
        powers.append(np.mean(test.pvalue < 0.05))

    assert 0.76 < np.mean(powers) < 0.93


@pytest.mark.parametrize("n_rare", [30, 12])
def test_a_test_set_for_the_auc_has_its_power(n_rare):
    study = gpucurve.run(table(60)[0], np.arange(60) < n_rare, **PLAIN)
    n_patients, rng = needed([study], "auc", 0.15, 0.25), np.random.default_rng(0)
    n_positive = round(n_patients * n_rare / 60)

    def aucs(true_auc):
        shift = 2**0.5 * stats.norm.ppf(true_auc)
        positive, negative = (
            rng.normal(shift, 1, (2000, n_positive, 1)),
            rng.normal(size=(2000, 1, n_patients - n_positive)),
        )
        return (positive > negative).mean(axis=(1, 2))

    assert 0.77 < np.mean(aucs(0.85) > np.quantile(aucs(0.75), 0.95)) < 0.88


def test_no_test_set_shows_a_bound_below_the_forecast():
    plan = gpucurve.run(*table(40, shift=1), **PLAIN).patients_to_show(0.001)

    assert plan.patients is plan.high is None


def test_more_rows_are_measured_forward_and_help_where_rows_are_independent_and_scarce():
    study = gpucurve.run(*masks(20, 100, between=0, n_features=40), rows_per_patient=8, **PLAIN)

    rows = study.more_rows()
    assert (rows.fewer_rows, rows.rows, rows.verdict) == (8, 16, "more rows help")
    assert rows.gain == pytest.approx(rows.gain_from_patients, abs=0.025)


def test_only_more_patients_help_where_a_patients_rows_are_alike():
    X, y = table(40, 10, shift=1.5)
    patients = np.repeat(np.arange(40), 8)
    X = X[patients] + 0.01 * np.random.default_rng(0).normal(size=(320, 10))

    rows = gpucurve.run(X, y[patients], patients, **PLAIN).more_rows()

    assert rows.verdict == "only more patients help"


def test_one_row_a_patient_leaves_no_question_of_rows():
    assert gpucurve.run(*table(), **PLAIN).more_rows() is None
