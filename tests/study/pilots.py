"""Small seeded pilots."""

import numpy as np

from gpucurve.io.tabular import dataset_from_arrays
from gpucurve.sampling.pilot import draw_pilot
from gpucurve.sampling.protocols import protocol_for
from gpucurve.settings import Settings


def table(n_rows=30, n_features=4, n_classes=2, shift=1.5, seed=0):
    y = np.arange(n_rows) % n_classes
    X = np.random.default_rng(seed).normal(size=(n_rows, n_features))
    X[np.arange(n_rows), y % n_features] += shift * 2**0.5
    return X, y


def look_alikes(n_patients, n_rows, seed):
    """Each patient's rows are nearly the same, and its label is a coin toss."""
    rng = np.random.default_rng(seed)
    patients = np.repeat(np.arange(n_patients), n_rows)
    X = rng.normal(size=(n_patients, 5))[patients] + 0.05 * rng.normal(size=(len(patients), 5))
    return X, rng.permutation(np.arange(n_patients) % 2)[patients], patients


def protocol_of(X, y, patients=None, **options):
    defaults = {
        "protocol": "resampled", "metric": None, "sizes": None, "repeats": 5, "permutations": 4,
        "rows_per_patient": 50, "at": 200, "target_error": None, "seed": 0,
    }  # fmt: skip
    settings = Settings.checked(**defaults | options)
    dataset = dataset_from_arrays(X, y, patients)
    return protocol_for(draw_pilot(dataset, settings.rows_per_patient, settings.seed), settings)
