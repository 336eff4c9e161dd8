"""Compare tuned classifiers and boosting with scikit-learn's, on pilots drawn from real tables.

    python -m benchmarks.tuned_quality FOLDER

FOLDER holds the tables of the backtest. Each pilot has 54 patients, and the rest of its table, up
to 500, are the test set. Classes are weighted equally. scikit-learn tunes by the log loss, or for
the SVM by balanced accuracy, in five stratified folds.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_sample_weight
from threadpoolctl import threadpool_limits

from gpucurve.classifiers.parsing import parse_classifier
from gpucurve.engines.kernel_engine import CPU_ENGINE
from gpucurve_kernels.fits import Fits

N_PATIENTS, N_PILOTS, MOST_TESTED = 54, 8, 500


def lasso(n_classes):
    solver = "liblinear" if n_classes == 2 else "saga"
    return LogisticRegressionCV(
        alphas=1 / np.geomspace(0.03, 30, 10), l1_ratios=[1], solver=solver, scoring="neg_log_loss"
    )


PEERS = {
    "logistic": lambda _: LogisticRegressionCV(scoring="neg_log_loss"),
    "lasso": lasso,
    "svm-rbf:C=0.3/1/10": lambda _: GridSearchCV(
        SVC(), {"C": [0.3, 1, 10]}, scoring="balanced_accuracy"
    ),
    "boost": lambda _: HistGradientBoostingClassifier(min_samples_leaf=N_PATIENTS // 10),
}


def pilots(path):
    """Yield standardised training and test rows, with every class at least twice in training."""
    table, rng = pd.read_csv(path).fillna(0).to_numpy(float), np.random.default_rng(0)
    X, y, n_found = table[:, :-1], table[:, -1].astype(np.uint8), 0
    while n_found < N_PILOTS:
        train, test = np.split(rng.permutation(len(y))[: N_PATIENTS + MOST_TESTED], [N_PATIENTS])
        if np.bincount(y[train], minlength=y.max() + 1).min() >= 2:
            scaler, n_found = StandardScaler().fit(X[train]), n_found + 1
            yield scaler.transform(X[train]), y[train], scaler.transform(X[test]), y[test]


def measures(truth, classes, scores):
    """Return the balanced error and the mean AUC of each class against the rest."""
    scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
    aucs = [roc_auc_score(truth == label, scores[:, label]) for label in np.unique(truth)]
    return 1 - balanced_accuracy_score(truth, classes), np.mean(aucs)


def both(name, train, labels, test, truth):
    weights, n_classes = compute_sample_weight("balanced", labels), int(labels.max()) + 1
    fits = Fits.of_one(np, train, labels, weights, test, n_classes)
    ours = CPU_ENGINE.predict(parse_classifier(name), fits)
    peer = PEERS[name](n_classes).fit(train, labels, sample_weight=weights)
    scores = getattr(peer, "predict_proba", peer.decision_function)(test)
    found = measures(truth, ours.classes[0, 0], ours.scores[0])
    return found, measures(truth, peer.predict(test), scores)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    paths = sorted(Path(sys.argv[1]).glob("*.csv.gz"))
    print("| Classifier | Balanced error | scikit-learn | Difference | AUC | scikit-learn |")
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    with threadpool_limits(1):
        for name in PEERS:
            found = np.array([[both(name, *pilot) for pilot in pilots(path)] for path in paths])
            (error, auc), (their_error, their_auc) = found.mean(axis=(0, 1))
            gaps = 100 * (found[..., 0, 0] - found[..., 1, 0]).mean(axis=1)
            print(
                f"| `{name}` | {error:.1%} | {their_error:.1%} "
                f"| {gaps.mean():+.1f} ± {gaps.std(ddof=1) / len(gaps) ** 0.5:.1f} "
                f"| {auc:.3f} | {their_auc:.3f} |",
                flush=True,
            )
