"""`fit_predict` on awkward problems, beside scikit-learn and scikit-learn-intelex."""

import functools
import importlib
from importlib.util import find_spec

import numpy as np
from sklearn.tree import DecisionTreeClassifier

import gpucurve
from benchmarks.everything.timing import Case, Part

USUAL = {"n_rows": 1500, "n_features": 20, "shares": (0.5, 0.5), "n_sets": 51, "levels": 0, "C": 1}
PROBLEMS = {
    "10 classes": {"n_rows": 600, "shares": (0.1,) * 10},
    "5% prevalence": {"shares": (0.95, 0.05)},
    "2,000 features": {"n_rows": 150, "n_features": 2000},
    "tied features": {"levels": 1},
    "one labelling": {"n_sets": 1},
    "C = 100": {"n_rows": 400, "C": 100},
    "20,000 rows, 3 labellings": {"n_rows": 20_000, "n_sets": 3},
}
CLASSIFIERS = ("svm-linear", "svm-rbf", "knn", "c45", "tree", "forest")


def problem(n_rows, n_features, shares, n_sets, levels):
    """Each class is two lumps. With `levels`, a feature takes only a handful of values."""
    rng = np.random.default_rng(2718)
    labels = rng.choice(len(shares), n_rows + n_rows // 4, p=shares)
    centres = rng.normal(size=(len(shares), 2, n_features)) * 2 / n_features**0.5
    rows = centres[labels, rng.integers(2, size=len(labels))]
    rows += rng.normal(size=rows.shape)
    rows = rows.round().clip(-levels, levels) if levels else rows
    label_sets = np.tile(labels[:n_rows], (n_sets, 1))
    label_sets[1:] = rng.permuted(label_sets[1:], axis=1)
    return rows[:n_rows], label_sets, rows[n_rows:], labels[n_rows:]


def estimator(library, name, C=1, class_weight=None):
    """intelex has no lone tree, but its forest of one that sees every row and feature is one."""
    svm, neighbors, ensemble = (
        importlib.import_module(f"{library}.{it}") for it in ("svm", "neighbors", "ensemble")
    )
    options = {"class_weight": class_weight}
    if name.startswith("svm"):
        return svm.SVC(kernel=name.removeprefix("svm-"), C=C, **options)
    if name == "knn":
        return neighbors.KNeighborsClassifier(3, n_jobs=1)
    if name == "forest":
        return ensemble.RandomForestClassifier(n_jobs=1, **options)
    if library == "sklearn":
        return DecisionTreeClassifier(criterion="entropy", **options)
    return ensemble.RandomForestClassifier(
        1, bootstrap=False, max_features=None, n_jobs=1, **options
    )


def libraries():
    if not find_spec("sklearnex"):
        return {"scikit-learn": "sklearn"}
    import daal4py

    daal4py.daalinit(1)
    return {"scikit-learn": "sklearn", "intelex": "sklearnex"}


def loop(model, train, label_sets, test):
    return np.array([model.fit(train, labels).predict(test) for labels in label_sets])


def compare(truth, is_exact, ours, theirs):
    if is_exact:
        return f"{np.mean(ours[0] == theirs[0]):.1%} same"
    return f"error {np.mean(ours[0] != truth):.2f} / {np.mean(theirs[0] != truth):.2f}"


def cases(folder, short):
    for title, changes in [*PROBLEMS.items()][: 1 if short else None]:
        options = USUAL | changes
        C, n_sets = options.pop("C"), options["n_sets"]
        train, label_sets, test, truth = problem(**options)
        for name in CLASSIFIERS[: 2 if C != 1 else None]:
            weighted = "balanced" if title == "5% prevalence" and name != "knn" else None
            # The peers fit the true labelling and at most four shuffles, which are much alike.
            some = label_sets[:5]
            peers = {
                who: Part(
                    functools.partial(loop, estimator(it, name, C, weighted), train, some, test),
                    n_sets / len(some),
                )
                for who, it in libraries().items()
            }
            ours = functools.partial(
                gpucurve.fit_predict, f"{name}:C={C}" if C != 1 else name, train, label_sets, test,
                engine="cpu", workers=1, class_weight=weighted,
            )  # fmt: skip
            is_exact = name.startswith("svm") or (name == "knn" and not options["levels"])
            check = functools.partial(compare, truth, is_exact)
            yield Case(f"`{name}`, {title}", ours, peers=peers, check=check)
