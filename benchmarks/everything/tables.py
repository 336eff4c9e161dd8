"""Reading a table, and what can be done with one besides a study."""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.calibration import CalibratedClassifierCV
from sklearn.manifold import SpectralEmbedding
from sklearn.tree import DecisionTreeClassifier

import gpucurve
from benchmarks.everything.fits import estimator, libraries
from benchmarks.everything.studies import FLAGS, ONE_CORE, pilot
from benchmarks.everything.timing import Case, equal
from gpucurve.io.tables.reading import read_table
from gpucurve.io.tables.sources import dataset_from_table

FILES = {
    "45 x 13": (45, 13, {}),
    "120 x 1,000": (120, 1000, {}),
    "300 x 2,000": (300, 2000, {}),
    "300 x 2,000 with decimal commas": (300, 2000, {"sep": ";", "decimal": ","}),
    "40 x 20,000": (40, 20_000, {}),
    "3,000 x 30": (3000, 30, {}),
    "200,000 x 5": (200_000, 5, {}),
    "200,000 x 30": (200_000, 30, {}),
}


def saved(path, n_rows, n_features, **dialect):
    X, y, patients = pilot(n_rows, 1, n_features)
    frame = pd.DataFrame(X).add_prefix("f").assign(label=y, patient=patients // 4)
    frame.to_csv(path, index=False, **dialect)
    return X, y


def read(path):
    return dataset_from_table(read_table(path)).features


def read_with_pandas(path, **dialect):
    return pd.read_csv(path, **dialect).drop(columns=["label", "patient"]).to_numpy()


def trained(X, y):
    return gpucurve.train(X, y, **ONE_CORE).predict_proba(X[:500])[:, 1]


def calibrated(library, X, y):
    model = CalibratedClassifierCV(estimator(library, "svm-rbf"), ensemble=False)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    return model.fit(X, y).predict_proba(X[:500])[:, 1]


def embedded(X):
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    return SpectralEmbedding(3, affinity="rbf", gamma=0.5 / X.shape[1]).fit_transform(X)


def correlation(ours, theirs):
    ours, theirs = (it.reshape(len(it), -1)[:, 0] for it in (ours, theirs))
    return f"r = {abs(np.corrcoef(ours, theirs)[0, 1]):.3f}"


def leaves(ours, theirs):
    return f"{ours.get_n_leaves():,} / {theirs.get_n_leaves():,} leaves"


def cases(folder, short):
    for number, (title, (*shape, dialect)) in enumerate([*FILES.items()][: 1 if short else None]):
        saved(path := folder / f"table{number}.csv", *shape, **dialect)
        peers = {"pandas": partial(read_with_pandas, path, **dialect)}
        yield Case(f"Reading {title}", partial(read, path), None, peers, equal)

    for n_rows in (200,) if short else (200, 6000):
        X, y = saved(path := folder / f"rows{n_rows}.csv", n_rows, 20)
        size = f"{n_rows:,} rows"
        for criterion, theirs in (("gain", "entropy"), ("gini", "gini")):
            ours = gpucurve.C45Classifier(criterion=criterion, prune=False, min_leaf=1)
            peers = {"scikit-learn": partial(DecisionTreeClassifier(criterion=theirs).fit, X, y)}
            command = "tree", path, "--criterion", criterion, "--no-prune", "--min-leaf", 1
            yield Case(
                f"`tree` by {criterion}, {size}", partial(ours.fit, X, y), command, peers, leaves
            )
        if short:
            return
        peers = {who: partial(calibrated, it, X, y) for who, it in libraries().items()}
        command = "train", path, "-o", folder / "model.h5", *FLAGS
        yield Case(f"`train`, {size}", partial(trained, X, y), command, peers, correlation)

    for n_rows in (200, 2000):
        X, y = saved(path := folder / f"embed{n_rows}.csv", n_rows, 20)
        yield Case(
            f"`embed`, {n_rows:,} rows",
            lambda X=X, y=y: gpucurve.embed(X, y).coordinates,
            ("embed", path, "-o", folder / "embedding.png"),
            {"scikit-learn": partial(embedded, X)},
            correlation,
        )
