"""Seeded cohorts whose answers are known."""

import numpy as np


def masks(n_patients, n_rows, *, shift=2.0, between=0.5, prevalence=0.2, n_features=3, seed=0):
    """Return pixels whose first feature marks lesions, more clearly in some patients."""
    rng = np.random.default_rng(seed)
    patients = np.repeat(np.arange(n_patients), n_rows)
    y = np.tile(np.arange(n_rows) < prevalence * n_rows, n_patients).astype(int)
    X = rng.normal(size=(len(y), n_features))
    X[:, 0] += y * (shift + between * rng.normal(size=n_patients)[patients])
    return X, y, patients
