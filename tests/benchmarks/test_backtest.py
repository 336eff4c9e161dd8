"""The benchmark that fits and scores the prior."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.forecast import scoring, synthetic, tasks
from benchmarks.forecast.corpus import measured
from benchmarks.forecast.fitting import Trainer, cases_of
from gpucurve.curves.prior import shipped_priors


@pytest.fixture(scope="module")
def training(tmp_path_factory):
    def make(rng):
        return synthetic.table(rng, 120, widest=8)

    small = {"pilots": (20, 30), "repeats": 4, "truth_repeats": 3, "largest": 80, "others": ()}
    chosen = [replace(tasks.synthetic_table(number), make=make, **small) for number in range(10)]
    return [measured(task, tmp_path_factory.mktemp("cache")) for task in chosen]


def test_a_familys_truth_reaches_neither_its_forecasts_nor_their_intervals(training):
    family = training[0].family
    altered = [replace(it, truth=it.truth / 2) if it.family == family else it for it in training]

    def forecasts(corpus, task):
        pairs = scoring.HeldOut(corpus).pairs([task], "probed")
        return scoring.forecasts(pairs)[["low", "error", "high"]]

    assert forecasts(altered, altered[0]).equals(forecasts(training, training[0]))
    assert not forecasts(altered, altered[1]).equals(forecasts(training, training[1]))


@pytest.mark.parametrize("way", ["probed", "alone"])
def test_the_product_applies_the_regression_that_was_fitted(training, way):
    case, shipped = cases_of(training, way)[0], shipped_priors()[way]
    fitted = Trainer(cases_of(training, way)).prior()

    expected = shipped.expect(case.own, case.probes, case.kinds, case.beyond()[0])

    assert [*fitted.shift, *fitted.spread] == [*shipped.shift, *shipped.spread]
    coefficients = np.ravel([*shipped.shift.values()])
    np.testing.assert_allclose(expected, case.own.test[:, :1] + case.design @ coefficients)
