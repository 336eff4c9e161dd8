"""Selection and tuning, around every kind of classifier."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import scale
from sklearn.svm import SVC

import gpucurve
from gpucurve.classifiers.parsing import parse_classifier
from gpucurve.engines.estimator_engine import SKLEARN_ENGINE
from gpucurve_kernels.folds import N_FOLDS, InnerFolds, fold_of
from gpucurve_kernels.selection import best_features
from gpucurve_kernels.svm import rbf
from gpucurve_kernels.target import CPU
from gpucurve_kernels.trees import bins, rows
from tests.kernels import naive
from tests.kernels.problems import EVERY_KIND, TUNED, fits_of, predict, problem, stacked, weights_of


def chosen(name, fits):
    return parse_classifier(name).fit(CPU, fits)[1]


@given(
    n_rows=st.integers(8, 30),
    n_classes=st.integers(2, 4),
    n_kept=st.integers(1, 11),
    seed=st.integers(0, 999),
)
def test_the_features_with_the_highest_f_are_kept(n_rows, n_classes, n_kept, seed):
    train, label_sets, test, _ = problem(n_rows, 12, n_classes, n_sets=3, seed=seed)
    weights = np.random.default_rng(seed).uniform(1, 5, label_sets.shape)
    weights[:, -1] = 0

    got = best_features(CPU, fits_of(train + 1e6, label_sets, test, weights=weights), n_kept)

    for labels, kept in zip(label_sets[:, :-1], got[0], strict=True):
        if len(set(labels)) > 1:
            scores = [naive.f_statistic(column, labels) for column in train[:-1].T]
            assert kept.tolist() == sorted(np.argsort(scores)[-n_kept:])


def test_constant_features_come_last_and_ties_go_to_the_first():
    labels = np.arange(10) % 2
    noisy = labels + np.linspace(0, 3, 10)
    train = np.column_stack([np.full(10, 0.1), noisy, noisy, labels, noisy])

    assert best_features(CPU, fits_of(train, labels[None], train), 2).tolist() == [[[1, 3]]]


@pytest.mark.parametrize("engine", ["cpu", "sklearn"])
def test_selection_is_scikit_learns(engine):
    train, label_sets, test, _ = problem(40, 30, 3)

    got = gpucurve.fit_predict("svm-rbf:select=4", train, label_sets, test, engine=engine)

    model = make_pipeline(SelectKBest(k=4), SVC())
    assert np.mean(got == [model.fit(train, it).predict(test) for it in label_sets]) >= 0.995


@pytest.mark.parametrize(
    ("name", "n_kept"),
    [("knn", None), ("knn:select=3", 3), ("knn:select=99", 9), ("logistic", None)],
)
def test_predictions_say_which_features_were_selected(name, n_kept):
    train, label_sets, test, _ = problem(30, 9)
    train[:, 4] += 9 * label_sets[0]

    selected = predict(name, fits_of(train, label_sets, test)).selected

    assert parse_classifier(name).selects_features == (n_kept is not None)
    assert selected.shape == (1, 9 if n_kept else 0)
    assert n_kept is None or (selected.sum(), selected[0, 4]) == (n_kept, 1)


@pytest.mark.parametrize("name", [it for it in EVERY_KIND if "forest" not in it])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_row_with_no_weight_takes_no_part(name, n_classes):
    train, label_sets, test, _ = problem(45, 3, n_classes, n_sets=3)
    name = name.replace("svm-rbf", "svm-rbf:gamma=0.3")
    if name.startswith("boost"):  # its thresholds lie between the bins of all the rows
        train = np.random.default_rng(0).integers(3, size=train.shape) * 1.0
    weights = np.random.default_rng(0).uniform(0.5, 2, label_sets.shape)
    weights *= np.arange(45) % 3 != np.arange(3)[:, None]

    got = predict(name, replace(fits_of(train, label_sets, test, weights=weights), n_scored=3))

    for labelling, (labels, own) in enumerate(zip(label_sets, weights, strict=True)):
        alone = fits_of(train[own > 0], labels[None, own > 0], test, weights=own[own > 0])
        close = abs(got.scores[labelling] - predict(name, alone).scores[0]) < 0.01
        assert close.mean() > 0.98


def test_a_forest_never_draws_a_row_with_no_weight():
    train, labels = np.arange(20.0)[:, None], np.arange(20) % 2

    got = predict("forest", fits_of(train, labels[None], train, weights=labels))

    assert (got.scores[0, :, 1] == 1).all()


@given(n_patients=st.integers(1, 14), n_classes=st.integers(2, 4), seed=st.integers(0, 999))
def test_folds_hold_out_whole_patients_and_keep_the_classes_shares(n_patients, n_classes, seed):
    rng = np.random.default_rng(seed)
    patients = np.repeat(np.arange(n_patients), rng.integers(1, 5, n_patients))
    labels, rows = rng.integers(n_classes, size=len(patients)), np.zeros((len(patients), 1))
    weights = rng.uniform(1, 3, len(patients))

    folds = InnerFolds(np, fits_of(rows, labels[None], rows, weights=weights, patients=patients))

    inner = folds.fits.weights[0]
    assert (inner > 0).any(axis=1).all()
    assert ((inner == 0).sum(axis=0) == (n_patients > 1)).all()
    for own in inner:
        assert not set(patients[own > 0]) & set(patients[own == 0])
        ratios = np.bincount(labels, own)[labels] / np.bincount(labels, weights)[labels]
        np.testing.assert_allclose(ratios[own > 0], ratios.max())


@pytest.mark.parametrize("period", [2, 4, 5, 10])
def test_folds_are_even_and_do_not_follow_the_order_of_the_patients(period):
    folds = fold_of(np.arange(100))

    assert np.bincount(folds).tolist() == [20] * N_FOLDS
    assert all(len(set(folds[start::period])) >= 3 for start in range(period))


@pytest.mark.parametrize("seed", range(6))
def test_tuning_chooses_the_lowest_brier_score_of_held_out_patients(seed):
    train, (labels,), test, _ = problem(60, 12, 2 + seed % 2, n_sets=1, seed=seed)
    patients, values = np.arange(60) // 2, [0.003, 0.1, 3]

    def brier(n_kept, C):
        total, weights = 0, weights_of(labels, "balanced")
        for fold in range(N_FOLDS):
            out = fold_of(patients) == fold
            own = weights_of(labels[~out], "balanced") * weights[~out].mean()
            model = make_pipeline(SelectKBest(k=n_kept), LogisticRegression(alpha=1 / C, tol=1e-8))
            model.fit(train[~out], labels[~out], logisticregression__sample_weight=own)
            errors = model.predict_proba(train[out]) - np.eye(labels.max() + 1)[labels[out]]
            total += weights[out] @ (errors**2).sum(axis=1)
        return total

    fits = fits_of(train, labels[None], test, np, weights_of(labels, "balanced"), patients)
    got = chosen("logistic:C=0.003/0.1/3:select=2/12", fits)

    assert brier(got["select"], got["C"]) < 1.005 * min(
        brier(k, C) for k in (2, 12) for C in values
    )


@pytest.mark.parametrize("engine", ["cpu", "sklearn"])
def test_tuning_is_not_rewarded_for_knowing_a_patient(engine):
    """A patient's rows are alike, and a fifth of the labels are wrong. By row, k = 1 is perfect."""
    rng, patients = np.random.default_rng(0), np.repeat(np.arange(100), 4)
    centres = rng.normal(size=(100, 1))
    labels = ((centres[:, 0] > 0) ^ (rng.random(100) < 0.2))[patients]
    train = centres[patients] + rng.normal(size=(400, 1)) / 1e4
    data = train, labels, rng.normal(size=(200, 1))

    def answers(name, **options):
        return gpucurve.fit_predict(name, *data, engine=engine, **options).tolist()

    assert answers("knn:k=1/61", patients=[f"p{it}" for it in patients]) == answers("knn:k=61")
    assert answers("knn:k=1/61") == answers("knn:k=1") != answers("knn:k=61")


