import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax

import gpucurve
from gpucurve_kernels.trees import boosting
from gpucurve_kernels.trees.boosted_tree import automatic_min_leaf
from tests.kernels import naive
from tests.kernels.problems import fits_of, predict, problem


@given(
    n_rows=st.integers(6, 30),
    n_features=st.sampled_from([1, 3, 17]),
    n_classes=st.integers(2, 3),
    min_leaf=st.integers(2, 5),
    seed=st.integers(0, 999),
)
def test_logits_follow_the_definition(n_rows, n_features, n_classes, min_leaf, seed):
    train, (labels,), _, _ = problem(n_rows, n_features, n_classes, n_sets=1, seed=seed)
    train[:, 0] = train[:, 0].round()
    weights = np.random.default_rng(seed).uniform(0.3, 3, n_rows)
    name = f"boost:trees=2:rate=0.5:leaves=3:min_leaf={min_leaf}"

    got = predict(name, fits_of(train, labels[None], train, weights=weights)).scores[0]

    expected = naive.boosted_logits(train, labels, weights, train, 2, 0.5, 3, min_leaf)
    np.testing.assert_allclose(log_softmax(got, axis=1), log_softmax(expected, axis=1), atol=1e-4)


@pytest.mark.parametrize("shape", [(30, 4, 2), (200, 20, 2), (120, 3, 3)])
def test_with_a_bin_for_each_value_the_trees_are_scikit_learns(shape):
    data = problem(*shape, n_sets=3, n_test=300)[:3]
    options = {"sample_weight": np.random.default_rng(0).uniform(0.5, 2, shape[0])}

    got, expected = (
        gpucurve.fit_predict("boost:trees=10", *data, engine=engine, **options)
        for engine in ("cpu", "sklearn")
    )

    assert np.mean(got == expected) >= 0.98


@pytest.mark.parametrize(("n_rows", "n_classes"), [(1500, 3), (40_000, 2)])
def test_with_many_rows_the_error_is_scikit_learns(n_rows, n_classes):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(n_rows + 5000, 3))
    signal = rows[:, 0] * rows[:, 1] + rng.normal(size=len(rows)) / 3
    labels = np.digitize(signal, [0.8, 1.5][: n_classes - 1])
    data, truth = (rows[:n_rows], labels[:n_rows], rows[n_rows:]), labels[n_rows:]

    got, expected = (
        np.mean(gpucurve.fit_predict("boost:trees=40", *data, engine=engine) != truth)
        for engine in ("cpu", "sklearn")
    )

    assert got == pytest.approx(expected, abs=0.008)
    assert got < 0.7 * np.mean(truth > 0)


def test_there_is_room_for_the_leaves_of_every_shorter_subset():
    rules, most = boosting.Rules(1, 0.1, max_leaves=256, min_leaf=0), 1
    for n_rows in range(1, 1000):
        most = max(most, n_rows // automatic_min_leaf(n_rows))

        assert boosting.most_leaves(rules, n_rows) == most


def test_too_many_rows_are_refused(monkeypatch):
    monkeypatch.setattr(boosting, "MOST_ROWS", 20)

    with pytest.raises(gpucurve.InputError, match=r"under 20 training rows.*sklearn"):
        gpucurve.fit_predict("boost", *problem(20, 2)[:3], engine="cpu")
