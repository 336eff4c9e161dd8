"""Small seeded classification problems."""

import numpy as np
from sklearn.utils.class_weight import compute_sample_weight

from gpucurve.classifiers.parsing import parse_classifier
from gpucurve.engines.kernel_engine import CPU_ENGINE
from gpucurve_kernels.fits import Fits

EVERY_KIND = [
    "svm-linear", "svm-rbf", "knn", "c45", "tree", "forest:trees=6", "boost:trees=4",
    "logistic:C=1", "lasso:C=1",
]  # fmt: skip

TUNED = [
    "logistic", "lasso", "lasso:select=2", "svm-rbf:C=0.3/3:gamma=0.1/1", "svm-linear:C=0.01/1",
    "knn:k=1/5:select=1/2", "c45:min_leaf=1/4", "tree:select=2", "forest:trees=2/5",
    "boost:trees=1/3",
]  # fmt: skip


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


def fits_of(train, label_sets, test, xp=np, weights=1.0, patients=None):
    """Return one subset as the kernels take it."""
    patients = np.arange(len(train)) if patients is None else patients
    return Fits(
        train=xp.asarray(train[None], np.float64),
        test=xp.asarray(test[None], np.float64),
        n_train=xp.asarray([len(train)], np.int32),
        n_test=xp.asarray([len(test)], np.int32),
        labels=xp.asarray(label_sets[None], np.uint8),
        weights=xp.asarray(np.ones((1, *label_sets.shape)) * weights),
        patients=xp.asarray(patients[None], np.int32),
        seeds=xp.asarray([range(len(label_sets))], np.uint32),
        n_classes=max(int(label_sets.max()) + 1, 2),
    )


def stacked(subsets):
    """Pad the `Fits` of single subsets, and join them into one stack."""

    def join(name):
        arrays = [getattr(fits, name)[0] for fits in subsets]
        shape = np.max([array.shape for array in arrays], axis=0).astype(int)
        stack = np.zeros((len(arrays), *shape), arrays[0].dtype)
        for place, array in enumerate(arrays):
            stack[(place, *map(slice, array.shape))] = array
        return stack

    names = "train", "test", "n_train", "n_test", "labels", "weights", "patients", "seeds"
    return Fits(**{name: join(name) for name in names}, n_classes=subsets[0].n_classes)


def predict(name, fits, engine=CPU_ENGINE):
    return engine.predict(parse_classifier(name), fits)