@pytest.mark.parametrize(
    "name", ["lasso", "logistic:select=5", "svm-rbf:C=1/10:select=3/10", "knn:k=1/7:select=5"]
)
def test_pure_noise_gives_chance(name):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(8, 40, 300)), np.arange(40) % 2
    options = {"classifiers": name, "sizes": [10, 20, 30], "repeats": 8, "permutations": 0}

    studies = [gpucurve.run(rows, y, protocol="paper", **options) for rows in X]

    errors = [curve.mean_error for study in studies for curve in study.curves.values()]
    assert np.mean(errors) == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize(
    ("patients", "labels"),
    [([0, 0, 0, 0], [0, 1, 0, 1]), ([0, 0, 1, 1], [0, 0, 1, 1]), ([0, 1, 2, 2], [0, 0, 1, 1])],
)
def test_with_too_few_patients_the_middle_value_is_taken(patients, labels):
    train = np.arange(4.0)[:, None]
    fits = fits_of(train, np.array([labels]), train, patients=np.array(patients))

    assert chosen("svm-rbf:C=0.3/1/10", fits) == {"C": 1}
    assert chosen("logistic", fits)["C"] == pytest.approx(10 / train.var())


def test_ties_go_to_the_simplest_model():
    train, labels = np.zeros((20, 3)), np.arange(20) % 2
    fits = fits_of(train, labels[None], train)

    assert chosen("c45:min_leaf=2/5/9:select=1/2", fits) == {"min_leaf": 9, "select": 1}
    assert chosen("lasso:C=0.1/1/10", fits) == {"C": 0.1}


