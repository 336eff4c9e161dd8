"""Time `gpucurve run`, from the command to the report, beside an earlier release.

    git worktree add EARLIER 8f3d915
    python -m benchmarks.releases EARLIER [DATA]

Each release has its own defaults and every core, and they take turns. DATA is a folder that holds
the tcga_lgg cohort. The earlier release runs in this environment, which must also have its needs.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer, make_classification

N_ROUNDS = 3
THIS_RELEASE = Path(__file__).parents[1]


def pilots(folder, data):
    """Yield each pilot's title, and the arguments that study it."""
    rng = np.random.default_rng(2)
    X, y = load_breast_cancer(return_X_y=True)
    rows = rng.choice(len(y), 44, replace=False)
    wide = make_classification(120, 1000, n_informative=10, class_sep=2, random_state=2)
    tables = {"A table of 44 x 30": (X[rows], y[rows]), "A table of 120 x 1,000": wide}
    for title, (features, labels) in tables.items():
        path = folder / f"{len(labels)}.csv"
        pd.DataFrame(features).add_prefix("f").assign(label=labels).to_csv(path, index=False)
        yield title, [path]
    if data:
        cases = pd.read_csv((cohort := data.resolve() / "tcga_lgg") / "manifest.csv")
        cases = cases[cases.patient.isin(rng.choice(cases.patient.unique(), 24, replace=False))]
        cases = cases.assign(**{key: f"{cohort}/" + cases[key] for key in ("image", "mask")})
        cases.to_csv(folder / "manifest.csv", index=False)
        yield "Pixels of 24 patients' MRI", [folder / "manifest.csv", "--unit", "pixel"]


def seconds_to_report(release, arguments, output):
    shutil.rmtree(output, ignore_errors=True)
    source = os.pathsep.join([str(release), str(release / "kernels")])
    command = [sys.executable, "-P", "-m", "gpucurve", "run", *arguments, "-o", output]
    start = time.perf_counter()
    subprocess.run(
        command, check=True, capture_output=True, env=os.environ | {"PYTHONPATH": source}
    )
    seconds = time.perf_counter() - start
    assert (output / "report.html").exists()
    return seconds


def main(earlier, data=None):
    print(
        "| Pilot | Earlier release (s) | This release (s) | Ratio |\n| --- | ---: | ---: | ---: |"
    )
    with tempfile.TemporaryDirectory() as scratch:
        output, releases = Path(scratch, "study"), (earlier.resolve(), THIS_RELEASE)
        for title, arguments in pilots(Path(scratch), data):
            rounds = [
                [seconds_to_report(release, arguments, output) for release in releases]
                for _ in range(1 + N_ROUNDS)
            ]
            before, now = np.median(rounds[1:], axis=0)  # the first round compiles
            print(f"| {title} | {before:.1f} | {now:.1f} | {before / now:.1f}x |", flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
