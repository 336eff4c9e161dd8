import re
from dataclasses import replace

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

import gpucurve
from gpucurve.classifiers.parsing import parse_classifier
from gpucurve.cli import main
from gpucurve.engines.kernel_engine import CPU_ENGINE
from gpucurve.io.tables.sources import dataset_from_arrays
from gpucurve_kernels.subsets import Scaling
from gpucurve_kernels.target import CPU
from tests.cuda.compiling import compile_for, launches_of
from tests.kernels.problems import EVERY_KIND, TUNED, fits_of, problem


def kept_scores(classifier, train, label_sets, test):
    # The fit is shown one test row, so that what it keeps cannot depend on the others.
    fits = fits_of(train, label_sets, test[:1])
    fitted, _ = classifier.fit(CPU, fits)
    assert fitted.is_whole(train.shape[1], fits.n_classes)
    return fitted.scores(CPU, test, fits.n_classes)


@pytest.mark.parametrize("name", [*EVERY_KIND, *TUNED])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_what_is_kept_scores_as_a_study_does(name, n_classes):
    data, classifier = problem(400, 5, n_classes, n_sets=1, n_test=1200)[:3], parse_classifier(name)

    got = kept_scores(classifier, *data)

    expected = CPU_ENGINE.predict(classifier, fits_of(*data)).scores[0]
    np.testing.assert_allclose(got, expected, atol=1e-4)


@pytest.mark.simulator
@pytest.mark.parametrize("name", [*EVERY_KIND, "knn:k=1/3:select=2"])
def test_simulated_lanes_train_and_predict_as_the_cpu_does(name, simulated_gpu):
    X, (y,), test, _ = problem(24, 3, 3, n_sets=1, n_test=530)
    expected = gpucurve.train(X, y, classifier=name, engine="cpu").predict_proba(test, engine="cpu")

    model = gpucurve.train(X, y, classifier=name, engine="cuda", workers=1)

    np.testing.assert_allclose(model.predict_proba(test, engine="cuda"), expected, atol=0.01)
    assert "rescale" in dict(simulated_gpu.launched)
    assert model.agrees_on(simulated_gpu)


@pytest.mark.ptx
@pytest.mark.parametrize(("name", "last"), [("tree", "add_shares"), ("boost", "add_leaf_values")])
def test_the_kernels_of_prediction_assemble_for_a_gpu(name, last, tmp_path):
    pytest.importorskip("numba_cuda", reason='needs the "ptx" extra')
    X, (y,), test, _ = problem(24, 3, n_sets=1)
    model = gpucurve.train(X, y, classifier=name, engine="cpu")

    launches = launches_of(lambda: model.predict(test, engine="cpu"))

    assert [kernel.__name__ for kernel, _ in launches] == ["rescale", last]
    for kernel, signature in launches:
        assert compile_for(kernel, signature, (9, 0), tmp_path).spilled_bytes == 0


@pytest.mark.parametrize("name", [*EVERY_KIND, *TUNED])
def test_a_saved_model_answers_as_before(name, tmp_path):
    X, (y,), test, _ = problem(60, 4, 3, n_sets=1)
    X[::7, 1] = test[::3, 2] = np.nan

    model = gpucurve.train(X, y, classifier=name, output=tmp_path / "model.h5")
    loaded = gpucurve.load(tmp_path / "model.h5")

    np.testing.assert_array_equal(loaded.predict_proba(test), model.predict_proba(test))
    np.testing.assert_allclose(loaded.predict_proba(test).sum(axis=1), 1)
    assert repr(loaded) == f"<Model: {name} on 60 patients, 4 features, 3 classes>"


def test_rows_are_imputed_and_scaled_by_the_training_rows():
    scaling = Scaling.of(CPU, np.array([[1.0, 5], [3, 5]]))

    assert scaling.apply(CPU, np.array([[np.nan, 9], [4, 5]])).tolist() == [[0, 0], [2, 0]]


