"""The `cuda` engine's own host code and kernel source, on simulated lanes."""

import inspect
from dataclasses import replace

import numpy as np
import pytest

import gpucurve
from gpucurve.classifiers import SPECS
from gpucurve.classifiers.parsing import parse_classifier
from gpucurve.engines.kernel_engine import CPU_ENGINE, KernelEngine
from gpucurve_kernels import lanes
from gpucurve_kernels.cuda import CudaTarget
from gpucurve_kernels.lanes import LANES, lane, sync
from gpucurve_kernels.tallies import N_MARGINS
from tests.cuda.simulator import SimulatedGpu
from tests.kernels.problems import EVERY_KIND, TUNED, fits_of, predict, problem, stacked

pytestmark = pytest.mark.simulator

NO_PROBES = {"protocol": "paper", "sizes": [3, 5, 6]}  # so only the named classifier runs


@pytest.mark.parametrize("name", EVERY_KIND)
@pytest.mark.parametrize(
    ("n_lanes", "n_rows", "n_features", "n_classes"), [(4, 45, 5, 2), (8, 14, 9, 3), (32, 37, 2, 2)]
)
def test_cooperating_lanes_equal_the_cpu(name, n_lanes, n_rows, n_features, n_classes):
    n_sets = 5 if n_lanes == 4 else 2
    train, label_sets, test, _ = problem(n_rows, n_features, n_classes, n_sets, n_test=70)
    train[:, 0] = train[:, 0].round()
    gpu, classifier = SimulatedGpu(n_lanes), parse_classifier(name)

    got = KernelEngine("cuda", gpu).predict(classifier, fits_of(train, label_sets, test, gpu.xp))
    expected = CPU_ENGINE.predict(classifier, fits_of(train, label_sets, test))

    np.testing.assert_array_equal(got.classes.get(), expected.classes)
    np.testing.assert_allclose(got.scores.get(), expected.scores, atol=0.01)


