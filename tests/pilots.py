"""Small seeded pilots."""

from typing import NamedTuple

import numpy as np

from gpucurve.engines.batch_runner import BatchRunner, Stack
from gpucurve.io.tables.sources import dataset_from_arrays
from gpucurve.sampling.pilot import arrange_pilot
from gpucurve.sampling.settings import Settings
from gpucurve_kernels.target import CPU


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


def design_of(X, y, patients=None, **options):
    settings = Settings(**{"repeats": 5, "permutations": 4} | options)
    return settings.design(arrange_pilot(dataset_from_arrays(X, y, patients), settings.seed))


class Batch(NamedTuple):
    """Rows of a design's pilot, and the training rows' labels and weights under each labelling."""

    train: np.ndarray
    test: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    seeds: np.ndarray


def batches_of(design, size, for_signal=False):
    """Return what each repeat at one size trains and tests on."""
    own = design.signal if for_signal else design.curve
    first = design.sizes.index(size) * own.n_repeats
    stack = Stack(for_signal, range(first, first + own.n_repeats), range(own.n_labellings))
    drawn, fits = BatchRunner(design, CPU).prepare(stack)
    return [
        Batch(
            drawn.train[at, :n], drawn.scored[at, : drawn.n_test[at]],
            fits.labels[at, :, :n], fits.weights[at, :, :n], fits.seeds[at],
        )
        for at, n in enumerate(drawn.n_train)
    ]  # fmt: skip


def masks(n_patients, n_rows, *, shift=2.0, between=0.5, prevalence=0.2, n_features=3, seed=0):
    """Return pixels whose first feature marks lesions, more clearly in some patients."""
    rng = np.random.default_rng(seed)
    patients = np.repeat(np.arange(n_patients), n_rows)
    y = np.tile(np.arange(n_rows) < prevalence * n_rows, n_patients).astype(int)
    X = rng.normal(size=(len(y), n_features))
    X[:, 0] += y * (shift + between * rng.normal(size=n_patients)[patients])
    return X, y, patients


def hospitals(n_sites=4, n_each=15, *, shift=1.5, offset=0.0, seed=0):
    """Return a table in which each site adds its own offset to the feature that has the signal."""
    X, y = table(n_sites * n_each, shift=0, seed=seed)
    sites = np.repeat(np.arange(n_sites), n_each)
    X[:, 0] += 2 * shift * y + offset * (sites - sites.mean())
    X[:, 1:] += offset * np.random.default_rng(seed).normal(size=(n_sites, 3))[sites]
    return X, y, np.array([f"site {it}" for it in sites])
