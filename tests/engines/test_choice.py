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
from gpucurve.engines import choice, comparison
from gpucurve.engines.choice import choose, choose_together
from gpucurve.engines.trials import trials_of
from gpucurve.parallel import devices as targets
from gpucurve.parallel import timings
from gpucurve_kernels.target import CPU
from tests.cuda.simulator import SimulatedGpu
from tests.kernels.problems import problem
from tests.parallel.stopwatch import Stopwatch


def load_of(n_train, n_labellings=51, n_batches=50):
    return Workload(
        n_train=n_train, n_test=100, n_features=14, n_classes=2,
        n_labellings=n_labellings, n_batches=n_batches,
    )  # fmt: skip


def chosen(engine, name, n_train, n_threads=1, **fits):
    runner, reason = choose(engine, parse_classifier(name), load_of(n_train, **fits), n_threads)
    return runner.name, reason


@pytest.fixture(autouse=True)
def stopwatch(monkeypatch, tmp_path):
    """A GPU is 50 times as quick as a core when it is full, and no quicker at a few fits."""

    def seconds(name, where):
        (few, of_few), (_, of_many) = trials_of(SPECS[name.partition(",")[0]])
        return of_few if name == few.name else of_many / 50

    return Stopwatch(monkeypatch, tmp_path, seconds)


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
        ("svm-rbf", 10_000, "cuda", "quicker on the GPU"),
        ("knn", 2000, "cpu", "too small"),
        ("svm-rbf", 19_000, "cuml", "memory"),
        ("svm-rbf", 50_000, "cuml", "more than 20,000"),
        ("svm-linear", 100_000, "cuda", "quicker on the GPU"),
    ],
)
def test_auto_chooses_by_classifier_and_size(
    simulated_gpu, monkeypatch, name, n_train, engine, reason
):
    monkeypatch.setattr(choice, "cuml_is_installed", lambda: True)

    got, why = chosen("auto", name, n_train)

    assert got == engine
    assert reason in why


def test_auto_leaves_a_few_long_fits_to_the_cpu(simulated_gpu):
    assert chosen("auto", "boost", 10**6, n_labellings=1, n_batches=4)[0] == "cpu"
    assert chosen("auto", "boost", 10**6, n_labellings=1, n_batches=40)[0] == "cuda"


def test_auto_weighs_the_gpu_against_all_the_threads(simulated_gpu):
    assert chosen("auto", "forest", 5000, n_threads=4)[0] == "cuda"
    assert chosen("auto", "forest", 5000, n_threads=64)[0] == "cpu"
    assert "share one GPU" in chosen("auto", "forest", 5000, n_threads=None)[1]


def test_jobs_share_the_time_that_a_gpu_takes_to_start(simulated_gpu):
    forest, load = parse_classifier("forest"), load_of(2000)
    simulated_gpu.seconds_to_start = 1.5 * forest.seconds(load) * load.n_batches
    lone_fit = [(forest, load_of(2000, n_labellings=1, n_batches=1))]

    together = choose_together("auto", [[(forest, load)], [(forest, load)], lone_fit], 1)

    assert [it.engine.name for (it,) in together] == ["cuda", "cuda", "cpu"]
    assert chosen("auto", "forest", 2000) == ("cpu", choice.TOO_SMALL)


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
    monkeypatch.setattr(timings, "seconds_saved", lambda jobs, *_: [1.0] * len(jobs))
    monkeypatch.setattr(choice, "LEAST_SECONDS", 0)
    monkeypatch.setattr(Classifier, "n_bytes", lambda _, load: 2**40 if load.n_train > 5 else 1)
    monkeypatch.setattr(choice, "cuml_is_installed", lambda: False)

    summary, expected = small_study(sizes=[3, 5, 9]), small_study(sizes=[3, 5, 9], engine="cpu")

    knn = summary["classifiers"]["knn"]
    assert [(use["engine"], use["sizes"]) for use in knn["engines"]] == [
        ("cuda", [3, 5]),
        ("cpu", [9]),
    ]
    assert knn["mean_error"] == expected["classifiers"]["knn"]["mean_error"]


