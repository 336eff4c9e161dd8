"""Small seeded classification problems."""

import numpy as np
from sklearn.utils.class_weight import compute_sample_weight

from gpucurve_kernels.fits import Fits


def problem(n_rows, n_features, n_classes=2, n_sets=6, n_test=100, seed=0):
    """Return training rows, labellings (true, then shuffled), test rows and their labels."""
    rng = np.random.default_rng([seed, n_rows, n_features, n_classes])
    labels = rng.choice(n_classes, n_rows + n_test, p=rng.dirichlet(np.full(n_classes, 8)))
    labels[:n_classes] = range(n_classes)
    centres = rng.normal(size=(n_classes, n_features)) * 2 / np.sqrt(n_features)
    rows = centres[labels] + rng.normal(size=(len(labels), n_features))
    label_sets = np.tile(labels[:n_rows], (n_sets, 1))
    label_sets[1:] = rng.permuted(label_sets[1:], axis=1)
    return rows[:n_rows], label_sets, rows[n_rows:], labels[n_rows:]


def weights_of(labels, class_weight):
    return compute_sample_weight(class_weight, labels)


def fits_of(train, label_sets, test, xp=np):
    """Return one subset, unweighted, as the kernels take it."""
    return Fits(
        train=xp.asarray(train[None], np.float64),
        test=xp.asarray(test[None], np.float64),
        n_train=xp.asarray([len(train)], np.int32),
        n_test=xp.asarray([len(test)], np.int32),
        labels=xp.asarray(label_sets[None], np.uint8),
        weights=xp.ones((1, *label_sets.shape)),
        patients=xp.asarray(np.arange(len(train), dtype=np.int32)[None]),
        seeds=xp.asarray([range(len(label_sets))], np.uint32),
        n_classes=int(label_sets.max()) + 1,
    )
