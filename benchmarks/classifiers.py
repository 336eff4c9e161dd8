"""Time `gpucurve.fit_predict` beside a scikit-learn loop and the fastest peers, on one core.

    python benchmarks/classifiers.py [CLASSIFIER ...]

Each cell fits and predicts 51 labellings of one training set: the true one and 50 shuffles. There
is one test row for every three training rows. Install the "bench" extra for Intel's peers.
"""

import functools
import sys
import time
from importlib.util import find_spec

import numpy as np
from sklearn import config_context
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC, _libsvm
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

import gpucurve

SHAPES = [(33, 13), (2000, 14), (300, 1000)]
N_LABELLINGS = 51
N_ROUNDS = 5  # each on new data, with the contenders in turn, since a machine's speed drifts
SECONDS_A_TURN = 0.15

SKLEARN = {
    "svm-linear": lambda: SVC(kernel="linear"),
    "svm-rbf": SVC,
    "knn": lambda: KNeighborsClassifier(3),
    "tree": lambda: DecisionTreeClassifier(criterion="entropy"),
    "c45": lambda: DecisionTreeClassifier(criterion="entropy"),
    "forest": RandomForestClassifier,
}


def problem(n_rows, n_features, seed):
    rng = np.random.default_rng([2027, seed])
    labels = rng.permutation(np.arange(n_rows + n_rows // 3) % 2)
    rows = rng.normal(size=(len(labels), n_features))
    rows[:, :3] += labels[:, None]
    label_sets = np.tile(labels[:n_rows], (N_LABELLINGS, 1))
    label_sets[1:] = rng.permuted(label_sets[1:], axis=1)
    return rows[:n_rows], label_sets, rows[n_rows:], labels[n_rows:]


def libsvm(kernel, X, y, test):
    """Call scikit-learn's private binding, without the estimator's checks."""
    _libsvm.set_verbosity_wrap(0)
    options = {"kernel": kernel, "gamma": 1 / (X.shape[1] * X.var())}
    return _libsvm.predict(test, *_libsvm.fit(X, y.astype(float), **options)[:7], **options)


def bare_tree(X, y, test):
    """Call scikit-learn's tree without its checks of the input."""
    with config_context(skip_parameter_validation=True):
        model = SKLEARN["tree"]().fit(X.astype(np.float32), y, check_input=False)
        return model.predict(test.astype(np.float32), check_input=False)


def daal(name, X, y, test):
    """Call oneDAL through daal4py, the thinnest layer of scikit-learn-intelex."""
    import daal4py as d

    y = y[:, None].astype(float)
    if name.startswith("svm"):
        sigma = (X.shape[1] * X.var() / 2) ** 0.5
        kernel = (
            d.kernel_function_rbf(sigma=sigma) if name == "svm-rbf" else d.kernel_function_linear()
        )
        model = d.svm_training(method="thunder", kernel=kernel).compute(X, 2 * y - 1).model
        return d.svm_prediction(kernel=kernel).compute(test, model).prediction[:, 0] > 0
    if name == "knn":
        train, predict = (
            d.bf_knn_classification_training(k=3),
            d.bf_knn_classification_prediction(k=3),
        )
    else:  # it has no lone tree, but a forest of one that sees every row and feature is one
        lone = {"nTrees": 1, "bootstrap": False, "featuresPerNode": X.shape[1]}
        options = {"nTrees": 100} if name == "forest" else lone
        train = d.decision_forest_classification_training(2, method="hist", **options)
        predict = d.decision_forest_classification_prediction(2)
    return predict.compute(test, train.compute(X, y).model).prediction[:, 0]


def peers(name):
    """Return each contender's function of (X, y, test)."""
    found = {"scikit-learn": lambda X, y, test: SKLEARN[name]().fit(X, y).predict(test)}
    if name.startswith("svm"):
        found["libsvm"] = functools.partial(libsvm, name.removeprefix("svm-"))
    if name in ("tree", "c45"):
        found["unchecked scikit-learn"] = bare_tree
    if find_spec("daal4py"):
        import daal4py

        daal4py.daalinit(1)
        found["daal4py"] = functools.partial(daal, name)
    return found


def time_peer(peer, X, label_sets, test):
    """Return the seconds a fit over all labellings, from as many shuffles as the turn allows."""
    answers, times = [], []
    for y in label_sets:
        start = time.perf_counter()
        answers.append(peer(X, y, test))
        times.append(time.perf_counter() - start)
        if len(times) >= 3 and sum(times) > SECONDS_A_TURN:
            break
    return (times[0] + (N_LABELLINGS - 1) * np.mean(times[1:])) / N_LABELLINGS, np.array(answers)


def time_ours(name, X, label_sets, test):
    times = []
    while sum(times) < SECONDS_A_TURN:
        start = time.perf_counter()
        answers = gpucurve.fit_predict(name, X, label_sets, test, engine="cpu", workers=1)
        times.append(time.perf_counter() - start)
    return np.mean(times) / N_LABELLINGS, answers


def row(name, shape):
    contenders, seconds, same, errors = peers(name), {}, [], []
    for seed in range(-1, N_ROUNDS):  # the first round compiles and warms up
        X, label_sets, test, truth = problem(*(SHAPES[0] if seed < 0 else shape), seed + 1)
        timed = {who: time_peer(peer, X, label_sets, test) for who, peer in contenders.items()}
        timed["ours"] = time_ours(name, X, label_sets, test)
        if seed >= 0:
            for who, (taken, _) in timed.items():
                seconds.setdefault(who, []).append(taken)
            ours, theirs = timed["ours"][1], timed["scikit-learn"][1]
            same.append(np.mean(ours[: len(theirs)] == theirs))
            errors.append([np.mean(ours[0] != truth), np.mean(theirs[0] != truth)])
    if name.startswith(("svm", "knn")):
        assert np.mean(same) >= 0.995
        check = f"{np.mean(same):.2%} same"
    else:
        check = "error {:.2f} / {:.2f}".format(*np.mean(errors, axis=0))
    ratios = {who: np.median(np.divide(seconds[who], seconds["ours"])) for who in contenders}
    fastest = min(ratios, key=ratios.get)
    return (
        f"| `{name}` | {shape[0]:,} x {shape[1]:,} | {np.median(seconds['ours']) * 1e3:.3g} "
        f"| {np.median(seconds['scikit-learn']) * 1e3:.3g} | {ratios['scikit-learn']:,.0f}x "
        f"| {ratios[fastest]:.1f}x {fastest} | {check} |"
    )


if __name__ == "__main__":
    print(
        "| Classifier | Rows x features | ms a fit | scikit-learn | Ratio | Fastest peer | Check |"
    )
    print("| --- | --- | ---: | ---: | ---: | ---: | --- |")
    with threadpool_limits(1):
        for classifier in sys.argv[1:] or SKLEARN:
            for size in SHAPES:
                print(row(classifier, size), flush=True)
