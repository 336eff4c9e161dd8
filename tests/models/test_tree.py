import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_diabetes
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.estimator_checks import check_estimator

import gpucurve
from gpucurve import C45Classifier
from gpucurve.cli import main
from tests.kernels.problems import problem
from tests.kernels.test_trees import WEKA, tied_problems
from tests.models import naive
from tests.models.tables import RESTAURANT

VALUES = st.sampled_from([["a", "b", "c", None], [0.5, 1.5, 4.5, 7.5, None], [1.5, 2.5, 3.5]])


@st.composite
def mixed_tables(draw):
    n_rows = draw(st.integers(6, 40))
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    kinds = draw(st.lists(VALUES, min_size=1, max_size=3))
    columns = {f"x{at}": rng.choice(np.array(it, object), n_rows) for at, it in enumerate(kinds)}
    return pd.DataFrame(columns, dtype=object), rng.integers(0, 3, n_rows)


def holds(condition, value):
    sign, _, operand = condition.partition(" ")
    if sign == "is" or value is None:
        return (value is None) == (operand == "missing")
    return value == operand if sign == "=" else (value <= float(operand)) == (sign == "<=")


@given(mixed_tables(), st.sampled_from(list(naive.IMPURITIES)))
def test_every_printed_split_is_the_best_there_is(table, criterion):
    X, y = table
    impurity, options = naive.IMPURITIES[criterion], {"prune": False, "min_leaf": 1}

    tree, _ = gpucurve.fit_tree(X.assign(label=y), criterion=criterion, columns=list(X), **options)

    rows = {0: np.arange(len(y))}
    for node, _ in tree.walk():
        own, labels = X.iloc[rows[node]], y[rows[node]].tolist()
        best = naive.best_gain([own[name].tolist() for name in own], labels, impurity)
        assert tree.weights[node] == len(own)
        assert tree.impurities[node] == pytest.approx(impurity(labels), abs=1e-9)
        assert bool(tree.children(node)) == (len(set(labels)) > 1 and best is not None)
        for child in tree.children(node):
            assert tree.gains[node] == pytest.approx(best, abs=1e-5)
            taken = [holds(tree.condition(child), it) for it in own[tree.feature_at(node)]]
            rows[child] = rows[node][taken]


@given(tied_problems(most_rows=70))
def test_on_numbers_the_estimator_is_the_c45_of_studies(case):
    train, y, _, test = case

    got = C45Classifier().fit(train, y).predict(test)

    np.testing.assert_array_equal(got, gpucurve.fit_predict("c45", train, y, test))


@pytest.mark.skipif(not (WEKA.exists() and shutil.which("java")), reason="needs Weka")
@pytest.mark.parametrize("seed", range(4))
def test_text_columns_are_split_and_pruned_as_j48_does(seed, tmp_path):
    X, (y,), _, _ = problem(250 * (1 + seed), 6, 2 + seed % 2, n_sets=1, seed=seed)
    table = pd.DataFrame((X * 8).round())
    for column in range(4):
        table[column] = np.array(list("abcde"))[X[:, column].round().clip(-2, 2).astype(int)]
    kinds = ["{a,b,c,d,e}"] * 4 + ["numeric"] * 2 + [f"{{{','.join(map(str, np.unique(y)))}}}"]
    header = "".join(f"@attribute x{at} {kind}\n" for at, kind in enumerate(kinds))
    rows = table.assign(y=y).to_csv(header=False, index=False)
    (path := tmp_path / "table.arff").write_text(f"@relation mixed\n{header}@data\n{rows}")

    command = ["java", "-cp", WEKA, "weka.classifiers.trees.J48", "-no-cv", "-t", path]
    report = subprocess.check_output(command, text=True)
    model = C45Classifier().fit(table, y)

    sizes = [int(size) for size in re.findall(r": \d \((\d+)\.0", report) if size != "0"]
    leaves = [node for node, _ in model.tree_.walk() if not model.tree_.children(node)]
    assert model.tree_.weights[leaves].tolist() == sizes


def test_gini_and_regression_trees_are_scikit_learns():
    X, y = load_diabetes(return_X_y=True, as_frame=True)
    gini = C45Classifier(criterion="gini", prune=False, min_leaf=10, max_depth=3).fit(X, y > 140)
    peer = DecisionTreeClassifier(min_samples_leaf=10, max_depth=3, random_state=0).fit(X, y > 140)
    np.testing.assert_allclose(gini.predict_proba(X), peer.predict_proba(X))
    np.testing.assert_allclose(gini.feature_importances_, peer.feature_importances_)

    tree, _ = gpucurve.fit_tree(X.assign(label=y * 1e-6 + 1e3), min_leaf=5)
    peer = DecisionTreeRegressor(min_samples_leaf=5, ccp_alpha=0.01 * y.var(ddof=0)).fit(X, y)
    means = [tree.means[node, 0] for node, _ in tree.walk()]
    np.testing.assert_allclose((np.array(means) - 1e3) * 1e6, peer.tree_.value.ravel(), rtol=1e-6)


