"""Time logistic regression, the lasso and boosting beside scikit-learn and the fastest peers.

    python -m benchmarks.logistic_and_boosting

Each row fits and predicts 51 labellings of one training set, on one core: the true one and 50
shuffles. There is one test row for every three training rows. Peers that are not installed are left
out. They are scikit-learn-intelex, LightGBM, XGBoost, skglm and adelie.

Tuned peers get ten values of C and five folds. The lasso's get the values that gpucurve tries.
Boosting peers grow 100 trees of 31 leaves, with 20 rows in a leaf, on 255 bins.
"""

import time
import warnings
from importlib.util import find_spec

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from threadpoolctl import threadpool_limits

import gpucurve
from benchmarks.classifiers import N_LABELLINGS, problem
from gpucurve.classifiers import SPECS

N_ROUNDS = 5  # each on new data, with the contenders in turn, since a machine's speed drifts
N_TIMED = 6  # labellings that a peer fits. Its time is scaled up from them


def estimator(make):
    return lambda X, y, test: make().fit(X, y).predict(test)


def lasso_values(X, y):
    return np.array(SPECS["lasso"].multiples) / abs((y - y.mean()) @ X).max()


def liblinear(X, y, test):
    model = LogisticRegressionCV(alphas=1 / lasso_values(X, y), l1_ratios=[1], solver="liblinear")
    return model.fit(X, y).predict(test)


def tuned(path, values, X, y, test):
    """Cross-validate a function that returns the test rows' logits for each of the values."""
    folds, losses = np.arange(len(y)) % 5, 0
    for out in folds == np.arange(5)[:, None]:
        logits = path(X[~out], y[~out], X[out], values)
        losses += ((1 / (1 + np.exp(-logits)) - y[out]) ** 2).sum(axis=1)
    return path(X, y, test, values[: losses.argmin() + 1])[-1] > 0


def adelie_path(alpha):
    import adelie

    def path(X, y, test, values):
        state = adelie.grpnet(
            np.asfortranarray(X), adelie.glm.binomial(y.astype(float)), alpha=alpha,
            lmda_path=1 / (values * len(y)), early_exit=False, progress_bar=False,
        )  # fmt: skip
        return state.betas @ test.T + state.intercepts[:, None]

    return path


def skglm_path(X, y, test, values):
    from skglm import SparseLogisticRegression

    model = SparseLogisticRegression(warm_start=True)
    fits = (model.set_params(alpha=1 / (C * len(y))).fit(X, y) for C in values)
    return np.array([test @ fit.coef_[0] + fit.intercept_ for fit in fits])


def daal_logistic(X, y, test):
    """Call oneDAL's own L-BFGS through daal4py, the thinnest layer of scikit-learn-intelex."""
    import daal4py as d

    objective = d.optimization_solver_logistic_loss(len(y))
    solver = d.optimization_solver_lbfgs(
        objective, batchSize=len(y), correctionPairBatchSize=len(y), L=1, accuracyThreshold=1e-4
    )
    training = d.logistic_regression_training(2, penaltyL2=0.5 / len(y), optimizationSolver=solver)
    beta = training.compute(X, y[:, None].astype(float)).model.Beta[0]
    return test @ beta[1:] + beta[0] > 0


def daal_boost(X, y, test):
    """It limits a tree's depth, and not its leaves. Five levels give at most 32."""
    import daal4py as d

    training = d.gbt_classification_training(
        2, maxIterations=100, maxTreeDepth=5, shrinkage=0.1, minObservationsInLeafNode=20,
        maxBins=255, lambda_=0, fptype="float",
    )  # fmt: skip
    model = training.compute(X.astype(np.float32), y[:, None].astype(np.float32)).model
    prediction = d.gbt_classification_prediction(2, fptype="float")
    return prediction.compute(test.astype(np.float32), model).prediction[:, 0]


def lightgbm(X, y, test):
    import lightgbm

    options = {"objective": "binary", "num_threads": 1, "verbose": -1, "force_row_wise": True}
    return lightgbm.train(options, lightgbm.Dataset(X, y), 100).predict(test) > 0.5


def xgboost(X, y, test):
    """It limits a leaf's hessian, and not its rows. Twenty rows have a hessian of up to 5."""
    import xgboost

    options = {"objective": "binary:logistic", "nthread": 1, "eta": 0.1, "min_child_weight": 5}
    options |= {"max_leaves": 31, "max_depth": 0, "grow_policy": "lossguide", "lambda": 0}
    return xgboost.train(options, xgboost.QuantileDMatrix(X, y), 100).inplace_predict(test) > 0.5


