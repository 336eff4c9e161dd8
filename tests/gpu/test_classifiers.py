import shutil
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest

import gpucurve
from gpucurve.classifiers import SPECS
from tests.kernels.problems import TUNED, problem

pytestmark = pytest.mark.gpu

SHAPES = [(8, 30, 2), (33, 12, 3), (300, 1000, 2), (1000, 14, 2), (400, 6, 3)]


def agreement(engine, name, shape, **options):
    data = problem(*shape, n_sets=8, n_test=300)[:3]
    got, expected = (
        gpucurve.fit_predict(name, *data, engine=e, **options) for e in (engine, "cpu")
    )
    return np.mean(got == expected)


@pytest.mark.parametrize("name", SPECS)
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_cuda_agrees_with_the_cpu(name, shape, class_weight):
    assert agreement("cuda", name, shape, class_weight=class_weight) >= 0.995


@pytest.mark.parametrize("name", TUNED)
@pytest.mark.parametrize("shape", [(60, 8, 2), (200, 12, 3)])
def test_selection_and_tuning_agree_with_the_cpu(name, shape):
    assert agreement("cuda", name, shape) >= 0.995


@pytest.mark.skipif(not find_spec("cuml"), reason="needs cuML")
@pytest.mark.parametrize("name", ["svm-linear", "svm-rbf", "knn", "logistic:C=1", "lasso:C=1"])
@pytest.mark.parametrize("shape", SHAPES[2:])
def test_cuml_agrees_with_the_cpu(name, shape):
    assert agreement("cuml", name, shape) >= 0.995


def test_a_study_of_cupy_arrays_agrees_with_the_cpu(real_gpu):
    X, (y,), _, _ = problem(300, 8, n_sets=1)
    options = {"patients": np.arange(300) // 15, "classifiers": "all", "repeats": 5}

    got = gpucurve.run(real_gpu.xp.asarray(X), real_gpu.xp.asarray(y), engine="cuda", **options)
    expected = gpucurve.run(X, y, engine="cpu", **options)

    for name, curve in expected.curves.items():
        np.testing.assert_allclose(got.curves[name].mean_error, curve.mean_error, atol=0.005)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_counts_of_auc_and_dice_agree_with_the_cpu(n_classes):
    X, (y,), _, _ = problem(1200, 6, n_classes, n_sets=1)
    data = X, y, np.arange(1200) // 100
    options = {"classifiers": "svm-rbf,logistic,lasso,knn", "repeats": 10, "metric": "dice"}

    got, expected = (gpucurve.run(*data, engine=it, **options).record for it in ("cuda", "cpu"))

    for name in ("confusion", "training", "ranked", "overlap"):
        ours, theirs = getattr(got.counts, name), getattr(expected.counts, name)
        assert np.nansum(abs(ours - theirs)) <= 0.005 * np.nansum(theirs), name
    difference = abs(got.mistakes.missed - expected.mistakes.missed).sum()
    assert difference <= 0.005 * expected.mistakes.missed.sum()


def test_another_stream_gives_the_same_answer(real_gpu):
    with real_gpu.xp.cuda.Stream(non_blocking=True):
        assert agreement("cuda", "svm-rbf", (1000, 14, 2)) >= 0.995


@pytest.mark.skipif(not shutil.which("compute-sanitizer"), reason="needs compute-sanitizer")
@pytest.mark.parametrize("tool", ["memcheck", "synccheck"])
def test_compute_sanitizer_is_clean(tool):
    # Without CuPy's pool each array is an allocation of its own, whose bounds the tool can see.
    code = (
        "import cupy, numpy as np, gpucurve; cupy.cuda.set_allocator(None);"
        "X = np.random.default_rng(0).normal(size=(70, 3));"
        "gpucurve.run(X, np.arange(70) % 3, classifiers='all', repeats=2, permutations=1,"
        " sizes=[5, 20, 60], engine='cuda')"
    )
    command = [
        "compute-sanitizer",
        f"--tool={tool}",
        "--error-exitcode=9",
        sys.executable,
        "-c",
        code,
    ]

    result = subprocess.run(command, capture_output=True, text=True, check=False)

    assert result.returncode == 0, result.stdout[-4000:] + result.stderr[-2000:]


def test_an_svm_in_blocks_agrees_with_the_cpu():
    data = problem(7000, 8, n_sets=2, n_test=600)[:3]

    got, expected = (gpucurve.fit_predict("svm-rbf", *data, engine=it) for it in ("cuda", "cpu"))

    assert np.mean(got == expected) >= 0.995


@pytest.mark.parametrize("name", SPECS)
def test_a_trained_model_agrees_with_the_cpus(name):
    X, (y,), test, _ = problem(300, 6, 3, n_sets=1)

    got, expected = (
        gpucurve.train(X, y, classifier=name, engine=it).predict_proba(test, engine=it)
        for it in ("cuda", "cpu")
    )

    assert np.mean(abs(got - expected) < 0.02) >= 0.99
