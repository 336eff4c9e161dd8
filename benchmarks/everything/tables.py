"""Reading a table, and what can be done with one besides a study."""

from functools import partial
from hashlib import sha256

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.calibration import CalibratedClassifierCV
from sklearn.manifold import SpectralEmbedding
from sklearn.tree import DecisionTreeClassifier

import gpucurve
from benchmarks.everything.fits import estimator, libraries
from benchmarks.everything.studies import FLAGS, ONE_CORE, pilot
from benchmarks.everything.timing import Case, equal
from gpucurve.io.tables.reading import read_table
from gpucurve.io.tables.sources import dataset_from_table


def hashed(number):
    return sha256(str(number).encode()).hexdigest()[:16]


FILES = {
    "45 x 13": (45, 13, {}),
    "120 x 1,000": (120, 1000, {}),
    "300 x 2,000": (300, 2000, {}),
    "300 x 2,000 with decimal commas": (300, 2000, {"sep": ";", "decimal": ","}),
    "40 x 20,000": (40, 20_000, {}),
    "3,000 x 30": (3000, 30, {}),
    "200,000 x 5": (200_000, 5, {}),
    "200,000 x 30": (200_000, 30, {}),
    "3,000 x 30 with text labels, IDs and sites": (3000, 30, {"name": "PAT-{}".format}),
    "200,000 x 5 with text labels, IDs and sites": (200_000, 5, {"name": "PAT-{}".format}),
    "3,000 x 30 with hashes for IDs": (3000, 30, {"name": hashed}),
}


def saved(path, n_rows, n_features, name=None, **dialect):
    """Give each patient four rows. With `name`, which spells an ID, the roles are all text."""
    X, y, patients = pilot(n_rows, 1, n_features)
    roles = {"label": y, "patient": patients // 4}
    if name:
        roles = {
            "label": np.array(["benign", "malignant"])[y],
            "patient": [*map(name, roles["patient"])],
            "site": np.array(["Hull", "Leeds", "York"])[roles["patient"] % 3],
        }
    pd.DataFrame(X).add_prefix("f").assign(**roles).to_csv(path, index=False, **dialect)
    return X, y


def read(path):
    """Both readers use one thread, which neither does by default."""
    n_threads = pa.cpu_count()
    pa.set_cpu_count(1)
    dataset = dataset_from_table(read_table(path))
    pa.set_cpu_count(n_threads)
    codes = dataset.labels, dataset.patient_index, dataset.site_index
    return [dataset.features, *(it for it in codes if it is not None)]


def read_with_pandas(path, name=None, **dialect):
    """Return the same arrays: the features, and a code for each row's class, patient and site."""
    with pd.option_context("mode.max_threads", 1):
        frame = pd.read_csv(path, **dialect)
    roles = [it for it in ("label", "patient", "site") if it in frame]
    codes = (frame[it].factorize(sort=True)[0] for it in roles)
    return [frame.drop(columns=roles).to_numpy(), *codes]


def all_equal(ours, theirs):
    for pair in zip(ours, theirs, strict=True):
        verdict = equal(*pair)
    return verdict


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
        yield Case(f"Reading {title}", partial(read, path), None, peers, all_equal)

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
