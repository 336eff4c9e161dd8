"""The `cuml` engine against the real package, with scikit-learn standing in for its fits."""

import inspect
from importlib.util import find_spec

import numpy as np
import pytest
from sklearn import ensemble, linear_model, neighbors, svm

import gpucurve
from gpucurve.classifiers.parsing import parse_classifier
from gpucurve.classifiers.spec import TrainingSet
from tests.cuda.simulator import DeviceArray, SimulatedGpu
from tests.kernels.problems import problem

pytestmark = [
    pytest.mark.cuml,
    pytest.mark.skipif(not find_spec("cuml"), reason='needs the "cuml12" or "cuml13" extra'),
]

KINDS = ["svm-linear", "svm-rbf", "knn", "tree", "forest:trees=20", "logistic", "lasso:C=1"]


def settings_of(name, train, seed=7):
    features, classifier = np.asarray(train, float), parse_classifier(name)
    ones = np.ones(len(features))
    training = TrainingSet(
        xp=np, features=features, labels=ones, weights=ones, patients=ones, seed=seed
    )
    return classifier.spec.cuml(training, **classifier.settings).get_params()


def stand_in(model):
    p = model.get_params()
    match type(model).__name__:
        case "SVC":
            return svm.SVC(C=p["C"], kernel=p["kernel"], gamma=p["gamma"])
        case "KNeighborsClassifier":
            return neighbors.KNeighborsClassifier(p["n_neighbors"])
        case "LogisticRegression":
            lasso = (
                {"l1_ratio": 1, "solver": "saga", "random_state": 0} if p["penalty"] == "l1" else {}
            )
            return linear_model.LogisticRegression(
                C=p["C"], tol=p["tol"], max_iter=p["max_iter"], **lasso
            )
    shared = {key: p[key] for key in ("bootstrap", "max_features", "max_depth", "random_state")}
    return ensemble.RandomForestClassifier(
        p["n_estimators"], criterion=p["split_criterion"], **shared
    )


@pytest.fixture
def cuml_without_a_gpu(install_gpu, monkeypatch):
    """Replace the methods that need a device, and hold each call to the real one's signature."""
    import cuml

    gpu = install_gpu(SimulatedGpu(), check=True)

    def replacement(name, real):
        def method(model, *arrays, **options):
            inspect.signature(real).bind(model, *arrays, **options)
            given = [it for it in (*arrays, *options.values()) if isinstance(it, np.ndarray)]
            assert all(isinstance(array, DeviceArray) for array in given)
            if name == "fit":
                model.stand_in = stand_in(model)
            on_host = {k: v.get() if isinstance(v, DeviceArray) else v for k, v in options.items()}
            result = getattr(model.stand_in, name)(*(array.get() for array in arrays), **on_host)
            return model if name == "fit" else result.view(DeviceArray)

        return method

    for cls in (
        cuml.SVC,
        cuml.KNeighborsClassifier,
        cuml.RandomForestClassifier,
        cuml.LogisticRegression,
    ):
        for name in ("fit", "predict", "predict_proba", "decision_function", "kneighbors"):
            if real := getattr(cls, name, None):
                method = replacement(name, real)
                method.__signature__ = inspect.signature(real)
                monkeypatch.setattr(cls, name, method)
    coefficients = property(lambda model: model.stand_in.coef_.view(DeviceArray))
    monkeypatch.setattr(cuml.LogisticRegression, "coef_", coefficients)
    return gpu


def test_svms_get_a_number_for_gamma_and_train_pair_by_pair():
    rows = [[0, 0], [2, 2], [4, 4]]

    assert settings_of("svm-rbf", rows)["gamma"] == pytest.approx(1 / (2 * np.var(rows)))
    assert settings_of("svm-rbf", np.ones((3, 2)))["gamma"] == 1.0
    assert settings_of("svm-rbf:gamma=0.5:C=3", rows).items() >= {"gamma": 0.5, "C": 3}.items()
    assert settings_of("svm-linear", rows)["kernel"] == "linear"
    assert settings_of("svm-linear", rows)["decision_function_shape"] == "ovo"
    assert settings_of("svm-linear", rows)["max_iter"] > 0


def test_knn_is_brute_force_and_never_asks_for_more_rows_than_there_are():
    settings = settings_of("knn:k=7", np.eye(4))

    assert (settings["algorithm"], settings["n_neighbors"]) == ("brute", 4)


def test_the_lasso_has_an_l1_penalty_and_logistic_regression_an_l2():
    lasso, logistic = (settings_of(f"{name}:C=3", np.eye(4)) for name in ("lasso", "logistic"))

    assert (lasso["penalty"], lasso["C"], logistic["penalty"]) == ("l1", 3, "l2")


def test_forests_are_seeded_unlimited_and_binned_within_their_rows():
    tree, forest = settings_of("tree", np.eye(30)), settings_of("forest", np.ones((900, 2)))
    keys = "n_estimators", "split_criterion", "bootstrap", "max_features", "n_bins"

    assert [tree[key] for key in keys] == [1, "entropy", False, None, 30]
    assert [forest[key] for key in keys] == [100, "gini", True, "sqrt", 256]
    assert (forest["max_depth"], forest["random_state"]) == (None, 7)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_whole_study_runs_with_its_data_on_the_device(cuml_without_a_gpu, n_classes):
    X, (y,), _, _ = problem(24, 3, n_classes, n_sets=1)
    options = {
        "classifiers": [*KINDS, "c45", "boost:trees=2"],
        "sizes": [2, 9, 18],
        "repeats": 3,
        "permutations": 1,
    }

    got, expected = (gpucurve.run(X, y, engine=e, **options).summary() for e in ("cuml", "sklearn"))

    assert got["engine"] == "cuml"
    assert got["classifiers"]["c45"]["engines"][0]["engine"] == "cuda"
    for name in ("svm-linear", "svm-rbf", "knn", "forest:trees=20", "c45", "logistic"):
        errors = (summary["classifiers"][name]["mean_error"] for summary in (got, expected))
        np.testing.assert_allclose(*errors)


def test_a_users_cuml_estimator_runs_on_the_device(cuml_without_a_gpu):
    import cuml

    X, (y,), _, _ = problem(24, 3, n_sets=1)
    got, expected = (
        gpucurve.run(X, y, classifiers=model(C=0.3), repeats=3, permutations=1)
        for model in (cuml.LogisticRegression, linear_model.LogisticRegression)
    )

    assert got.summary()["engine"] == "cuml"
    assert got.to_frame().equals(expected.to_frame())


def test_cupy_has_every_function_that_the_engines_call(simulated_gpu):
    import cupy

    X, y = problem(15, 2)[0], np.arange(15) % 3
    classifiers = "svm-linear,svm-rbf,knn,c45,forest:trees=1,boost:trees=1,logistic,lasso:select=1"

    gpucurve.run(X, y, classifiers=classifiers, repeats=1, permutations=1, engine="cuda")

    assert len(simulated_gpu.xp.used) > 8
    assert [name for name in simulated_gpu.xp.used if not hasattr(cupy, name)] == []
