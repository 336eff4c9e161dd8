"""Run the hardware tests, then time the cuda engine beside one host core and a cuML loop.

    python benchmarks/gpu.py [--no-tests]

It runs from a clone, with only NumPy, SciPy, scikit-learn, Numba, numba-cuda, CuPy, h5py and
pytest installed, and makes its own data. The study has 50 patients of 50 rows and 14 features,
and trains on up to 2,000 rows. Times are of whole `gpucurve.run` calls, so transfers count, and
the slower engines run fewer repeats or labellings of the same study. It aims to end in 8 minutes.
"""

import os
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
PATHS = [str(ROOT), str(ROOT / "kernels")]
TEST_SECONDS = 300
KINDS = ["svm-linear", "svm-rbf", "knn", "c45", "tree", "forest", "boost", "logistic", "lasso"]


def pilot(n_patients, n_rows):
    rng = np.random.default_rng(0)
    patients = np.repeat(np.arange(n_patients), n_rows)
    y = rng.integers(2, size=len(patients))
    X = rng.normal(size=(len(y), 14)) + 0.5 * rng.normal(size=(n_patients, 14))[patients]
    X[:, :3] += y[:, None]
    return X, y, patients


def timed(data, kind, engine, repeats, permutations):
    """Return the seconds a fit, and the study. Counts come back to the host, which synchronises."""
    import gpucurve

    start = time.perf_counter()
    study = gpucurve.run(
        *data, classifiers=kind, sizes=[38, 39, 40], engine=engine, workers=1,
        repeats=repeats, permutations=permutations,
    )  # fmt: skip
    return (time.perf_counter() - start) / study.record.n_fits, study


def row(data, kind, repeats=50, permutations=50):
    first_use = 3 * timed(data, kind, "cuda", 1, 0)[0]
    timed(data, kind, "cpu", 1, 0)
    few = 1 if kind in ("forest", "boost") else min(repeats, 10)
    cpu, expected = timed(data, kind, "cpu", few, permutations)
    cuda, got = timed(data, kind, "cuda", repeats, permutations)
    ours, theirs = (study.record.mistakes for study in (got, expected))
    difference = (
        np.abs(ours.missed[:, :, : theirs.missed.shape[2]] - theirs.missed).sum()
        / theirs.tested.sum()
    )
    assert difference < 0.005, f"{kind}: the counts of mistakes differ by {difference:.2%} of rows"
    against_cuml = "-"
    if find_spec("cuml") and kind not in ("c45", "boost"):
        timed(data, kind, "cuml", 1, 0)
        against_cuml = f"{timed(data, kind, 'cuml', 1, min(permutations, 9))[0] / cuda:,.1f}x"
    return (
        f"| `{kind}` | {first_use:.1f} | {cuda * 1e3:.3g} | {cpu * 1e3:.3g} "
        f"| {cpu / cuda:,.1f}x | {against_cuml} |"
    )


def hardware_tests():
    command = [sys.executable, "-m", "pytest", "-q", "--confcutdir=tests/gpu", "tests/gpu"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([*PATHS, *sys.path])}
    try:
        return subprocess.run(command, cwd=ROOT, env=environment, timeout=TEST_SECONDS).returncode
    except subprocess.TimeoutExpired:
        print(f"The tests did not end in {TEST_SECONDS} s.")
        return 1


def main():
    sys.path[:0] = PATHS
    from gpucurve.parallel.devices import Unavailable, cuda_target

    try:
        print(cuda_target().describe(), flush=True)
    except Unavailable as problem:
        return str(problem.refusal("cuda"))
    status = 0 if "--no-tests" in sys.argv else hardware_tests()
    print("| Classifier | First use (s) | cuda (ms a fit) | One core (ms) | Ratio | cuML loop |")
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    for kind in KINDS:
        print(row(pilot(50, 50), kind), flush=True)
    return status


if __name__ == "__main__":
    sys.exit(main())
