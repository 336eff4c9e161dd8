from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.class_weight import compute_class_weight

import gpucurve
from gpucurve_kernels.target import CPU
from tests.kernels import naive
from tests.kernels.problems import problem


@pytest.mark.parametrize("shape", [(8, 2), (8, 30), (30, 12), (40, 200), (1500, 6)])
@pytest.mark.parametrize("n_classes", [2, 3, 4, 5])
@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_predictions_are_scikit_learns(shape, n_classes, class_weight):
    train, label_sets, test, _ = problem(*shape, n_classes, n_test=200)

    got = gpucurve.fit_predict("knn", train, label_sets, test, class_weight=class_weight)

    for answers, y in zip(got, label_sets, strict=True):
        votes = KNeighborsClassifier(3).fit(train, y).predict_proba(test)
        votes *= compute_class_weight(class_weight, classes=np.unique(y), y=y)
        np.testing.assert_array_equal(answers, votes.round(9).argmax(axis=1))


@given(n_rows=st.integers(3, 80), k=st.integers(1, 30), seed=st.integers(0, 999))
def test_ties_go_to_the_first_row_and_the_lowest_class(n_rows, k, seed):
    train, (_, y), test, _ = problem(n_rows, 2, 3, n_sets=2, n_test=15, seed=seed)
    train, test = train.round(), test.round()
    weights = np.random.default_rng(seed).integers(1, 4, n_rows) / 3

    with mock.patch.object(CPU, "chunk_bytes", 1):  # ties must hold from one tile to the next
        got = gpucurve.fit_predict(f"knn:k={k}", train, y, test, sample_weight=weights)

    assert got.tolist() == [naive.knn(train, y, weights, row, k) for row in test]
