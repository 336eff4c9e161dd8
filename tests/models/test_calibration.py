import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

from gpucurve.models.calibration import Calibration


def scored(n_rows, n_classes, signal, seed=0):
    labels = np.arange(n_rows) % n_classes
    noise = np.random.default_rng(seed).normal(size=(n_rows, n_classes))
    return noise + signal * np.eye(n_classes)[labels], labels


def test_two_classes_are_calibrated_as_by_logistic_regression():
    scores, labels = scored(80, 2, signal=1.5)

    chances = Calibration.of(scores, labels, np.ones(80)).apply(np, scores)

    expected = LogisticRegression(tol=1e-10).fit(scale(scores), labels).predict_proba(scale(scores))
    np.testing.assert_allclose(chances.T, expected, atol=1e-4)


def test_probabilities_of_several_classes_are_near_the_true_ones():
    scores, labels = scored(6000, 4, signal=1.0)

    chances = Calibration.of(scores, labels, np.ones(6000)).apply(np, scores)

    true = np.exp(scores.T) / np.exp(scores).sum(axis=1)
    assert abs(chances - true).mean() < 0.015


@pytest.mark.parametrize("n_classes", [2, 3, 5])
@pytest.mark.parametrize("signal", [-2, 0, 0.3])
@pytest.mark.parametrize("seed", range(3))
def test_a_higher_score_always_raises_a_classs_probability(n_classes, signal, seed):
    scores, labels = scored(30, n_classes, signal, seed)
    calibration = Calibration.of(scores, labels, np.ones(30))

    for label, step in enumerate(np.eye(n_classes)):
        assert (calibration.apply(np, scores + step) > calibration.apply(np, scores))[label].all()


def test_scores_that_were_constant_give_the_prevalence_whatever_comes_later():
    calibration = Calibration.of(np.zeros((40, 2)), (np.arange(40) < 10) * 1, np.ones(40))

    np.testing.assert_allclose(calibration.apply(np, np.array([[-1.0, 1]]))[1], 0.25, atol=0.01)
