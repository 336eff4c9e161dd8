import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import datasets
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

import gpucurve
from gpucurve_kernels.bits import x_log2_x
from gpucurve_kernels.target import CPU
from gpucurve_kernels.trees.single import fit_trees
from gpucurve_kernels.trees.space import CHILD, FEATURE, LEAF, c45_rules
from tests.kernels import naive
from tests.kernels.problems import fits_of, problem, weights_of

WEKA = Path("/usr/share/java/weka.jar")  # where Debian's package puts it


@st.composite
def tied_problems(draw, most_rows):
    """Rows on a coarse or a fine grid, so that values and gains tie; true or random labels."""
    shape = draw(st.integers(5, most_rows)), draw(st.integers(1, 4)), draw(st.integers(2, 5))
    train, label_sets, test, _ = problem(
        *shape, n_sets=2, n_test=12, seed=draw(st.integers(0, 999))
    )
    grid, y = draw(st.sampled_from([1, 4, 1024])), label_sets[draw(st.integers(0, 1))]
    train = train + y[:, None] * draw(st.sampled_from([0, 1]))
    weights = weights_of(y, draw(st.sampled_from([None, "balanced"])))
    return (train * grid).round() / grid, y, weights, (test * grid).round() / grid


def c45_leaves_and_right(X, y):
    answers, space = fit_trees(CPU, fits_of(X, y[None], X), c45_rules(2, 0.25))

    def leaves(node):
        feature, child = space.nodes[0, node, [FEATURE, CHILD]]
        return 1 if feature == LEAF else leaves(child) + leaves(child + 1)

    return leaves(0), int((answers.classes[0, 0] == y).sum())


@pytest.mark.parametrize(
    ("table", "expected"), [("iris", (5, 147)), ("wine", (5, 176)), ("breast_cancer", (13, 564))]
)
def test_c45_grows_the_trees_of_j48(table, expected):
    assert c45_leaves_and_right(*getattr(datasets, f"load_{table}")(return_X_y=True)) == expected


@pytest.mark.skipif(not (WEKA.exists() and shutil.which("java")), reason="needs Weka")
@pytest.mark.parametrize("seed", range(6))
def test_c45_equals_j48_on_noisy_tables(seed, tmp_path):
    X, (y,), _, _ = problem(150 * (1 + seed), 6, 2 + seed % 3, n_sets=1, seed=seed)
    X = (X * 4**seed).round()
    lines = ["@relation noisy", *(f"@attribute x{i} numeric" for i in range(6))]
    lines += [f"@attribute y {{{','.join(map(str, np.unique(y)))}}}", "@data"]
    lines += [",".join(map(str, [*row, label])) for row, label in zip(X, y, strict=True)]
    (table := tmp_path / "table.arff").write_text("\n".join(lines))

    command = ["java", "-cp", WEKA, "weka.classifiers.trees.J48", "-no-cv", "-t", table]
    report = subprocess.check_output(command, text=True)

    patterns = r"Number of Leaves\s*:\s*(\d+)", r"Correctly Classified Instances\s*(\d+)"
    assert c45_leaves_and_right(X, y) == tuple(int(re.search(it, report)[1]) for it in patterns)


@given(tied_problems(most_rows=70))
def test_c45_equals_its_definition(case):
    train, y, weights, test = case
    rows, model = np.vstack([train, test]), naive.C45(train, y, weights)

    got = gpucurve.fit_predict("c45", train, y, rows, sample_weight=weights)

    assert got.tolist() == [model.predict(row) for row in rows]


@given(tied_problems(most_rows=25))
def test_tree_equals_its_definition(case):
    train, y, weights, test = case

    got = gpucurve.fit_predict("tree", train, y, test, sample_weight=weights)

    assert got.tolist() == [naive.tree(train, y, weights, row) for row in test]


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_forest_is_the_mean_of_gini_trees_on_bootstraps(n_classes):
    from gpucurve_kernels.trees.forest import predict_forest

    train, label_sets, test, _ = problem(9, 1, n_classes, n_sets=1, n_test=8)
    train, y, rng = train.round(1), label_sets[0], np.random.default_rng(0)
    fits = fits_of(train, label_sets, test)
    fits.weights[:] = weights = rng.uniform(0.5, 2, 9)

    shares = predict_forest(CPU, fits, trees=10_000).scores[0]

    votes = [
        [naive.tree(train[rows], y[rows], np.ones(9), row, naive.gini) for row in test]
        for rows in rng.choice(9, (400, 9), p=weights / weights.sum())
    ]
    np.testing.assert_allclose(shares, np.eye(n_classes)[votes].mean(axis=0), atol=0.08)


@pytest.mark.parametrize("name", ["tree", "forest:trees=30"])
@pytest.mark.parametrize("class_weight", [None, "balanced"])
@pytest.mark.parametrize(
    ("table", "n_rows"),
    [("breast_cancer", 20), ("breast_cancer", 400), ("digits", 300), ("wine", 40)],
)
def test_errors_are_scikit_learns(name, class_weight, table, n_rows):
    X, y = getattr(datasets, f"load_{table}")(return_X_y=True)
    differences = []
    for seed in range(16):
        train, test = np.split(np.random.default_rng(seed).permutation(len(y)), [n_rows])
        peer = (
            DecisionTreeClassifier(criterion="entropy")
            if name == "tree"
            else RandomForestClassifier(30)
        )
        peer.set_params(random_state=seed).fit(
            X[train], y[train], weights_of(y[train], class_weight)
        )
        got = gpucurve.fit_predict(
            name, X[train], y[train], X[test], class_weight=class_weight, seed=seed
        )
        differences.append(np.mean(got == y[test]) - peer.score(X[test], y[test]))

    assert abs(np.mean(differences)) < 3.5 * np.std(differences, ddof=1) / 4


def test_a_forests_answer_for_a_row_ignores_the_other_rows():
    train, label_sets, test, _ = problem(300, 9)

    together = gpucurve.fit_predict("forest:trees=5", train, label_sets, test)
    alone = gpucurve.fit_predict("forest:trees=5", train, label_sets, test[40:43])

    np.testing.assert_array_equal(alone, together[:, 40:43])


def test_the_quick_logarithm():
    shares = np.geomspace(1e-9, 1, 2000, dtype=np.float32)

    np.testing.assert_allclose(
        [*map(x_log2_x, shares)], shares * np.log2(shares, dtype=float), atol=4e-7
    )
    assert x_log2_x(np.float32(0)) == x_log2_x(np.float32(1)) == 0
