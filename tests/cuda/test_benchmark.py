"""The GPU benchmark must work at the first try on a bare machine, where time is short."""

import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks import gpu

ABSENT = "pandas pyarrow matplotlib rich hypothesis greenlet PIL tifffile SimpleITK shapely dask"


@pytest.mark.simulator
def test_a_row_of_the_table(simulated_gpu, monkeypatch):
    monkeypatch.setattr(gpu, "find_spec", lambda name: None)

    cells = gpu.row(gpu.pilot(42, 1), "knn", repeats=2, permutations=1).split(" | ")

    assert len(cells) == 6
    assert simulated_gpu.launched


def test_it_and_its_tests_need_only_the_libraries_that_it_lists():
    code = f"""
import sys
sys.modules.update(dict.fromkeys({ABSENT.split()}))
import gpucurve, numpy, pytest
from benchmarks import gpu
assert gpu.timed(gpu.pilot(42, 2), "knn", "cpu", 1, 1)[1].curves
gpucurve.pixel_texture(numpy.ones((9, 9)))
options = ["--collect-only", "--disable-plugin-autoload", "--confcutdir=tests/gpu"]
sys.exit(pytest.main([*options, "tests/gpu"]))
"""
    root = Path(gpu.__file__).parents[1]

    result = subprocess.run([sys.executable, "-c", code], cwd=root, capture_output=True, text=True)

    assert result.returncode == 0, result.stdout + result.stderr
