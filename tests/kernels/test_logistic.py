import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, log_softmax
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression

import gpucurve
from gpucurve.engines.estimator_engine import SKLEARN_ENGINE
from gpucurve_kernels.logistic.regression import fit_logistic, unit_of_c
from gpucurve_kernels.target import CPU
from tests.kernels import naive
from tests.kernels.problems import fits_of, predict, problem, weights_of

penalties = pytest.mark.parametrize("name", ["logistic", "lasso"])


def converged(name, C):
    if name == "logistic":
        return LogisticRegression(alpha=1 / C, tol=1e-10, max_iter=100_000)
    model = LogisticRegression(alpha=1 / C, l1_ratio=1, solver="saga", tol=1e-7, max_iter=10**6)
    is_older = model.get_params().get("penalty") == "l2"
    return model.set_params(random_state=0, **{"penalty": "elasticnet"} if is_older else {})


@penalties
@pytest.mark.parametrize("shape", [(8, 2), (30, 12), (20, 100), (300, 6)])
@pytest.mark.parametrize(("n_classes", "class_weight"), [(2, None), (2, "balanced"), (3, None)])
def test_predictions_and_features_are_scikit_learns(name, shape, n_classes, class_weight):
    train, label_sets, test, _ = problem(*shape, n_classes, n_sets=3, n_test=400)
    weights = np.array([weights_of(labels, class_weight) for labels in label_sets])
    fits = fits_of(train, label_sets, test, weights=weights)

    got = predict(f"{name}:C=2", fits)

    models = [converged(name, 2).fit(train, *it) for it in zip(label_sets, weights, strict=True)]
    assert np.mean(got.classes[0] == [model.predict(test) for model in models]) >= 0.995
    kept = models[0].coef_.any(axis=0) if name == "lasso" else []
    np.testing.assert_array_equal(got.selected[0], kept)


@penalties
@given(
    n_rows=st.integers(5, 40),
    n_features=st.integers(1, 20),
    n_classes=st.integers(2, 5),
    C=st.sampled_from([0.03, 1, 30]),
    seed=st.integers(0, 999),
)
def test_scores_are_the_log_odds_of_the_optimum(name, n_rows, n_features, n_classes, C, seed):
    train, (labels,), _, _ = problem(n_rows, n_features, n_classes, n_sets=1, seed=seed)
    train[:, -1] += 3 * train[:, 0] + 5
    weights = np.random.default_rng(seed).uniform(0.3, 3, n_rows)

    got = predict(f"{name}:C={C}", fits_of(train, labels[None], train, weights=weights))

    coefficients, intercepts = naive.logistic(train, labels, weights, C, name == "lasso")
    expected = log_softmax(train @ coefficients.T + intercepts, axis=1).clip(-40)
    np.testing.assert_allclose(
        log_softmax(got.scores[0], axis=1).clip(-40), expected, atol=0.02, rtol=0.02
    )
    np.testing.assert_array_equal(got.scores[0].argmax(axis=1), got.classes[0, 0])


@penalties
@pytest.mark.parametrize("n_rows", [25, 200])
def test_on_unscaled_features_the_optimum_is_reached(name, n_rows):
    """These features differ 100,000-fold, and general optimisers stop short on them."""
    X, y = load_breast_cancer(return_X_y=True)
    train, labels = X[100:][:n_rows], y[100:][:n_rows]

    found, intercept = fit_logistic(CPU, fits_of(train, labels[None], train), 1, name == "lasso")

    slopes, residuals = found[0, 0], expit(train @ found[0, 0] + intercept.item()) - labels
    gradient = residuals @ (train - train.mean(axis=0))
    of_penalty = np.where(slopes, np.sign(slopes), -gradient.clip(-1, 1))
    left = gradient + (of_penalty if name == "lasso" else slopes)
    # 1e-4 a row is scikit-learn's own default tolerance for the gradient.
    assert abs(np.append(left / train.std(axis=0), residuals.sum())).max() < 1e-4 * n_rows


