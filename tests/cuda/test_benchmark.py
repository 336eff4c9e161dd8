"""The GPU benchmark must work at the first try on a bare machine, where time is short."""

import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks import gpu

ABSENT = "pandas pyarrow matplotlib rich hypothesis greenlet PIL tifffile SimpleITK shapely dask"


@pytest.mark.simulator
def test_a_row_of_the_table(simulated_gpu):
    options = gpu.PAPER | {"classifiers": "knn", "repeats": 2, "permutations": 1}

    cells = gpu.study_row("A table", (8, 1, 2), options).split(" | ")

    assert len(cells) == 5
    assert simulated_gpu.launched


def test_it_and_its_tests_need_only_the_libraries_that_it_lists():
    code = f"""
import sys
sys.modules.update(dict.fromkeys({ABSENT.split()}))
import gpucurve, numpy, pytest
from benchmarks import gpu
assert gpu.run((12, 2, 3), "cpu", gpu.PAPER | dict(classifiers="knn"))[1].curves
assert gpu.seconds_a_fit("knn", "cpu", 1, 1) > 0
gpucurve.pixel_texture(numpy.ones((9, 9)))
options = ["--collect-only", "--disable-plugin-autoload", "--confcutdir=tests/gpu"]
sys.exit(pytest.main([*options, "tests/gpu"]))
"""
    root = Path(gpu.__file__).parents[1]

    result = subprocess.run([sys.executable, "-c", code], cwd=root, capture_output=True, text=True)

    assert result.returncode == 0, result.stdout + result.stderr