@pytest.mark.parametrize("metric", ["balanced_error", "error"])
def test_probabilities_are_true_at_the_real_prevalence(metric):
    """The classes are drawn equally, but the weights say that one row in twenty is positive."""
    rng, y = np.random.default_rng(0), np.tile([0, 1], 4000)
    X = rng.normal(size=(len(y), 1)) + 3 * y[:, None]
    dataset = dataset_from_arrays(X, y, np.arange(len(y)) // 200)
    dataset = replace(dataset, weights=np.where(y, 1.0, 19.0))
    grid = np.linspace(-1, 5, 10)

    model = gpucurve.train(dataset, classifier="svm-linear", metric=metric)

    truth = expit(3 * grid - 4.5 - np.log(19))
    np.testing.assert_allclose(model.predict_proba(grid[:, None])[:, 1], truth, atol=0.05)
    np.testing.assert_allclose(model.training["prevalence"], [0.95, 0.05])


def test_knowing_a_patient_earns_no_confidence():
    """Each patient's rows are alike, and their label is a coin's: by row, kNN would be perfect."""
    rng, patients = np.random.default_rng(0), np.repeat(np.arange(120), 8)
    X = rng.normal(size=(120, 5))[patients] + rng.normal(size=(960, 5)) / 100

    model = gpucurve.train(X, patients % 2, patients, classifier="knn")

    assert model.training["held_out_error"] > 0.35
    assert abs(model.predict_proba(X) - 0.5).max() < 0.2


@pytest.mark.parametrize("name", ["logistic", "lasso", "svm-linear", "svm-linear:select=2"])
def test_coefficients_give_the_models_own_scores(name):
    X, (y,), test, _ = problem(80, 4, n_sets=1)
    table, labels = pd.DataFrame(3 * X + 7, columns=list("abcd")), np.take(["no", "yes"], y)

    model = gpucurve.train(table, labels, classifier=name)

    assert (list(model.coefficients.index), list(model.coefficients)) == ([*"abcd"], ["yes vs no"])
    rows = (3 * test + 7 - table.mean().to_numpy()) / table.std(ddof=0).to_numpy()
    first, second = model.fitted.scores(CPU, rows, 2).T
    expected = second if "svm" in name else second - first
    got = rows @ model.coefficients["yes vs no"] + model.intercepts["yes vs no"]
    np.testing.assert_allclose(got, expected, atol=1e-4)


def test_the_coefficients_of_several_classes_are_scikit_learns():
    X, (y,), _, _ = problem(80, 4, 3, n_sets=1)

    model = gpucurve.train(X, y, classifier="logistic:C=0.5")

    reference = LogisticRegression(alpha=2, class_weight="balanced", tol=1e-8).fit(scale(X), y)
    np.testing.assert_allclose(model.coefficients[["0", "1", "2"]].T, reference.coef_, atol=1e-3)
    pairs = gpucurve.train(X, y, classifier="svm-linear").coefficients
    assert list(pairs) == ["1 vs 0", "2 vs 0", "2 vs 1"]
    assert gpucurve.train(X, y, classifier="knn").coefficients is None


def test_train_prints_what_was_tuned_and_the_coefficients(tmp_path, capsys):
    X, (y,), _, _ = problem(60, 30, n_sets=1)
    table = pd.DataFrame(X).add_prefix("noise ").assign(sphericity=X[:, 0] - 4 * y, label=y)
    table.to_csv(path := tmp_path / "pilot.csv", index=False)

    main(["train", str(path), "--classifier", "lasso:select=5", "-o", str(tmp_path / "model.h5")])

    out, model = capsys.readouterr().out, gpucurve.load(tmp_path / "model.h5")
    assert f"tuning chose C = {model.training['tuned']['C']:.4g}\n" in out
    assert f"{np.count_nonzero(model.coefficients)} of 31 features have a coefficient" in out
    assert re.search(r"1 vs 0\n +sphericity +-\d", out)


def test_columns_are_found_by_name():
    X, (y,), _, _ = problem(30, 3, n_sets=1)
    table = pd.DataFrame(X, columns=["a", "b", "c"])
    model = gpucurve.train(table, y, classifier="knn")

    shuffled = table[["c", "a", "b"]].assign(site="north")

    np.testing.assert_array_equal(model.predict_proba(shuffled), model.predict_proba(X))
    with pytest.raises(gpucurve.InputError, match="lacks the features 'b'"):
        model.predict(table[["a", "c"]])
    with pytest.raises(gpucurve.InputError, match="takes 3 features"):
        model.predict(X[:, :2])


def test_no_file_is_replaced_unasked(tmp_path):
    X, (y,), _, _ = problem(30, 3, n_sets=1)
    model = gpucurve.train(X, y, classifier="knn", output=(path := tmp_path / "model.h5"))
    (other := tmp_path / "notes.h5").write_text("mine")

    with pytest.raises(gpucurve.InputError, match="overwrite"):
        gpucurve.train(X, y, output=path)
    with pytest.raises(gpucurve.InputError, match="not a model file"):
        model.save(other, overwrite=True)
    with pytest.raises(gpucurve.InputError, match="is a finished model"):
        gpucurve.run(path)
    with pytest.raises(gpucurve.InputError, match="pickling"):
        gpucurve.train(X, y, classifier=LogisticRegression())
    model.save(path, overwrite=True)
    assert other.read_text() == "mine"


@pytest.mark.parametrize(
    ("name", "array", "value"),
    [
        ("tree", "nodes", (0, 0)),
        ("tree", "nodes", (9, 1)),
        ("knn", "labels", 7),
        ("boost", "classes", 2),
        ("boost", "nodes", (0, 0)),
        ("logistic:select=2", "features", 3),
    ],
)
def test_a_damaged_or_newer_file_is_refused(name, array, value, tmp_path):
    X, (y,), _, _ = problem(30, 3, n_sets=1)
    gpucurve.train(X, y, classifier=name, output=(path := tmp_path / "model.h5"))

    with h5py.File(path, "r+") as file:
        file["fitted"][array][0] = value
    with pytest.raises(gpucurve.InputError, match="damaged"):
        gpucurve.load(path)
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] = 99
    with pytest.raises(gpucurve.InputError, match="Upgrade"):
        gpucurve.load(path)