@pytest.mark.parametrize("name", [*EVERY_KIND[-3:], *TUNED])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_answers_do_not_depend_on_how_the_fits_are_grouped(name, n_classes, monkeypatch):
    subsets = []
    for n_rows in (3, 7, 20, 37):
        train, label_sets, test, _ = problem(n_rows, 9, n_classes, n_sets=3, n_test=30 + n_rows)
        label_sets[2, 1:] = 1
        weights, patients = np.linspace(1, 2, n_rows), np.arange(n_rows) // 2
        subsets.append(fits_of(train, label_sets, test, weights=weights, patients=patients))

    together = predict(name, stacked(subsets))
    monkeypatch.setattr(CPU, "part_bytes", 1)
    in_parts = predict(name, stacked(subsets))

    for place, fits in enumerate(subsets):
        alone, own = predict(name, fits), slice(fits.n_test[0])
        for stack in (together, in_parts):
            assert np.mean(stack.classes[place, :, own] == alone.classes[0]) > 0.99
            np.testing.assert_allclose(stack.scores[place, own], alone.scores[0], 0.01, 0.01)
            np.testing.assert_array_equal(stack.selected[place], alone.selected[0])


@pytest.mark.parametrize("name", ["svm-rbf:C=0.3/1/10", "knn:k=1/9:select=2/5", "lasso"])
def test_the_estimators_are_tuned_as_the_kernels_are(name):
    train, label_sets, test, _ = problem(40, 6, n_sets=2)
    fits = fits_of(train, label_sets, test, patients=np.arange(40) // 2)

    got, expected = predict(name, fits, SKLEARN_ENGINE), predict(name, fits)

    assert np.mean(got.classes == expected.classes) >= 0.99
    np.testing.assert_array_equal(got.selected, expected.selected)


@pytest.mark.parametrize(
    ("name", "module", "step"),
    [
        ("svm-rbf:C=0.3/1/10", rbf, "_grams"),
        ("c45:min_leaf=1/2/4", rows, "as_columns"),
        ("forest:trees=2/4", bins, "sorted_columns"),
        ("boost:trees=1/2", bins, "sorted_columns"),
        ("logistic", np.linalg, "eigh"),
    ],
)
def test_folds_and_candidates_share_the_subsets_work(name, module, step, monkeypatch):
    calls, real = [], getattr(module, step)
    monkeypatch.setattr(module, step, lambda *given: calls.append(step) or real(*given))

    predict(name, fits_of(*problem(30, 4)[:3]))

    assert len(calls) == 1


def test_the_lasso_finds_the_signal_of_a_radiomics_cohort(real_data):
    table = pd.read_csv(real_data / "backtest" / "radiomics_Deng2023.csv.gz").to_numpy()
    X, y, rng, aucs = scale(table[:, :-1]), table[:, -1].astype(int), np.random.default_rng(0), []
    for _ in range(20):
        train, test = np.split(rng.permutation(len(y)), [54])
        fits = fits_of(X[train], y[None, train], X[test], weights=weights_of(y[train], "balanced"))
        aucs.append(roc_auc_score(y[test], predict("lasso", fits).scores[0, :, 1]))

    assert np.mean(aucs) > 0.78