@pytest.mark.parametrize("name", ["svm-linear", "svm-rbf", "logistic:C=1", "lasso:C=1"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_teams_of_several_warps_equal_the_cpu(name, n_classes):
    data = problem(40, 3, n_classes, n_sets=2, n_test=40)[:3]
    gpu = SimulatedGpu(lanes=2)
    gpu.long_loop = 1

    got = predict(name, fits_of(*data, gpu.xp), KernelEngine("cuda", gpu))

    np.testing.assert_array_equal(got.classes.get(), predict(name, fits_of(*data)).classes)


@pytest.mark.parametrize("name", TUNED)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_selection_and_tuning_equal_the_cpus(name, n_classes):
    fits = stacked([fits_of(*problem(n, 3, n_classes, n_sets=1, n_test=n)[:3]) for n in (4, 15)])
    gpu = SimulatedGpu(lanes=2)
    arrays = {key: gpu.xp.asarray(it) for key, it in vars(fits).items() if np.ndim(it)}

    got = predict(name, replace(fits, **arrays), KernelEngine("cuda", gpu))

    expected = predict(name, fits)
    for place, n_test in enumerate(fits.n_test):
        scores = (found[place, :n_test] for found in (got.scores.get(), expected.scores))
        np.testing.assert_allclose(*scores, atol=0.02, rtol=0.02)
    np.testing.assert_array_equal(got.selected.get(), expected.selected)


def test_boosting_on_several_groups_of_features_equals_the_cpu():
    train, label_sets, test, _ = problem(1100, 17, n_sets=1, n_test=20)
    train[:, 16] += 2 * label_sets[0]
    gpu, name = SimulatedGpu(), "boost:trees=1:leaves=3"

    got = predict(name, fits_of(train, label_sets, test, gpu.xp), KernelEngine("cuda", gpu))

    expected = predict(name, fits_of(train, label_sets, test))
    np.testing.assert_allclose(got.scores.get(), expected.scores, atol=1e-5)


def test_a_forest_of_many_rows_equals_the_cpu(simulated_gpu):
    data = problem(330, 2, 3, n_sets=1, n_test=20)[:3]

    got, expected = (
        gpucurve.fit_predict("forest:trees=3", *data, engine=e) for e in ("cuda", "cpu")
    )

    np.testing.assert_array_equal(got, expected)


def reverse(values, copy, careful):
    copy[lane()] = values[lane()]
    if careful:
        sync()
    values[lane()] = copy[LANES - 1 - lane()]


def diverge(values):
    if lane() == 0:
        sync()


def test_the_simulator_notices_a_missing_or_a_divergent_sync():
    gpu = SimulatedGpu()
    careful, careless = gpu.xp.arange(1, 5), gpu.xp.arange(1, 5)

    gpu.launch(reverse, 1, careful, gpu.xp.zeros(4), True)
    gpu.launch(reverse, 1, careless, gpu.xp.zeros(4), False)

    assert careful.tolist() == [4, 3, 2, 1] != careless.tolist()
    with pytest.raises(RuntimeError, match="diverged"):
        gpu.launch(diverge, 1, careful)


def test_every_primitive_has_a_cuda_version():
    from gpucurve_kernels.warp import PRIMITIVES

    functions = {name for name, _ in inspect.getmembers(lanes, inspect.isfunction)}

    assert functions - {
        "inlined",
        "optimised_alone",
        "any_order",
        "crowded",
        "__annotate__",
    } == set(PRIMITIVES)


def small_study(engine, **options):
    X, (y,), _, _ = problem(27, 3, n_sets=1)
    X[3, 1] = np.nan
    patients = np.repeat(np.arange(9), [2, 3, 4] * 3)
    options = {
        "classifiers": EVERY_KIND,
        "sizes": [3, 5, 8],
        "repeats": 4,
        "permutations": 1,
    } | options
    return gpucurve.run(X, y, patients, engine=engine, **options)


@pytest.mark.parametrize("protocol", ["resampled", "paper"])
def test_a_whole_study_equals_the_cpus(simulated_gpu, protocol):
    options = {"protocol": protocol, "sizes": [3, 5, 6]}

    got, expected = small_study("cuda", **options), small_study("cpu", **options)

    np.testing.assert_array_equal(got.record.mistakes.missed, expected.record.mistakes.missed)
    for name, counts in vars(expected.record.counts).items():
        np.testing.assert_array_equal(getattr(got.record.counts, name), counts, name)
    assert got.summary()["engine"] == "cuda"
    assert set(got.curves) == set(EVERY_KIND)
    assert {name.partition(":")[0] for name in EVERY_KIND} == set(SPECS)


def test_features_go_up_once_and_only_sums_come_back(install_gpu):
    few, many = SimulatedGpu(), SimulatedGpu()

    for gpu, repeats in ((few, 2), (many, 6)):
        install_gpu(gpu)
        small_study("cuda", classifiers="c45", repeats=repeats, permutations=0, **NO_PROBES)

    assert many.xp.sent.count((27, 3)) == 1
    assert many.xp.fetched == few.xp.fetched
    assert len(many.launched) == len(few.launched)


def test_stacks_are_sized_to_the_free_memory(install_gpu):
    gpu = install_gpu(SimulatedGpu(free_bytes=30_000))

    got = small_study("cuda", classifiers="knn")

    assert [name for name, _ in gpu.launched].count("standardise") > 3
    assert got.to_frame().equals(small_study("cpu", classifiers="knn").to_frame())


@pytest.mark.parametrize("limit", [1400, 2500])
def test_out_of_memory_means_a_smaller_launch(simulated_gpu, monkeypatch, limit):
    zeros, refused = simulated_gpu.xp.zeros, []

    def scarce(shape, dtype=float):
        if np.prod(shape) * np.dtype(dtype).itemsize > limit and N_MARGINS not in np.ravel(shape):
            refused.append(shape)
            raise MemoryError
        return zeros(shape, dtype)

    monkeypatch.setattr(simulated_gpu.xp, "zeros", scarce, raising=False)

    got = small_study("cuda", classifiers="tree", **NO_PROBES)

    assert refused
    assert got.to_frame().equals(small_study("cpu", classifiers="tree", **NO_PROBES).to_frame())


def test_device_arrays_are_accepted(simulated_gpu):
    data = problem(20, 3, n_sets=2, n_test=10)[:3]
    on_device = [simulated_gpu.xp.asarray(array) for array in data]
    expected = gpucurve.fit_predict("knn", *data, engine="cpu")
    options = {"classifiers": "knn", "repeats": 2, "permutations": 0, "engine": "cpu"}

    for engine in ("cuda", "cpu"):
        np.testing.assert_array_equal(
            gpucurve.fit_predict("knn", *on_device, engine=engine), expected
        )
    study = gpucurve.run(on_device[0], on_device[1][0], **options)
    assert study.summary() == gpucurve.run(data[0], data[1][0], **options).summary()


def test_a_launch_is_never_larger_than_the_device_or_its_memory():
    gpu = SimulatedGpu(teams=32, free_bytes=1000)

    assert CudaTarget.n_teams(gpu, 10**6) == 32
    assert CudaTarget.n_teams(gpu, 10**6, scratch_bytes=100) == 4
    assert CudaTarget.n_teams(gpu, 2) == 2


def test_an_svm_in_blocks_equals_the_cpus(simulated_gpu, monkeypatch):
    monkeypatch.setattr("gpucurve_kernels.svm.rbf.holds_gram", lambda *_: False)
    monkeypatch.setattr("gpucurve_kernels.svm.blocks.BLOCK_ROWS", 12)
    data = problem(30, 3, n_sets=2, n_test=40)[:3]

    got, expected = (gpucurve.fit_predict("svm-rbf", *data, engine=it) for it in ("cuda", "cpu"))

    np.testing.assert_array_equal(got, expected)
    assert "improve" in dict(simulated_gpu.launched)
