"""Time whole default studies: the cpu engine on one core and on two, and the sklearn engine.

    python benchmarks/studies.py [--equal-work] [DATA]

DATA is a folder that holds the tcga_lgg and ebhi_seg cohorts, each with a manifest.csv. With it,
`gpucurve run` is timed on those too, from the image files to the saved study.

With --equal-work, the two engines are compared under the paper's protocol, in which they make
exactly the same fits. scikit-learn has no C4.5, so `tree` takes its place.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer

import gpucurve
from gpucurve.classifiers.parsing import parse_classifiers
from gpucurve.engines.measurement import Measurement
from gpucurve.io.tables.sources import dataset_from_arrays
from gpucurve.parallel import runtime
from gpucurve.parallel.options import EngineOptions
from gpucurve.sampling.pilot import arrange_pilot
from gpucurve.sampling.settings import Settings

COHORTS = [("tcga_lgg", "pixel", 20), ("ebhi_seg", "region", 30)]
IN_BOTH = "svm-linear,svm-rbf,knn,tree"
PAPER_REPEATS = PAPER_PERMUTATIONS = 50


def timed(*data, **options):
    """Return the seconds to a forecast, and the measured errors."""
    start = time.perf_counter()
    study = gpucurve.run(*data, **options)
    study.forecast()
    return time.perf_counter() - start, [curve.mean_error for curve in study.curves.values()]


def table_of(n_patients):
    X, y = load_breast_cancer(return_X_y=True)
    pilot = np.random.default_rng(1).choice(len(y), n_patients, replace=False)
    return X[pilot], y[pilot]


def table_of_40():
    data = table_of(40)
    _, ours = timed(*data, engine="cpu")

    def rounds():
        return [[timed(*data, engine="cpu", workers=n)[0] for n in (1, 2)] for _ in range(15)]

    before, (loop, theirs) = rounds(), timed(*data, engine="sklearn", workers=1)
    one, two = np.median(before + rounds(), axis=0)
    np.testing.assert_allclose(ours, theirs, atol=0.005)
    cells = f"{one:.3f} | {two:.3f} | {one / two:.2f}x | {loop:.1f} | {loop / one:.0f}x"
    print(f"| 40 x 30 table | {cells} |")


def equal_work(title, dataset, repeats, permutations):
    """Time a whole study of ours, and only some of the main stage's fits by scikit-learn."""

    def whole():
        began = time.process_time()
        gpucurve.run(dataset, protocol="paper", classifiers=IN_BOTH, engine="cpu", workers=1)
        return time.process_time() - began

    def part(engine, repeats, permutations):
        settings = Settings(protocol="paper", repeats=repeats, permutations=permutations)
        design = settings.design(arrange_pilot(dataset, settings.seed))
        with runtime.start(EngineOptions(engine=engine, workers=1)) as started:
            began = time.process_time()
            totals = Measurement("", design, parse_classifiers(IN_BOTH), started).finish()
            return time.process_time() - began, design.settings.scored_by.loss(totals.counts())

    _, ours = part("cpu", repeats, 1)
    part("sklearn", 1, 0)  # imports
    before, (of_true, theirs) = whole(), part("sklearn", repeats, 0)
    of_all, _ = part("sklearn", repeats, permutations)
    one = (before + whole()) / 2
    np.testing.assert_allclose(ours[:3], theirs[:3], atol=0.005)  # trees break ties differently
    # A study fits the true labels for its curves and again beside the random ones. A loop need not.
    each_random = (of_all - 2 * of_true) / permutations
    loop = (of_true + PAPER_PERMUTATIONS * each_random) * PAPER_REPEATS / repeats
    print(f"| {title} | {one:.3g} | {loop:,.0f} | {loop / one:.0f}x |", flush=True)


def manifest_of(data, name, n_patients, folder):
    cases = pd.read_csv(data / name / "manifest.csv")
    patients = np.random.default_rng(1).choice(cases.patient.unique(), n_patients, replace=False)
    cases = cases[cases.patient.isin(patients)]
    cases = cases.assign(**{key: f"{data / name}/" + cases[key] for key in ("image", "mask")})
    cases.to_csv(manifest := Path(folder, "manifest.csv"), index=False)
    return manifest


def cohort(data, name, unit, n_patients):
    seconds = []
    with tempfile.TemporaryDirectory() as folder:
        manifest = manifest_of(data, name, n_patients, folder)
        command = [sys.executable, "-m", "gpucurve", "run", manifest, "--unit", unit]
        for place, option in enumerate(["--repeats=1", "--workers=1", "--workers=2"]):
            start = time.perf_counter()
            subprocess.run(
                [*command, "--engine=cpu", option, "-o", f"{folder}/{place}"],
                check=True,
                capture_output=True,
            )
            seconds.append(time.perf_counter() - start)
    _, one, two = seconds  # the first run compiles
    print(
        f"| {name}, {n_patients} patients, {unit}s | {one:.1f} | {two:.1f} | {one / two:.2f}x | | |"
    )


def default_studies(data):
    print(
        "| Study | One core (s) | Two cores (s) | Gain | `sklearn` engine, one core (s) | Ratio |"
    )
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    table_of_40()
    for arguments in COHORTS if data else []:
        cohort(data, *arguments)


def papers_studies(data):
    print("| The paper's protocol | `cpu` engine (s) | `sklearn` engine (s) | Ratio |")
    print("| --- | ---: | ---: | ---: |")
    equal_work("45 x 30 table", dataset_from_arrays(*table_of(45)), repeats=10, permutations=10)
    if data:
        with tempfile.TemporaryDirectory() as folder:
            pixels = gpucurve.extract(manifest_of(data, "tcga_lgg", 30, folder), unit="pixel")
        equal_work("tcga_lgg, 30 patients, pixels", pixels, repeats=1, permutations=3)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", nargs="?", type=lambda it: Path(it).resolve())
    parser.add_argument("--equal-work", action="store_true", help="time the paper's protocol")
    arguments = parser.parse_args()
    (papers_studies if arguments.equal_work else default_studies)(arguments.data)
