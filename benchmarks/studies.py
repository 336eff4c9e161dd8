"""Time whole default studies: the cpu engine on one core and on two, and the sklearn engine.

    python benchmarks/studies.py [DATA]

DATA is a folder that holds the tcga_lgg and ebhi_seg cohorts, each with a manifest.csv. With it,
`gpucurve run` is timed on those too, from the image files to the saved study.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer

import gpucurve

COHORTS = [("tcga_lgg", "pixel", 20), ("ebhi_seg", "region", 30)]


def timed(*data, **options):
    """Return the seconds to a forecast, and the measured errors."""
    start = time.perf_counter()
    study = gpucurve.run(*data, **options)
    study.forecast()
    return time.perf_counter() - start, [curve.mean_error for curve in study.curves.values()]


def table_of_40():
    X, y = load_breast_cancer(return_X_y=True)
    pilot = np.random.default_rng(1).choice(len(y), 40, replace=False)
    data = X[pilot], y[pilot]
    _, ours = timed(*data, engine="cpu")

    def rounds():
        return [[timed(*data, engine="cpu", workers=n)[0] for n in (1, 2)] for _ in range(15)]

    before, (loop, theirs) = rounds(), timed(*data, engine="sklearn", workers=1)
    one, two = np.median(before + rounds(), axis=0)
    np.testing.assert_allclose(ours, theirs, atol=0.005)
    cells = f"{one:.3f} | {two:.3f} | {one / two:.2f}x | {loop:.1f} | {loop / one:.0f}x"
    print(f"| 40 x 30 table | {cells} |")


def cohort(data, name, unit, n_patients):
    cases = pd.read_csv(data / name / "manifest.csv")
    patients = np.random.default_rng(1).choice(cases.patient.unique(), n_patients, replace=False)
    cases = cases[cases.patient.isin(patients)]
    cases = cases.assign(**{key: f"{data / name}/" + cases[key] for key in ("image", "mask")})
    seconds = []
    with tempfile.TemporaryDirectory() as folder:
        cases.to_csv(manifest := Path(folder, "manifest.csv"), index=False)
        command = [
            sys.executable,
            "-m",
            "gpucurve",
            "run",
            manifest,
            "--unit",
            unit,
            "--engine=cpu",
        ]
        for place, option in enumerate(["--repeats=1", "--workers=1", "--workers=2"]):
            start = time.perf_counter()
            subprocess.run(
                [*command, option, "-o", f"{folder}/{place}"], check=True, capture_output=True
            )
            seconds.append(time.perf_counter() - start)
    _, one, two = seconds  # the first run compiles
    print(
        f"| {name}, {n_patients} patients, {unit}s | {one:.1f} | {two:.1f} | {one / two:.2f}x | | |"
    )


if __name__ == "__main__":
    print(
        "| Study | One core (s) | Two cores (s) | Gain | `sklearn` engine, one core (s) | Ratio |"
    )
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    table_of_40()
    for arguments in COHORTS if sys.argv[1:] else []:
        cohort(Path(sys.argv[1]).resolve(), *arguments)
