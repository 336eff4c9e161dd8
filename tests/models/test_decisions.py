"""A trained model decides as the study's classifier does."""

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import gpucurve


def rare(n_patients, seed):
    labels = np.arange(n_patients) % 20 == 0
    return np.random.default_rng(seed).normal(size=(n_patients, 3)) + 0.7 * labels[:, None], labels


@pytest.mark.parametrize("classifier", ["svm-linear", "svm-rbf", "logistic"])
def test_a_rare_class_keeps_the_sensitivity_that_the_study_measured(classifier):
    # Both are scored on the same 30 positive patients. On others, luck alone adds an SE of 0.09.
    (X, y), folds = rare(600, 0), np.arange(600) // 60
    study = gpucurve.run(X, y, classifiers=classifier, repeats=30, permutations=0)
    found = []
    for fold in range(10):
        model = gpucurve.train(X[folds != fold], y[folds != fold], classifier=classifier)
        found.extend(model.predict(X[y & (folds == fold)]) == model.class_names[1])

    assert np.mean(found) == pytest.approx(study.to_frame().sensitivity.iloc[-1], abs=0.07)
    assert model.predict_proba(rare(20_000, 1)[0])[:, 1].mean() == pytest.approx(0.05, abs=0.015)


def test_new_patients_are_classified_as_by_scikit_learn_with_class_weights():
    (X, y), new = rare(600, 0), rare(5000, 1)[0]
    reference = make_pipeline(StandardScaler(), SVC(class_weight="balanced")).fit(X, y)

    model = gpucurve.train(X, y, classifier="svm-rbf")

    assert np.mean((model.predict(new) == model.class_names[1]) != reference.predict(new)) < 0.002


def test_more_rows_are_used_only_if_they_help_and_no_number_was_asked_for():
    X = np.random.default_rng(0).uniform(0, 4, (4000, 2))
    squares, patients = X.astype(int).sum(axis=1) % 2, np.arange(4000) // 500

    def trained(y, classifier="tree", **options):
        return gpucurve.train(X, y, patients, classifier=classifier, **options).training

    more, asked = trained(squares), trained(squares, rows_per_patient=50)

    assert (more["n_rows"], asked["n_rows"]) == (4000, 400)
    assert more["with_fewer_rows"]["held_out_error"] == asked["held_out_error"]
    assert more["held_out_error"] < asked["held_out_error"]
    assert trained(X[:, 0] > 2)["n_rows"] == trained(squares, "knn")["n_rows"] == 400
