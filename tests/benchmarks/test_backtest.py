"""The benchmark that fits and scores the prior."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.forecast import scoring, synthetic, tasks
from benchmarks.forecast.corpus import Cohort
from benchmarks.forecast.fitting import cases_of, fit_prior, fold_of
from gpucurve.curves.prior import shipped_priors
from gpucurve.curves.prior_terms import PROBES
from gpucurve.metrics import METRICS

METRIC = METRICS["balanced_error"]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    def make(rng):
        return synthetic.table(rng, 120, widest=8)

    small = {"pilots": (20, 30), "repeats": 4, "truth_repeats": 3, "largest": 80, "scored": True}
    chosen = [
        replace(tasks.synthetic_table(it), make=make, family=str(it), metric=METRIC.name, **small)
        for it in range(10)
    ]
    return [Cohort(task, tmp_path_factory.mktemp("cache")).measured(PROBES) for task in chosen]


def test_a_familys_truth_reaches_neither_its_forecasts_nor_their_intervals(corpus):
    altered = [
        replace(corpus[0], truth={METRIC.name: corpus[0].truth[METRIC.name] / 2}),
        *corpus[1:],
    ]

    def forecasts(measured, of_first_fold):
        cases = cases_of(measured, METRIC, "probed")
        case = next(it for it in cases if (fold_of(it) == fold_of(cases[0])) == of_first_fold)
        return scoring.forecasts(scoring.held_out(cases, [case]), PROBES)[["low", "loss", "high"]]

    assert forecasts(altered, True).equals(forecasts(corpus, True))
    assert not forecasts(altered, False).equals(forecasts(corpus, False))


@pytest.mark.parametrize("way", ["probed", "alone"])
def test_the_product_applies_the_regression_that_was_fitted(corpus, way):
    cases, shipped = cases_of(corpus, METRIC, way), shipped_priors()[METRIC.name][way]
    case, fitted = cases[0], fit_prior(cases)

    expected = shipped.expect(case.seen, case.known[0][case.is_beyond])

    assert [*fitted.shift, *fitted.above] == [*shipped.shift, *shipped.above]
    shifts = case.regression[..., :-1] @ np.ravel([*shipped.shift.values()])
    np.testing.assert_allclose(expected, case.seen.own.test[:, :1] + shifts.T, atol=1e-5)
