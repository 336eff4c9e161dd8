"""Texture and extraction on the `cuda` engine: simulated and compiled."""

import pytest

import gpucurve
from gpucurve_kernels import texture
from tests.cuda.compiling import compile_for, launches_of
from tests.cuda.image_checks import assert_extraction_equals_the_cpu, assert_texture_equals_the_cpu
from tests.cuda.simulator import SimulatedGpu
from tests.image_files import Cohort, left_part, noise, stained

IMAGES = {"pixel": noise(4, 14, 16), "region": stained(12, 18)}


@pytest.mark.simulator
@pytest.mark.parametrize(("n_lanes", "levels"), [(4, 256), (32, 32)])
def test_simulated_lanes_give_the_texture_of_the_cpu(install_gpu, n_lanes, levels):
    gpu = install_gpu(SimulatedGpu(n_lanes))

    assert_texture_equals_the_cpu(noise(11, 13), 4, levels)

    assert {name for name, _ in gpu.launched} == {"describe_windows"}


@pytest.mark.simulator
@pytest.mark.parametrize("unit", IMAGES)
def test_a_simulated_extraction_equals_the_cpu(install_gpu, tmp_path, unit):
    gpu = install_gpu(SimulatedGpu())

    assert_extraction_equals_the_cpu(tmp_path, unit, IMAGES[unit], region_size=6, rows_per_class=5)

    assert gpu.launched


@pytest.mark.simulator
@pytest.mark.parametrize("is_faulty", [False, True])
def test_a_gpu_is_checked_before_it_measures(install_gpu, monkeypatch, tmp_path, is_faulty):
    gpu = install_gpu(SimulatedGpu(), check=True)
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
