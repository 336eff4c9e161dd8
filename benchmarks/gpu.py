"""Time the cuda engine beside one host core and, where it is installed, a loop over cuML.

    python benchmarks/gpu.py [--no-tests]

It runs the hardware tests, then what ``gpucurve info --benchmark`` does, then whole studies. It
runs from a clone, with only NumPy, SciPy, scikit-learn, Numba, numba-cuda, CuPy, h5py and pytest
installed, and makes its own data. Times include transfers, and exclude start-up and compilation.
"""

import multiprocessing
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PATHS = [str(ROOT), str(ROOT / "kernels")]
TEST_SECONDS = 900
PAPER = {"protocol": "paper", "metric": "balanced_error"}
STUDIES = {
    "30 patients of pixels, paper's protocol": ((30, 200, 16), PAPER),
    "30 patients of pixels, default": ((30, 200, 16), {}),
    "150 x 2,000 table, paper's protocol": ((150, 1, 2000), PAPER),
    "150 x 2,000 table, default": ((150, 1, 2000), {}),
    "40 x 30 table, default": ((40, 1, 30), {}),
}


def run(shape, engine, options):
    """Return the seconds of a whole `gpucurve.run`, and its study."""
    import gpucurve
    from gpucurve.engines.trials import synthetic_pilot

    pilot, start = synthetic_pilot(*shape), time.perf_counter()
    rows = pilot.features, pilot.labels, pilot.patient_index
    study = gpucurve.run(*rows, engine=engine, workers=1, **options)
    return time.perf_counter() - start, study


def study_row(title, shape, options):
    run(shape, "cpu", options | {"repeats": 1, "permutations": 1})
    core, expected = run(shape, "cpu", options)
    times, (got, *_) = zip(*(run(shape, "cuda", options) for _ in range(4)), strict=True)
    gpu = sorted(times[1:])[1]
    gap = abs(got.to_frame().mean_error - expected.to_frame().mean_error).max()
    assert gap < 0.005, f"{title}: the mean errors differ by {gap:.4f}"
    return f"| {title} | {got.record.n_fits:,} | {gpu:.3g} | {core:.3g} | {core / gpu:.1f} |"


def seconds_a_fit(name, engine, repeats, permutations):
    from gpucurve.classifiers.parsing import parse_classifier
    from gpucurve.engines.comparison import pixel_study, timed

    design, classifiers = pixel_study(repeats, permutations), [parse_classifier(name)]
    return min(timed(design, classifiers, engine).each_fit for _ in range(2))


def against_cuml():
    """Importing cuML takes away CuPy's memory pool, so it gets a process of its own."""
    from gpucurve.classifiers import SPECS

    print("\n| Classifier | cuML loop (µs a fit) | Ratio to cuda |\n| --- | ---: | ---: |")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as other:
        for name in (name for name, spec in SPECS.items() if "cuml" in spec.libraries):
            loop = other.submit(seconds_a_fit, name, "cuml", 1, 9).result()
            ratio = loop / seconds_a_fit(name, "cuda", 50, 50)
            print(f"| `{name}` | {1e6 * loop:,.0f} | {ratio:,.1f} |", flush=True)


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
    from gpucurve.engines.comparison import report
    from gpucurve.parallel.devices import Unavailable, cuda_target

    try:
        cuda_target()
    except Unavailable as problem:
        return str(problem.refusal("cuda"))
    status = 0 if "--no-tests" in sys.argv else hardware_tests()
    for line in report():
        print(line, flush=True)
    print(
        "\n| Study | Fits | GPU (s) | One core (s) | Ratio |\n| --- | ---: | ---: | ---: | ---: |"
    )
    for title, study in STUDIES.items():
        print(study_row(title, *study), flush=True)
    if find_spec("cuml"):
        against_cuml()
    else:
        print("\ncuML is not installed, and was not timed.")
    return status


if __name__ == "__main__":
    sys.exit(main())