def ridge_values(X):
    return np.array(SPECS["logistic"].multiples) / X.var(axis=0).sum()


# Each peer's name, the module that it needs, and its function of (X, y, test).
FIXED = [
    ("scikit-learn", "sklearn", estimator(LogisticRegression)),
    ("liblinear", "sklearn", estimator(lambda: LogisticRegression(solver="liblinear"))),
    ("daal4py", "daal4py", daal_logistic),
]
RIDGE = [
    ("scikit-learn", "sklearn", estimator(LogisticRegressionCV)),
    ("adelie", "adelie", lambda X, *rest: tuned(adelie_path(0), ridge_values(X), X, *rest)),
]
LASSO = [
    ("scikit-learn", "sklearn", liblinear),
    ("adelie", "adelie", lambda X, y, test: tuned(adelie_path(1), lasso_values(X, y), X, y, test)),
    ("skglm", "skglm", lambda X, y, test: tuned(skglm_path, lasso_values(X, y), X, y, test)),
]
BOOST = [
    ("scikit-learn", "sklearn", estimator(HistGradientBoostingClassifier)),
    ("LightGBM", "lightgbm", lightgbm),
    ("XGBoost", "xgboost", xgboost),
    ("daal4py", "daal4py", daal_boost),
]
ROWS = [
    ("logistic:C=1", (30, 12), FIXED),
    ("logistic:C=1", (2000, 14), FIXED),
    ("logistic", (60, 1000), RIDGE),
    ("lasso", (60, 1000), LASSO),
    ("boost", (2000, 14), BOOST),
]


def timed(function, *arguments):
    """Return the least CPU time of as many calls as a short while allows, and the answer."""
    times = []
    while len(times) < 50 and sum(times) < 0.03:
        start = time.process_time()
        answer = function(*arguments)
        times.append(time.process_time() - start)
    return min(times), answer


def time_peer(peer, X, label_sets, test):
    times, answers = zip(*(timed(peer, X, y, test) for y in label_sets[:N_TIMED]), strict=True)
    return (times[0] + (N_LABELLINGS - 1) * np.mean(times[1:])) / N_LABELLINGS, np.array(answers)


def row(name, shape, peers):
    def ours(*data):
        return gpucurve.fit_predict(name, *data, engine="cpu", workers=1)

    peers = {who: peer for who, module, peer in peers if find_spec(module)}
    seconds, same, errors = ({who: [] for who in ("ours", *peers)} for _ in range(3))
    for seed in range(N_ROUNDS + 1):  # the first round compiles and warms up
        *data, truth = problem(*shape, seed)
        taken, answers = timed(ours, *data)
        found = {"ours": (taken / N_LABELLINGS, answers[:N_TIMED])}
        found |= {who: time_peer(peer, *data) for who, peer in peers.items()}
        for who, (taken, theirs) in found.items() if seed else ():
            seconds[who].append(taken)
            same[who].append(np.mean(theirs == answers[:N_TIMED]))
            errors[who].append(np.mean(theirs[0] != truth))
    if "C=" in name:
        assert np.mean(same["scikit-learn"]) >= 0.995
        check = f"{np.mean(same['scikit-learn']):.2%} same"
    else:
        check = "error " + " / ".join(f"{np.mean(it):.2f}" for it in errors.values())
    ratios = {who: np.median(np.divide(seconds[who], seconds["ours"])) for who in peers}
    others = "; ".join(f"{who} {ratios[who]:,.1f}x" for who in list(peers)[1:])
    return (
        f"| `{name}` | {shape[0]:,} x {shape[1]:,} | {np.median(seconds['ours']) * 1e3:.3g} "
        f"| {np.median(seconds['scikit-learn']) * 1e3:.3g} | {ratios['scikit-learn']:,.0f}x "
        f"| {others} | {check} |"
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if find_spec("daal4py"):
        import daal4py

        daal4py.daalinit(1)
    print(
        "| Classifier | Rows x features | ms a fit | scikit-learn | Ratio | Other peers | Check |"
    )
    print("| --- | --- | ---: | ---: | ---: | --- | --- |")
    with threadpool_limits(1):
        for case in ROWS:
            print(row(*case), flush=True)
