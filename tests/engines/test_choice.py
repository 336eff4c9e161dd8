"""Which engine runs, what the user is told, and the check before a GPU's first use."""

import json
import subprocess
import sys

import pytest

import gpucurve
from gpucurve.classifiers import SPECS
from gpucurve.classifiers.parsing import parse_classifier
from gpucurve.classifiers.spec import Classifier
from gpucurve.classifiers.workload import Workload
from gpucurve.cli import main
from gpucurve.engines import choice
from gpucurve.engines.choice import choose
from gpucurve.parallel import devices as targets
from gpucurve_kernels.target import CPU
from tests.cuda.simulator import SimulatedGpu
from tests.kernels.problems import problem


def chosen(engine, name, n_train):
    load = Workload(
        n_train=n_train, n_test=100, n_features=14, n_classes=2, n_labellings=51, n_batches=50
    )
    runner, reason = choose(engine, parse_classifier(name), load)
    return runner.name, reason


@pytest.fixture
def no_gpu(install_gpu, monkeypatch):
    monkeypatch.setattr(targets, "find_spec", lambda name: None)
    monkeypatch.setattr(choice, "cuml_is_installed", lambda: False)
    install_gpu(targets._find_cuda.__wrapped__())


@pytest.fixture
def broken_knn(install_gpu, monkeypatch):
    """A GPU whose kNN gives the wrong class."""

    def predict(target, fits, _right=SPECS["knn"].predict, **settings):
        answers = _right(target, fits, **settings)
        answers.classes[...] *= target is CPU
        return answers

    monkeypatch.setattr(SPECS["knn"], "predict", predict)
    return install_gpu(SimulatedGpu(), check=True)


def small_study(**options):
    X, (y,), _, _ = problem(12, 2, n_sets=1)
    return gpucurve.run(X, y, classifiers="knn", repeats=2, permutations=0, **options).summary()


@pytest.mark.parametrize(
    ("name", "n_train", "engine", "reason"),
    [
        ("svm-rbf", 30, "cpu", "too small"),
        ("svm-rbf", 2000, "cuda", "large job"),
        ("knn", 2000, "cpu", "too small"),
        ("svm-rbf", 19_000, "cuml", "memory"),
        ("svm-rbf", 50_000, "cuml", "more than 20,000"),
        ("svm-linear", 50_000, "cuda", "large job"),
    ],
)
def test_auto_chooses_by_classifier_and_size(
    simulated_gpu, monkeypatch, name, n_train, engine, reason
):
    monkeypatch.setattr(choice, "cuml_is_installed", lambda: True)

    got, why = chosen("auto", name, n_train)

    assert got == engine
    assert reason in why


@pytest.mark.parametrize(("name", "engine"), [("boost", "cpu"), ("logistic", "cuda")])
def test_auto_leaves_no_long_fit_to_a_lone_warp(simulated_gpu, name, engine):
    load = Workload(n_train=50_000, n_test=100, n_features=100, n_classes=30, n_labellings=1)

    assert choose("auto", parse_classifier(name), load).engine.name == engine


def test_auto_without_a_gpu_says_why(no_gpu):
    assert chosen("auto", "svm-rbf", 2000)[0] == "cpu"
    assert "cupy" in chosen("auto", "svm-rbf", 2000)[1]
    assert chosen("auto", "svm-rbf", 50_000)[0] == "cpu"


@pytest.mark.parametrize(("engine", "extra"), [("cuda", "cuda13"), ("cuml", "cuml13")])
@pytest.mark.parametrize("name", ["knn", "c45"])
def test_an_engine_that_was_named_never_falls_back(no_gpu, engine, extra, name):
    with pytest.raises(
        gpucurve.InputError, match=rf'{engine} engine cannot run.*install ".\[{extra}'
    ):
        chosen(engine, name, 30)


@pytest.mark.simulator
def test_a_study_may_mix_engines_and_records_each(simulated_gpu, monkeypatch):
    monkeypatch.setattr(
        Classifier, "seconds", lambda _, load, *__: 1.0 if load.n_train > 5 else 1e-6
    )

    summary, expected = small_study(sizes=[3, 5, 9]), small_study(sizes=[3, 5, 9], engine="cpu")

    knn = summary["classifiers"]["knn"]
    assert [(use["engine"], use["sizes"]) for use in knn["engines"]] == [
        ("cpu", [3, 5]),
        ("cuda", [9]),
    ]
    assert knn["mean_error"] == expected["classifiers"]["knn"]["mean_error"]


@pytest.mark.simulator
def test_a_gpu_is_checked_once(install_gpu):
    gpu = install_gpu(SimulatedGpu(), check=True)

    chosen("cuda", "knn", 30)
    n_launches = len(gpu.launched)
    chosen("cuda", "knn", 60)

    assert len(gpu.launched) == n_launches > 0


@pytest.mark.simulator
def test_a_gpu_that_disagrees_is_not_used(broken_knn, monkeypatch):
    monkeypatch.setattr(choice, "GPU_SECONDS", 0)

    with pytest.raises(gpucurve.InputError, match="disagreed with the CPU"):
        small_study(engine="cuda")
    with pytest.warns(RuntimeWarning, match="disagreed with the CPU"):
        summary = small_study()

    assert summary["engine"] == "cpu"
    assert "disagreed" in summary["classifiers"]["knn"]["engines"][0]["reason"]


def test_a_gpu_that_cannot_compile_is_reported(install_gpu, monkeypatch):
    gpu = install_gpu(SimulatedGpu(), check=True)
    monkeypatch.setattr(gpu, "_build", lambda kernel: {}["libNVVM"])

    with pytest.raises(gpucurve.InputError, match=r"failed on a small fixed problem.*libNVVM"):
        chosen("cuda", "knn", 30)


@pytest.mark.simulator
def test_info_shows_each_check(broken_knn, monkeypatch, capsys):
    monkeypatch.setattr(choice, "cuml_is_installed", lambda: False)

    assert main(["info"]) == 0

    out = capsys.readouterr().out
    assert "cuda: failed its check, on a simulated GPU" in out
    assert "problem: svm-linear, svm-rbf, c45, tree, forest, boost, lasso, logistic\n" in out
    assert "knn disagreed" in out
    assert "cuml: cannot run" in out
    assert "numba 0." in out


def test_importing_and_a_small_study_touch_no_gpu_library():
    code = (
        "import sys, json, gpucurve; before = list(sys.modules);"
        "gpucurve.run([[i] for i in range(8)], [0, 1] * 4, classifiers='knn');"
        "print(json.dumps([before, list(sys.modules)]))"
    )

    before, after = json.loads(subprocess.check_output([sys.executable, "-c", code]))

    assert not {"numpy", "numba"} & set(before)
    assert not {"cupy", "cuml", "numba.cuda"} & set(after)