@pytest.mark.simulator
def test_the_check_uses_scratch_space_again_and_both_widths_of_team(install_gpu, monkeypatch):
    gpu, launches = install_gpu(SimulatedGpu(), check=True), []

    def launch(target, kernel, n_teams, lanes, arguments, real=SimulatedGpu._launch):
        launches.append((kernel.__name__, n_teams, lanes))
        real(target, kernel, n_teams, lanes, arguments)

    monkeypatch.setattr(SimulatedGpu, "_launch", launch)

    chosen("cuda", "svm-rbf", 10_000)

    solvers = {("solve_all", 1, gpu.lanes), ("solve_all", 1, 8), ("improve", 1, gpu.wide_lanes)}
    assert {it for it in launches if it[0] in ("solve_all", "improve")} == solvers


@pytest.mark.simulator
def test_a_gpu_is_checked_once(install_gpu):
    gpu = install_gpu(SimulatedGpu(), check=True)

    chosen("cuda", "knn", 30)
    n_launches = len(gpu.launched)
    chosen("cuda", "knn", 60)

    assert len(gpu.launched) == n_launches > 0


@pytest.mark.simulator
def test_a_gpu_that_disagrees_is_not_used(broken_knn, monkeypatch):
    monkeypatch.setattr(choice, "LEAST_SECONDS", 0)
    monkeypatch.setattr(timings, "FIRST_LOOK_SECONDS", 0)

    with pytest.raises(gpucurve.InputError, match="disagreed with the CPU"):
        small_study(engine="cuda")
    with pytest.warns(RuntimeWarning, match="disagreed with the CPU"):
        summary = small_study()

    assert summary["engine"] == "cpu"
    assert "disagreed" in summary["classifiers"]["knn"]["engines"][0]["reason"]


def test_a_gpu_that_cannot_compile_is_reported(install_gpu, monkeypatch):
    gpu = install_gpu(SimulatedGpu(), check=True)
    monkeypatch.setattr(gpu, "_build", lambda *_: {}["libNVVM"])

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


@pytest.mark.simulator
def test_the_benchmark_prints_a_table_and_renews_the_trials(
    broken_knn, stopwatch, monkeypatch, capsys
):
    monkeypatch.setattr("gpucurve.engines.inventory.inventory", list)
    monkeypatch.setattr(comparison, "PILOT", (8, 2, 2))
    monkeypatch.setattr(comparison, "REPEATS", 1)
    monkeypatch.setattr(comparison, "PERMUTATIONS", 1)
    monkeypatch.setattr(comparison, "SPECS", {name: SPECS[name] for name in ("knn", "tree")})

    assert main(["info", "--benchmark"]) == 0

    *_, knn, tree = capsys.readouterr().out.splitlines()
    assert "failed its check" in knn
    assert tree.startswith("| `tree` | 10 |")
    assert tree.endswith("| 0.000% |")
    assert [where for _, where in stopwatch.tried] == ["cpu", "cuda", "cuda"]


def test_the_benchmark_without_a_gpu_says_what_to_install(no_gpu, capsys):
    assert main(["info", "--benchmark"]) == 2
    assert "pip install" in capsys.readouterr().err


def test_importing_and_a_small_study_touch_no_gpu_library():
    code = (
        "import sys, json, gpucurve; before = list(sys.modules);"
        "gpucurve.run([[i] for i in range(8)], [0, 1] * 4, classifiers='knn');"
        "print(json.dumps([before, list(sys.modules)]))"
    )

    before, after = json.loads(subprocess.check_output([sys.executable, "-c", code]))

    assert not {"numpy", "numba"} & set(before)
    assert not {"cupy", "cuml", "numba.cuda"} & set(after)