@penalties
@pytest.mark.parametrize(("factor", "shift"), [(1, 1e9), (1e8, 0), (1e-8, 0)])
def test_a_tuned_model_ignores_the_features_unit_and_origin(name, factor, shift):
    train, label_sets, test, _ = problem(40, 5)

    plain, moved = (
        gpucurve.fit_predict(name, train * a + b, label_sets, test * a + b)
        for a, b in [(1, 0), (factor, shift)]
    )

    assert np.mean(plain == moved) >= 0.995


@pytest.mark.parametrize("name", ["logistic:C=1", "lasso:C=1", "boost:trees=5"])
@pytest.mark.parametrize("present", [[2], [0, 3], [1, 2, 4]])
def test_absent_classes_change_nothing_and_tie_at_the_bottom(name, present):
    train, (labels,), test, _ = problem(40, 4, len(present), n_sets=1)
    label_sets = np.array([np.take(present, labels), np.arange(40) % 5])

    got = predict(name, fits_of(train, label_sets, test))

    alone = predict(name, fits_of(train, labels[None], test))
    np.testing.assert_array_equal(got.classes[0, 0], np.take(present, alone.classes[0, 0]))
    odds, expected = got.scores[0][:, present], alone.scores[0, :, : len(present)]
    np.testing.assert_allclose(np.diff(odds), np.diff(expected), atol=5e-3)
    assert np.unique(np.delete(got.scores[0], present, axis=1)).tolist() == [-100]


@pytest.mark.parametrize("name", ["logistic:C=1", "lasso:C=0.5", "boost:trees=3", "logistic"])
@pytest.mark.parametrize("present", [[0, 1], [1, 2], [0, 1, 2]])
def test_the_estimators_give_the_same_logits(name, present):
    train, (labels,), test, _ = problem(50, 4, len(present), n_sets=1)
    weights = np.random.default_rng(0).uniform(0.5, 4, 50)
    fits = fits_of(train, np.take(present, labels)[None], test, weights=weights)

    got, expected = predict(name, fits, SKLEARN_ENGINE), predict(name, fits)

    np.testing.assert_allclose(got.scores, expected.scores, atol=0.01)
    np.testing.assert_array_equal(got.selected, expected.selected)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_lassos_unit_of_c_is_where_the_first_feature_enters(n_classes):
    train, label_sets, test, _ = problem(30, 50, n_classes, n_sets=4)
    fits = fits_of(train, label_sets, test, weights=np.linspace(1, 9, 30))

    unit = unit_of_c(CPU, fits, is_lasso=True)

    below, above = (fit_logistic(CPU, fits, unit * it, True)[0] for it in (0.99, 1.01))
    assert not below.any()
    assert above.reshape(4, -1).any(axis=1).all()


def test_classes_that_use_no_feature_tie_exactly():
    labels = np.arange(60) % 4
    train = np.random.default_rng(0).normal(size=(60, 3)) / 10 + 5 * (labels == 2)[:, None]

    got = predict("lasso:C=0.05", fits_of(train, labels[None], train))

    np.testing.assert_array_equal(got.classes[0, 0], np.where(labels == 2, 2, 0))


@penalties
@pytest.mark.parametrize("C", [1e-12, 1e6])
@pytest.mark.parametrize("weight", [1e-15, 1, 1e15])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_extreme_penalties_and_weights_give_finite_scores(name, C, weight, n_classes):
    train, label_sets, _, _ = problem(12, 20, n_classes, n_sets=3)
    train[:, 0], train[:, 1] = 7, train[:, 2]

    with warnings.catch_warnings(action="error"):
        got = predict(f"{name}:C={C}", fits_of(train, label_sets, train, weights=weight))

    assert np.isfinite(got.scores).all()
    assert C * weight < 1 or (got.classes[0] == label_sets).all()


def test_confident_rows_keep_their_order():
    labels, test = np.arange(30) % 3, np.linspace(20, 40, 50)[:, None]

    scores = predict("logistic:C=1", fits_of(labels[:, None] * 1.0, labels[None], test / 2)).scores

    assert (np.diff(scores[0, :, 2]) > 0).all()
