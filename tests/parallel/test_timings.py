"""``auto`` takes a GPU only where this machine's own trials say that it will win."""

import os

import numpy as np
import pytest

import gpucurve
from gpucurve.parallel import devices, timings
from gpucurve.parallel.timings import Multiple, Trial, target_for
from gpucurve_kernels import cache
from gpucurve_kernels.target import CPU
from tests.cuda.image_checks import write_cohort
from tests.image_files import noise
from tests.parallel.stopwatch import Stopwatch


@pytest.fixture
def stopwatch(simulated_gpu, monkeypatch, tmp_path):
    """The GPU takes 3 s to start, and is then ten times as quick as one core."""
    simulated_gpu.seconds_to_start = 3.0
    return Stopwatch(monkeypatch, tmp_path, lambda _, where: 1.0 if where == "cpu" else 0.1)


def takes_the_gpu(core_seconds, n_threads):
    steps = [Multiple(Trial("a step", print), core_seconds)]
    return target_for("auto", None, steps, n_threads) is not CPU


def test_the_gpu_must_beat_all_the_threads_and_make_up_for_its_start(stopwatch):
    assert takes_the_gpu(1000, n_threads=4)
    assert not takes_the_gpu(1000, n_threads=16)
    assert takes_the_gpu(40, n_threads=4)
    assert not takes_the_gpu(20, n_threads=4)
    assert not takes_the_gpu(1000, n_threads=None)


def test_trials_are_made_once_and_on_the_gpu_only_for_a_long_job(stopwatch, monkeypatch):
    assert not takes_the_gpu(10, n_threads=1)
    assert stopwatch.tried == [("a step", "cpu")]

    assert takes_the_gpu(100, n_threads=1)
    assert takes_the_gpu(10, n_threads=1)
    assert stopwatch.tried == [("a step", "cpu"), ("a step", "cuda")]

    monkeypatch.setattr(devices, "_find_cuda", lambda: pytest.fail("The GPU was started."))
    assert not takes_the_gpu(1000, n_threads=16)


def test_a_gpu_that_fails_its_trial_is_passed_over(simulated_gpu, monkeypatch, tmp_path):
    def seconds(name, where):
        if where == "cuda":
            raise MemoryError("out of memory")
        return 1.0

    Stopwatch(monkeypatch, tmp_path, seconds)

    with pytest.warns(RuntimeWarning, match="failed in a short trial: out of memory"):
        assert not takes_the_gpu(100, n_threads=1)


def test_another_gpu_is_tried_for_itself(stopwatch, monkeypatch):
    for device in "01":
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", device)
        takes_the_gpu(100, n_threads=1)

    assert stopwatch.tried.count(("a step", "cuda")) == 2


def test_a_cache_that_is_damaged_or_cannot_be_written_costs_only_time(
    stopwatch, monkeypatch, tmp_path
):
    takes_the_gpu(100, n_threads=1)
    for path in (tmp_path / "gpucurve").iterdir():
        path.write_bytes(b"\xff")
    assert takes_the_gpu(100, n_threads=1)

    monkeypatch.setattr(cache, "cache_folder", lambda: path / "under a file")
    assert takes_the_gpu(100, n_threads=1)
    assert len(stopwatch.tried) == 6


def test_cupy_gets_a_cache_where_its_own_cannot_be_written(monkeypatch, tmp_path):
    (tmp_path / "a file").touch()
    for folder, is_kept in ((tmp_path / "new", True), (tmp_path / "a file" / "new", False)):
        monkeypatch.setenv("CUPY_CACHE_DIR", str(folder))

        devices._give_cupy_a_cache()

        assert (os.environ["CUPY_CACHE_DIR"] == str(folder)) == is_kept
        assert os.access(os.environ["CUPY_CACHE_DIR"], os.W_OK)


@pytest.mark.simulator
@pytest.mark.parametrize("gpu_wins", [False, True])
def test_images_go_to_whichever_is_quicker(simulated_gpu, monkeypatch, tmp_path, gpu_wins):
    manifest = write_cohort(tmp_path, [noise(6, 8, seed=seed) for seed in range(6)])
    options = {"unit": "pixel", "features": "intensity,smooth_2", "workers": 1}
    model = gpucurve.train(manifest, classifier="knn", engine="cpu", **options)
    monkeypatch.setattr(timings, "FEWEST_TRIALS", 0)
    Stopwatch(monkeypatch, tmp_path, lambda _, where: 1e6 if where == "cpu" or not gpu_wins else 1)

    assert (gpucurve.extract(manifest, **options).settings["engine"] == "cuda") == gpu_wins
    for use in (
        lambda: gpucurve.probability_map(model, tmp_path / "image0.tif", workers=1),
        lambda: gpucurve.predict(model, tmp_path / "image0.tif", tmp_path / "maps", workers=1),
        lambda: model.predict(np.ones((30, 2))),
        lambda: gpucurve.pixel_texture(noise(4, 4), engine="auto"),
    ):
        simulated_gpu.launched.clear()
        use()
        assert bool(simulated_gpu.launched) == gpu_wins


@pytest.mark.parametrize(("unit", "side"), [("pixel", 8), ("region", 60)])
def test_the_trials_of_images_run(monkeypatch, tmp_path, unit, side):
    manifest = write_cohort(tmp_path, [noise(side, side, seed=seed) for seed in range(6)])
    monkeypatch.setattr(cache, "cache_folder", lambda: tmp_path / "gpucurve")
    monkeypatch.setattr(devices, "gpu_is_installed", lambda: True)
    monkeypatch.setattr(timings, "FEWEST_TRIALS", 0)
    model = gpucurve.train(manifest, unit=unit, classifier="knn", engine="cpu")

    gpucurve.probability_map(model, tmp_path / "image0.tif")
    gpucurve.region_texture(noise(side, side), size=8, engine="auto")

    assert [float(it.read_text()) > 0 for it in (tmp_path / "gpucurve").iterdir()] == [True] * 3
