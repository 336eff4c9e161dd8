"""A trained model decides as the study's classifier does."""

import numpy as np
import pytest

import gpucurve


def rare(n_patients, seed):
    labels = np.arange(n_patients) % 20 == 0
    return np.random.default_rng(seed).normal(size=(n_patients, 3)) + 0.7 * labels[:, None], labels


@pytest.mark.parametrize("classifier", ["svm-linear", "svm-rbf", "logistic"])
def test_a_rare_class_keeps_the_sensitivity_that_the_study_measured(classifier):
    study = gpucurve.run(*rare(600, 0), classifiers=classifier, repeats=30, permutations=0)
    model, (X, y) = gpucurve.train(*rare(600, 0), classifier=classifier), rare(20_000, 1)

    sensitivity = np.mean(model.predict(X[y]) == model.class_names[1])

    assert sensitivity == pytest.approx(study.to_frame().sensitivity.iloc[-1], abs=0.15)
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(0.05, abs=0.015)
