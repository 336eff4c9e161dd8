"""What studies say of pilots whose labels have nothing to do with their features."""

import contextlib
import functools

import numpy as np
import pandas as pd

import gpucurve
from benchmarks.forecast import synthetic
from benchmarks.forecast.corpus import cached
from benchmarks.forecast.tasks import generator

N_TESTED, N_FORECAST = 300, 80


def _pixels(layout):
    return lambda rng: synthetic.pixels(rng, 18, 30, layout=layout, signal=False)


SCENARIOS = {
    "Tables": lambda rng: synthetic.table(rng, rng.choice([20, 40]), signal=False, widest=100),
    "Masks": _pixels("masks"),
    "Rare lesions": _pixels("rare"),
    "Three classes": _pixels("three"),
    "One class a patient": _pixels("one-class"),
    "Several cases a patient": _pixels("cases"),
}


def studies(scenario, n_studies, **options):
    """Yield studies of new pilots, passing over those that are refused for a rare class."""
    rng = generator(f"no signal: {scenario}")
    while n_studies:
        with contextlib.suppress(gpucurve.InputError):
            pilot = SCENARIOS[scenario](rng)
            yield gpucurve.run(pilot, rows_per_patient=8, workers=1, seed=n_studies, **options)
            n_studies -= 1


def p_values(scenario, n_studies=N_TESTED):
    """The test's level does not depend on the sizes or repeats, so they are few."""
    options = {"sizes": (5, 9, 14), "repeats": 6, "permutations": 19}
    return [study.significance.p_value for study in studies(scenario, n_studies, **options)]


def records(scenario):
    return [study.record for study in studies(scenario, N_FORECAST, repeats=20, permutations=0)]


def table(cache):
    rows = {}
    for scenario in SCENARIOS:
        found = cached(cache / f"{scenario}.p", functools.partial(p_values, scenario))
        kept = cached(cache / f"{scenario}.records", functools.partial(records, scenario))
        forecasts = [gpucurve.Study(one, {}).forecast(at=5 * one.n_patients) for one in kept]
        chance = np.array([1 - 1 / len(one.class_names) for one in kept])
        rows[scenario] = {
            "`signal` is true, %": 100 * np.mean(np.array(found) <= 0.05),
            "Interval reaches chance, %": 100 * np.mean([f.high for f in forecasts] >= chance),
            "Forecast less chance": 100 * np.mean([f.error for f in forecasts] - chance),
        }
    return pd.DataFrame(rows).T.rename_axis("No signal in")
