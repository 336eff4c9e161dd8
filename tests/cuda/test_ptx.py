"""Every kernel goes through the real launch path, and compiles for a real GPU."""

import ast
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import gpucurve_kernels
from gpucurve_kernels import cache
from gpucurve_kernels.cuda import CudaTarget
from gpucurve_kernels.cuda_arguments import flatten
from gpucurve_kernels.svm.smo import solve
from tests.cuda.compiling import DriverlessGpu, also_launched_on, as_on_device
from tests.gpu.every_kernel import use_every_kernel

pytestmark = pytest.mark.ptx

pytest.importorskip("numba_cuda", reason='needs the "ptx" extra')

ONLY_ON_THE_CPU = {"table_tree.py"}


def kernels_in_the_source():
    """Return the name of each function that is given to a `launch`."""
    for path in Path(gpucurve_kernels.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            is_launch = isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "launch"
            if is_launch and path.name not in ONLY_ON_THE_CPU:
                name = ast.unparse(node.args[0]).rpartition(".")[2]
                yield from ["step_one_logit", "step_many_logits"] if name == "_step" else [name]


@pytest.mark.parametrize(("capability", "long_loop"), [("80", 10**9), ("90", 1)])
def test_every_kernel_assembles_without_spills(capability, long_loop, capsys):
    gpu = DriverlessGpu(capability)
    gpu.long_loop = long_loop

    with also_launched_on(gpu):
        use_every_kernel("cpu")

    with capsys.disabled():
        print(f"\nsm_{capability:<37} lanes  registers  resident warps  spilled bytes")
        for it in gpu.reports:
            counts = f"{it.lanes:6}{it.registers:11}{it.resident_warps:16}{it.spilled_bytes:15}"
            print(f"{it.name:40}{counts}")
    assert {it.name.rpartition(".")[2] for it in gpu.reports} == set(kernels_in_the_source())
    assert [it.name for it in gpu.reports if it.spilled_bytes] == []
    large = {it.name for it in gpu.reports if it.registers > 128}
    assert "trees.boosting.boost" in large
    assert capability == "80" or all(name.startswith("trees.") for name in large)


def test_the_smo_loop_shuffles_and_has_no_float64():
    gpu, gram, vector = DriverlessGpu(), np.zeros((8, 8), np.float32), np.zeros(8, np.float32)

    gpu.launch(smo_alone, 1, *as_on_device((gram, vector, 100, np.float32(1))))

    (report,) = gpu.reports
    assert "shfl.sync" in report.ptx
    assert "f32" in report.ptx
    assert report.float64_steps() == []


def smo_alone(gram, v, steps, overshoot):
    solve(gram, v, v, steps, overshoot, v, v, v, v)


def count_in_every_way(out):
    digits = 0
    for number in range(3):
        digits = 10 * digits + number + 1
    for number in range(4, 6):
        digits = 10 * digits + number
    for number in range(6, 9, 2):
        digits = 10 * digits + number
    for number in range(2, -1, -1):
        digits = 10 * digits + number
    for number in range(5, 5):
        digits = 10 * digits + number
    for number in range(-1):
        digits = 10 * digits + number
    out[0] = digits


def test_a_compiled_range_counts_as_pythons_does():
    """The bounds are constants, so the compiler works out the answer and writes it in the code."""
    gpu, out = DriverlessGpu(), np.zeros(1, np.int64)

    gpu.launch(count_in_every_way, 1, as_on_device(out))

    count_in_every_way(out)
    assert out[0] == 1234568210
    assert str(out[0]) in gpu.reports[0].ptx


def test_an_array_is_passed_as_numba_cuda_would_pass_it():
    from numba.cuda.datamodel import default_manager
    from numba.cuda.typing.typeof import typeof

    array, parameters = np.zeros((6, 5), np.float32)[::2], []
    fields = {
        "nitems": [15], "itemsize": [4], "data": [array.ctypes.data],
        "shape": [3, 5], "strides": [40, 4], "meminfo": [0], "parent": [0],
    }  # fmt: skip

    kind = flatten(as_on_device(array), parameters)

    assert not kind.is_contiguous
    assert parameters == [
        it for name in default_manager[typeof(array)]._fields for it in fields[name]
    ]


def test_a_kernel_is_compiled_once_for_each_kind_of_argument(monkeypatch, tmp_path, caplog):
    monkeypatch.setattr(cache, "cache_folder", lambda: tmp_path)
    caplog.set_level("INFO", "gpucurve_kernels")

    for dtype in (np.int64, np.int64, np.float64):
        gpu = DriverlessGpu()
        gpu.get_function = lambda name: lambda *_: None
        gpu._load = partial(CudaTarget._load, gpu)
        gpu.launch(count_in_every_way, 1, as_on_device(np.zeros(1, dtype)))

    assert caplog.messages == ["Compiling count_in_every_way."] * 2
