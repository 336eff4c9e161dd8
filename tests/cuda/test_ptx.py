"""Every kernel that a study launches compiles for a real GPU."""

from unittest import mock

import numpy as np
import pytest

import gpucurve
from gpucurve_kernels.svm import rbf
from gpucurve_kernels.svm.smo import solve
from tests.cuda.compiling import compile_for, launches_of
from tests.kernels.problems import problem

pytestmark = pytest.mark.ptx

pytest.importorskip("numba_cuda", reason='needs the "ptx" extra')


def studies():
    for n_classes in (2, 3):
        X, (y,), _, _ = problem(60, 3, n_classes, n_sets=1)
        gpucurve.run(X, y, classifiers="all", repeats=2, permutations=1, engine="cpu")
    with mock.patch.object(rbf, "holds_gram", return_value=False):
        gpucurve.fit_predict("svm-rbf", X, y, X, engine="cpu")


@pytest.fixture(scope="module")
def launches():
    return launches_of(studies)


@pytest.mark.parametrize("capability", [(8, 0), (9, 0)])
def test_every_kernel_assembles_without_spills(launches, capability, tmp_path):
    modules = {kernel.__module__.rpartition(".")[2] for kernel, _ in launches}
    assert modules >= {"subsets", "smo", "interior_point", "neighbours", "single", "bins", "forest"}
    assert modules >= {"line_search", "ridge", "lasso", "boosting"}

    for kernel, signature in launches:
        report = compile_for(kernel, signature, capability, tmp_path)

        name = f"{kernel.__module__}.{kernel.__name__}"
        print(f"{name}: {report.registers} registers, {len(report.float64_steps())} float64 steps")
        assert report.spilled_bytes == 0, name


def test_the_smo_loop_shuffles_and_has_no_float64(tmp_path):
    from numba.cuda.typing.typeof import typeof

    vector, one = np.zeros(8, np.float32), np.float32(1)
    arguments = np.zeros((8, 8), np.float32), vector, 100, one

    report = compile_for(smo_alone, tuple(map(typeof, arguments)), (9, 0), tmp_path)

    assert "shfl.sync" in report.ptx
    assert "f32" in report.ptx
    assert report.float64_steps() == []


def smo_alone(gram, v, steps, overshoot):
    solve(gram, v, v, steps, overshoot, v, v, v, v)