def test_the_estimator_passes_scikit_learns_checks():
    check_estimator(C45Classifier(), on_skip=None)


def test_missing_is_a_value_and_what_is_new_gets_the_splits_answer():
    sizes = [1.0, 2, 3, 7, 8, 9, 10, np.nan, np.nan]
    by_size = C45Classifier().fit(pd.DataFrame({"size": sizes}), list("aaabbbbcc"))
    sites = pd.DataFrame({"site": pd.Categorical([1, 1, 1, 2, 2, 2, 2, None, None])})
    by_site = C45Classifier().fit(sites, list("aaabbbbcc"))

    assert by_size.predict(pd.DataFrame({"size": [0, 99, np.nan]})).tolist() == list("abc")
    new = pd.DataFrame({"site": [1.0, np.nan, 5.0]})
    np.testing.assert_allclose(by_site.predict_proba(new) * 9, [[9, 0, 0], [0, 0, 9], [3, 4, 2]])


def test_a_split_on_being_known_takes_any_known_value():
    X, y = np.array([[1.0], [1], [1], [np.nan], [np.nan], [np.nan], [np.nan]]), list("aaabbbb")

    model = C45Classifier().fit(X, y)

    assert model.predict([[50]]).tolist() == ["a"]
    assert "x0 is known -> a" in str(model.tree_)


@pytest.mark.parametrize("criterion", ["gain-ratio", "gain", "gini"])
def test_patrons_is_the_root_of_the_restaurant(criterion, tmp_path, capsys):
    RESTAURANT.to_csv(table := tmp_path / "restaurant.csv", index=False)

    assert main(["tree", str(table), "--label", "WillWait", "--criterion", criterion]) == 0

    text, gain = capsys.readouterr().out, "0.278" if criterion == "gini" else "0.541"
    assert text.startswith(f"WillWait    12 rows (No: 6, Yes: 6); Pat gains {gain}\n")
    assert "Pat = None -> No    2 rows (No: 2)" in text
    assert re.search(rf"gain\nPat +{gain}", text)
    assert re.search(r"\nType +0\.000", text)


def test_ids_are_left_out_and_numbers_can_be_categories():
    table = pd.DataFrame({"patient": np.repeat(range(6), 2), "stage": np.repeat([1, 2, 3], 4)})
    table = table.assign(label=table.stage == 2, note=[f"seen by {it}" for it in "abcdefghijkl"])

    tree, ranking = gpucurve.fit_tree(table, text="stage")

    assert list(ranking) == ["stage"]
    assert "stage = 2 -> True" in str(tree)
    assert "'patient'" in tree.notes[0]
    assert "'note'" in tree.notes[1]


def test_a_picture_keeps_text_as_text_and_replaces_nothing(tmp_path, capsys):
    table, picture = tmp_path / "table.csv", tmp_path / "tree.svg"
    table.write_text("cost,label\n" + "$\\oops$,a\n$$,b\n" * 3)
    command = ["tree", str(table), "-o", str(picture)]

    assert main(command) == 0
    drawn = picture.read_text()

    assert "cost = $\\oops$" in drawn
    assert main(command) == 2
    assert "--overwrite" in capsys.readouterr().err
    assert picture.read_text() == drawn


def test_a_deep_tree_is_drawn_only_as_far_as_can_be_read():
    X, label_sets, _, _ = problem(1500, 3)
    model = C45Classifier(criterion="gain", prune=False).fit(X, label_sets[1])

    texts = [text.get_text() for text in gpucurve.draw_tree(model.tree_).axes[0].texts]

    assert len(texts) < 80 < model.get_n_leaves()
    assert any("not drawn" in text for text in texts)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"criterion": "squared-error"}, "row 0, column 'WillWait'.*'Yes'"),
        ({"criterion": "ginni"}, "Did you mean 'gini'"),
        ({"min_leaf": 0}, "min_leaf"),
        ({"confidence": 0.9}, "confidence"),
        ({"max_depth": 0}, "max_depth"),
        ({"exclude": "*"}, "no column to split on"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(gpucurve.InputError, match=message):
        gpucurve.fit_tree(RESTAURANT, "WillWait", **options)
