"""Texture and extraction on the `cuda` engine: simulated, compiled, and on a real device."""

from types import SimpleNamespace

import numpy as np
import pytest

import gpucurve
from gpucurve_kernels import texture
from tests.cuda.compiling import compile_for, launches_of
from tests.cuda.simulator import SimulatedGpu, _on_device
from tests.images.files import Cohort, left_part, noise, stained

IMAGES = {"pixel": noise(4, 14, 16), "region": stained(12, 18)}


def gpu_with_fft():
    gpu = SimulatedGpu()
    gpu.xp.fft = SimpleNamespace(fft2=_on_device(np.fft.fft2))
    return gpu


def assert_texture_equals_the_cpu(image, size, levels):
    image = np.where(image == 77, np.nan, image)
    for function, side in [(gpucurve.pixel_texture, 5), (gpucurve.region_texture, size)]:
        got, expected = (function(image, side, levels, engine=e) for e in ("cuda", "cpu"))
        np.testing.assert_allclose(got, expected, rtol=1e-5, atol=1e-5)


def assert_extraction_equals_the_cpu(folder, unit, image, **options):
    shape = image.shape if unit == "pixel" else image.shape[:2]
    cohort = Cohort(folder).add(image, mask=left_part(shape, shape[-1] // 2))

    got, expected = (
        cohort.extract(unit, features="all", engine=e, **options) for e in ("cuda", "cpu")
    )

    assert (got.settings["engine"], expected.settings["engine"]) == ("cuda", "cpu")
    # A last-bit difference can carry a pixel over the edge of a grey level.
    assert (
        np.isclose(got.features, expected.features, rtol=1e-3, atol=1e-3).mean(axis=0).min() > 0.95
    )


@pytest.mark.simulator
@pytest.mark.parametrize(("n_lanes", "levels"), [(4, 256), (32, 32)])
def test_simulated_lanes_give_the_texture_of_the_cpu(install_gpu, n_lanes, levels):
    gpu = install_gpu(SimulatedGpu(n_lanes))

    assert_texture_equals_the_cpu(noise(11, 13), 4, levels)

    assert {name for name, _ in gpu.launched} == {"describe_windows"}


@pytest.mark.simulator
@pytest.mark.parametrize("unit", IMAGES)
def test_a_simulated_extraction_equals_the_cpu(install_gpu, tmp_path, unit):
    gpu = install_gpu(gpu_with_fft())

    assert_extraction_equals_the_cpu(tmp_path, unit, IMAGES[unit], region_size=6, rows_per_class=5)

    assert gpu.launched


@pytest.mark.simulator
@pytest.mark.parametrize("is_faulty", [False, True])
def test_a_gpu_is_checked_before_it_measures(install_gpu, monkeypatch, tmp_path, is_faulty):
    gpu = install_gpu(gpu_with_fft(), check=True)
    cohort = Cohort(tmp_path).add(noise(4, 4), mask=left_part((4, 4), 2))
    if is_faulty:
        monkeypatch.setattr(gpu.xp, "hypot", gpu.xp.add, raising=False)
        assert "disagreed with the CPU" in cohort.refusal(engine="cuda")
    else:
        assert cohort.extract(engine="auto").settings["engine"] == "cuda"


@pytest.mark.ptx
@pytest.mark.parametrize("capability", [(8, 0), (9, 0)])
def test_the_texture_kernel_assembles_without_spills(capability, tmp_path):
    pytest.importorskip("numba_cuda", reason='needs the "ptx" extra')
    ((kernel, signature),) = launches_of(lambda: gpucurve.pixel_texture(noise(8, 8)))

    assert kernel is texture.describe_windows
    assert compile_for(kernel, signature, capability, tmp_path).spilled_bytes == 0


@pytest.mark.gpu
@pytest.mark.parametrize("levels", [8, 32, 256])
def test_a_gpu_gives_the_texture_of_the_cpu(real_gpu, levels):
    assert_texture_equals_the_cpu(noise(700, 500), 30, levels)


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("unit", "image"), [("pixel", noise(40, 90, 100)), ("region", stained(600, 900))]
)
def test_an_extraction_on_a_gpu_equals_the_cpu(real_gpu, tmp_path, unit, image):
    assert_extraction_equals_the_cpu(tmp_path, unit, image, rows_per_class=500)
