"""Check whole studies, with the shipped prior: on seeds, on weak signals, and on no signal."""

import contextlib
from statistics import NormalDist

import numpy as np
import pandas as pd

import gpucurve
from benchmarks.forecast import synthetic, tasks
from gpucurve.sampling.pilot import draw_patients

N_SEEDS, N_PILOTS = 10, 300
QUICK = {"workers": 1, "patient": "none"}


def all_tables(data, cache):
    yield seeds(data, cache)
    yield weak_signals()
    yield signal_found(data)
    yield no_signal()


def seeds(data, cache):
    """Return how much the forecast for 200 patients depends on the seed."""
    pilots = {
        f"{name}, 40 patients": (tasks.whole_table(data / "backtest" / f"{name}.csv.gz"), 40)
        for name in ("wdbc", "magic", "vehicle", "retinopathy", "radiomics_Song2020")
    } | {
        f"{name}, 25 patients": (tasks.whole_images(name, data, cache), 25)
        for name in ("tcga_lgg", "breast_usg")
    }
    rows = {}
    for label, (task, n_patients) in pilots.items():
        pilot = draw_patients(task.make(None), n_patients, tasks.generator(label))
        studies = [gpucurve.run(pilot, permutations=0, seed=it, **QUICK) for it in range(N_SEEDS)]
        rows[label] = {
            name: 100 * np.std([it.forecast(metric=name).value for it in studies], ddof=1)
            for name in studies[0].metrics
            if name != "error"
        }
    return pd.DataFrame(rows).T.rename_axis("SD over seeds, in points")


def weak_signals():
    """Return how often pilots of 30 get a sample size, for targets in and out of reach."""
    rows = {}
    for bayes_error, target in ((0.38, 0.3), (0.3, 0.25), (0.1, 0.25), (0.05, 0.15)):
        row = rows[f"Bayes error {bayes_error:.0%}, target {target:.0%}"] = {}
        for n_features in (2, 5, 20, 100):
            rng, labels = tasks.generator(f"{bayes_error} {n_features}"), np.arange(30) % 2
            n_shifted = min(n_features, 5)
            shift = (np.arange(n_features) < n_shifted) * -2 * NormalDist().inv_cdf(bayes_error)
            pilots = (
                rng.normal(size=(30, n_features)) + labels[:, None] * shift / n_shifted**0.5
                for _ in range(N_PILOTS)
            )
            studies = (gpucurve.run(X, labels, permutations=0, repeats=60, **QUICK) for X in pilots)
            row[f"{n_features} features"] = 100 * np.mean(
                [bool(it.plan(target).training) for it in studies]
            )
    return pd.DataFrame(rows).T.rename_axis("Got a number, %")


def signal_found(data):
    """Return how often each protocol finds a modest signal."""
    rows = {}
    for name, n_patients in (("magic", 30), ("retinopathy", 60), ("mammographic_mass", 20)):
        whole, rng = (
            tasks.whole_table(data / "backtest" / f"{name}.csv.gz").make(None),
            np.random.default_rng(1),
        )
        pilots = [draw_patients(whole, n_patients, rng) for _ in range(100)]
        rows[f"{name}, {n_patients} patients"] = {
            f"`{protocol}`": 100
            * np.mean(
                [
                    gpucurve.run(it, protocol=protocol, repeats=20, seed=seed, **QUICK).signal
                    for seed, it in enumerate(pilots)
                ]
            )
            for protocol in ("resampled", "paper")
        }
    return pd.DataFrame(rows).T.rename_axis("Signal found, %")


def _pixels(layout):
    return lambda rng: synthetic.pixels(rng, 18, 30, layout=layout, signal=False)


NO_SIGNAL = {
    "Tables": lambda rng: synthetic.table(rng, rng.choice([20, 40]), signal=False, widest=100),
    "Masks": _pixels("masks"),
    "Rare lesions": _pixels("rare"),
    "Three classes": _pixels("three"),
    "One class a patient": _pixels("one-class"),
    "Several cases a patient": _pixels("cases"),
}


def no_signal():
    """Return what studies say of pilots whose labels have nothing to do with their features."""
    rows = {}
    for scenario, make in NO_SIGNAL.items():
        rng, found = tasks.generator(f"no signal: {scenario}"), []
        while len(found) < N_PILOTS:
            with contextlib.suppress(gpucurve.InputError):  # a class is too rare
                options = {"rows_per_patient": 10, "repeats": 20, "permutations": 19}
                study = gpucurve.run(make(rng), seed=len(found), **options, **QUICK)
                forecast = study.forecast(at=5 * study.record.n_patients)
                chance = 1 - 1 / len(study.record.class_names)
                found.append([study.signal, forecast.high >= chance, forecast.value - chance])
        titles = "`signal` is true, %", "Interval reaches chance, %", "Forecast less chance"
        rows[scenario] = dict(zip(titles, 100 * np.mean(found, axis=0), strict=True))
    return pd.DataFrame(rows).T.rename_axis("No signal in")
