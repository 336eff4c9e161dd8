import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import make_classification
from sklearn.naive_bayes import GaussianNB

import gpucurve
from gpucurve.study import experiment
from tests.pilots import masks, table

PLAIN = {"repeats": 20, "permutations": 0, "workers": 1}


@settings(max_examples=30)
@given(
    seed=st.integers(0, 1000),
    n_patients=st.integers(9, 40),
    n_rows=st.sampled_from([1, 1, 4]),
    n_classes=st.integers(2, 3),
    shift=st.sampled_from([0, 1, 3, 30]),
    classifiers=st.sampled_from(["knn:k=1", "svm-rbf:C=10,tree", "svm-linear,svm-rbf,knn,c45"]),
    protocol=st.sampled_from(["resampled", "paper"]),
    metric=st.sampled_from(["balanced_error", "error"]),
    sizes=st.sampled_from([None, None, (1, 2, 3), (4, 5, 6)]),
    repeats=st.sampled_from([1, 8]),
)
def test_any_forecast_is_a_falling_interval_of_error_rates(
    seed, n_patients, n_rows, n_classes, shift, **options
):
    X, y = table(n_patients * n_rows, 4, n_classes, shift, seed)
    study = gpucurve.run(X, y, np.arange(len(y)) // n_rows, permutations=0, **options)
    sizes = np.unique(np.geomspace(1, 10**9, 40).astype(int)).tolist()

    json.dumps(study.summary(target_error=0.2), allow_nan=False)
    for name in study.curves:
        bands = np.array(
            [[f.low, f.error, f.high] for f in (study.forecast(name, n) for n in sizes)]
        )
        chances = [study.chance_of_reaching(0.2, size, name) for size in sizes]
        assert bands.min() >= 0
        assert bands.max() <= 1
        assert (np.diff(bands, axis=1) >= 0).all()
        assert (np.diff(bands, axis=0) <= 1e-12).all()
        assert (np.diff(chances) >= -1e-12).all()


@pytest.fixture(scope="module")
def checks():
    """Pilots of 40 from tasks of a generator that the prior was not fitted to."""
    rng = np.random.default_rng(0)
    tasks = (
        make_classification(
            500, 20, n_informative=int(rng.integers(3, 8)), n_redundant=8, weights=[0.65],
            class_sep=rng.uniform(0.7, 2.2), random_state=seed,
        )
        for seed in range(10)
    )  # fmt: skip
    options = {"classifiers": "svm-linear,svm-rbf,knn,c45"} | PLAIN
    return [gpucurve.verify(X, y, pilot=40, at=200, pilots=5, **options) for X, y in tasks]


def test_forecasts_beat_a_free_fit_and_their_intervals_hold(checks):
    ours, free, covered = [], [], []
    for check in checks:
        for study in check.studies:
            for name, curve in study.curves.items():
                truth, forecast = check.measured[name][-1], study.forecast(name)
                law = gpucurve.fit_power_law(curve.sizes, curve.mean_error)
                ours.append(abs(forecast.error - truth))
                free.append(abs(law.error_at(200) - truth))
                covered.append(forecast.low <= truth <= forecast.high)

    assert np.mean(ours) < 0.8 * np.mean(free)
    assert 0.8 < np.mean(covered) < 0.98


def test_within_the_pilot_a_forecast_follows_the_measurements():
    study = gpucurve.run(*table(100, 20, shift=1.5), **PLAIN)

    for curve in study.curves.values():
        np.testing.assert_allclose(curve.values(curve.sizes), curve.measured, atol=0.02)


@pytest.mark.parametrize("seed", range(8))
def test_no_forecast_passes_chance_and_a_tiny_pilot_of_noise_promises_nothing(seed):
    study = gpucurve.run(*table(6, shift=0, seed=seed), **PLAIN)

    for name, curve in study.curves.items():
        assert max(study.forecast(name, size).error for size in (1, 2, 5, 10)) <= 0.5 + 1e-9
        assert min(study.forecast(name, it, metric="auc").value for it in (1, 5)) >= 0.5 - 1e-9
        assert curve.measured.mean() < 0.5 or study.forecast(name).high > 0.45


@pytest.mark.parametrize("scale", [1e160, 1e-300])
def test_the_scale_of_the_features_changes_nothing(scale):
    X, y = table()

    plain, scaled = (gpucurve.run(X * it, y, **PLAIN).forecast() for it in (1, scale))

    assert scaled.value == pytest.approx(plain.value, abs=1e-3)
    assert (
        gpucurve.train(X * scale, y).predict(X * scale) == gpucurve.train(X, y).predict(X)
    ).all()


def test_the_seed_hardly_matters():
    X, y = table(40, 10, shift=1.2)

    forecasts = [gpucurve.run(X, y, permutations=0, seed=seed).forecast() for seed in range(6)]

    assert np.std([forecast.error for forecast in forecasts], ddof=1) < 0.0025


def test_curves_agree_with_the_measured_points(checks):
    points = [study.to_frame() for check in checks for study in check.studies]

    # A pilot of 40 measures an error of 20% with a standard error of 0.06.
    assert np.mean([abs(it.curve_error - it.mean_error).mean() for it in points]) < 0.04


def test_intervals_narrow_when_patients_bring_many_rows():
    many = gpucurve.run(*masks(20, 40, between=0.2, prevalence=0.5), at=80, **PLAIN).forecast()
    one = gpucurve.run(*table(20, 3, shift=1), at=80, **PLAIN).forecast()

    assert many.high - many.low < 0.5 * (one.high - one.low)
    assert many.low < 0.16 < many.high  # the Bayes error, for classes two deviations apart


def test_without_signal_the_interval_reaches_chance():
    pilots = (table(30, 10, shift=0, seed=seed) for seed in range(40))

    highs = [gpucurve.run(*pilot, **PLAIN).forecast().high for pilot in pilots]

    assert np.mean(np.array(highs) >= 0.5) >= 0.8


def test_a_forecast_does_not_depend_on_the_other_classifiers():
    whole, alone, with_own = (
        gpucurve.run(*table(), classifiers=classifiers, **PLAIN)
        for classifiers in ("lasso,knn,svm-rbf,logistic", "knn", ["knn", GaussianNB()])
    )

    for study in (alone, with_own):
        assert vars(study.forecast("knn")) == pytest.approx(vars(whole.forecast("knn")))
    assert alone.summary()["n_fits"] == 6 * 20
    assert with_own.forecast("GaussianNB").error < 0.2


def test_large_subsets_are_forecast_without_probes(monkeypatch):
    probed = gpucurve.run(*table(60), classifiers="knn", **PLAIN)
    monkeypatch.setattr(experiment, "MOST_PROBE_ROWS", 10)

    alone = gpucurve.run(*table(60), classifiers="knn", **PLAIN)

    assert alone.record.probes is None
    assert alone.forecast() != probed.forecast()
    assert alone.forecast().error == pytest.approx(probed.forecast().error, abs=0.03)


@pytest.mark.parametrize(
    ("n_patients", "options", "words"),
    [
        (12, {"at": 60}, "pilot of 12 patients is outside"),
        (30, {"at": 301}, "forecast for 301 patients is outside"),
        (30, {"sizes": (3, 6, 10)}, "Sizes from 3 to 10"),
        (30, {"repeats": 5}, "Fewer than 20 repeats"),
    ],
)
def test_leaving_the_backtested_range_is_said(n_patients, options, words):
    study = gpucurve.run(*table(n_patients), **PLAIN | options)

    assert words in study.summary()["headline"]
    assert not study.forecast().backtested


def test_inside_the_backtested_range_nothing_is_said():
    study = gpucurve.run(*table(30), at=300, **PLAIN)

    assert study.forecast().backtested
    assert "backtested" not in study.summary()["headline"]
