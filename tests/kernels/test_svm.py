import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_breast_cancer
from sklearn.svm import SVC

import gpucurve
from gpucurve.classifiers.parsing import parse_classifier
from gpucurve.engines.kernel_engine import CPU_ENGINE
from gpucurve_kernels.subsets import balance
from gpucurve_kernels.svm import blocks, rbf
from gpucurve_kernels.target import CPU
from tests.kernels import naive
from tests.kernels.problems import fits_of, problem

SHAPES = [(8, 2), (8, 30), (12, 4), (30, 12), (40, 200), (60, 3), (150, 40), (300, 6)]
kernels = pytest.mark.parametrize("kernel", ["linear", "rbf"])


def agreement(kernel, train, label_sets, test, weights=None, class_weight=None, C=1):
    got = gpucurve.fit_predict(
        f"svm-{kernel}:C={C}", train, label_sets, test,
        engine="cpu", sample_weight=weights, class_weight=class_weight,
    )  # fmt: skip
    model = SVC(kernel=kernel, C=C, class_weight=class_weight)
    each = np.ones(label_sets.shape) if weights is None else weights
    fits = zip(label_sets, each, strict=True)
    return np.mean(got == [model.fit(train, y, sample_weight=w).predict(test) for y, w in fits])


@kernels
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("weighting", ["none", "rows", "balanced", "exactly balanced"])
def test_predictions_are_scikit_learns(kernel, shape, weighting):
    shares = []
    for n_classes in (2, 3, 4, 5):
        train, label_sets, test, _ = problem(*shape, n_classes, n_test=300)
        weights = np.ones(label_sets.shape)
        if weighting == "rows":
            weights = np.random.default_rng(0).uniform(0.2, 3, label_sets.shape)
        elif weighting == "exactly balanced":
            balance(CPU, label_sets.astype(np.uint8), weights, n_classes, by_class=True)
        class_weight = "balanced" if weighting == "balanced" else None
        shares.append(agreement(kernel, train, label_sets, test, weights, class_weight))

    # Weights such as 3 x 8/15 against 8/5 leave a range of optimal intercepts, and libsvm's
    # rounding chooses among them: see `svm.intercept`.
    assert (np.mean(shares) if class_weight else min(shares)) >= 0.995


@kernels
@pytest.mark.parametrize("C", [0.01, 100])
@pytest.mark.parametrize("shape", [(20, 4), (30, 12), (120, 5)])
def test_other_costs(kernel, C, shape):
    assert agreement(kernel, *problem(*shape, n_test=300)[:3], C=C) >= 0.995


@kernels
@pytest.mark.parametrize("n_rows", [25, 200])
def test_unscaled_features(kernel, n_rows):
    X, y = load_breast_cancer(return_X_y=True)

    assert agreement(kernel, X[100:][:n_rows], y[None, 100:][:, :n_rows], X[300:]) >= 0.99


@kernels
@given(n_rows=st.integers(4, 30), n_features=st.integers(1, 12), seed=st.integers(0, 999))
def test_decisions_solve_the_dual(kernel, n_rows, n_features, seed):
    train, label_sets, test, _ = problem(n_rows, n_features, n_sets=2, n_test=20, seed=seed)
    fits = fits_of(train, label_sets[1:], test)
    fits.weights[:] = costs = np.random.default_rng(seed).uniform(0.3, 2, n_rows)

    def gram(rows):
        distances = ((rows[:, None] - train) ** 2).sum(axis=2)
        return (
            rows @ train.T if kernel == "linear" else np.exp(-distances / n_features / train.var())
        )

    scores = CPU_ENGINE.predict(parse_classifier(f"svm-{kernel}"), fits).scores
    expected = naive.svm_decisions(gram(train), gram(test), label_sets[1], costs)

    np.testing.assert_allclose(scores[0, :, 0], expected, atol=0.02)


@kernels
def test_scores_of_many_classes_are_scikit_learns(kernel):
    train, label_sets, test, _ = problem(60, 4, 4, n_sets=1)

    scores = CPU_ENGINE.predict(
        parse_classifier(f"svm-{kernel}"), fits_of(train, label_sets, test)
    ).scores
    expected = SVC(kernel=kernel).fit(train, label_sets[0]).decision_function(test)

    assert np.mean(abs(scores[0] - expected) < 0.01) > 0.99


@pytest.mark.parametrize("name", ["svm-linear", "svm-rbf:gamma=0.2", "knn"])
@pytest.mark.parametrize("n_rows", [15, 90])
def test_features_far_from_zero_lose_nothing(name, n_rows):
    train, label_sets, test, _ = problem(n_rows, 5)

    near, far = (gpucurve.fit_predict(name, train + s, label_sets, test + s) for s in (0, 1e9))

    assert np.mean(near == far) >= 0.995


@pytest.mark.parametrize(("n_classes", "C"), [(2, 1), (2, 100), (4, 1)])
def test_a_block_at_a_time_gives_the_same_svm(n_classes, C, monkeypatch):
    monkeypatch.setattr(rbf, "holds_gram", lambda *_: False)
    monkeypatch.setattr(blocks, "BLOCK_ROWS", 48)
    train, label_sets, test, _ = problem(400, 6, n_classes, n_sets=3, n_test=400)

    assert agreement("rbf", train, label_sets, test, class_weight="balanced", C=C) >= 0.995
    label_sets[1] = 1
    assert (gpucurve.fit_predict("svm-rbf", train, label_sets, test)[1] == 1).all()


@pytest.mark.parametrize("C", [1, 100])
def test_repeated_rows_do_not_stall_the_solver(C):
    for seed in range(60):
        rng = np.random.default_rng(seed)
        train = rng.poisson(0.5, (12, 9))[rng.integers(12, size=40)] / 0.7
        label_sets = rng.integers(0, 2, (200, 40))

        got = gpucurve.fit_predict(
            f"svm-rbf:C={C}", train, label_sets, train, class_weight="balanced"
        )

        assert np.mean(got == label_sets) > 0.6


def test_the_kernels_exponential_is_numpys():
    exponents = np.append(-np.geomspace(1e-6, 60, 9000), [0, 1e-5, -1e18]).astype(np.float32)
    expected = np.exp(exponents.clip(-60, 0).astype(float))

    CPU.launch(rbf.exponentiate, 1, exponents)

    np.testing.assert_allclose(exponents, expected, atol=2e-7)
    np.testing.assert_allclose(exponents, expected, rtol=1e-5)
