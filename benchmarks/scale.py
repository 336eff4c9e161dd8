"""Large studies: their time and peak memory, and what Dask adds.

    python -m benchmarks.scale growth|cohort|dask SCRATCH

`cohort` writes 3.5 GB into the scratch folder.
"""

import argparse
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import h5py
import numpy as np

# Patients, rows a patient, features, and options.
GROWTH = {
    "30 patients x 2,000 rows x 14": (30, 2000, 14, "--repeats 2"),
    "Ten times the patients": (300, 2000, 14, "--repeats 2"),
    "Ten times the rows": (30, 20_000, 14, "--repeats 2"),
    "Ten times the features": (30, 2000, 140, "--repeats 2"),
}
COHORT = {"1,000 patients x 50,000 rows x 14": (1000, 50_000, 14, "--repeats 2 --permutations 0")}


def write(path, n_patients, n_rows, n_features):
    """Write a cohort file with h5py alone, a patient at a time. A tenth of the rows is lesion."""
    rng, total = np.random.default_rng(0), n_patients * n_rows
    mixing = rng.normal(size=(6, n_features)).astype(np.float32)
    with h5py.File(path, "w") as file:
        file.attrs.update(format="gpucurve-cohort", format_version=1)
        names = {"feature": n_features, "class": 2, "patient": n_patients, "case": 0}
        for kind, count in names.items():
            file[f"{kind}_names"] = np.array([*map(str, range(count))], h5py.string_dtype())
        file["notes"] = np.array([], h5py.string_dtype())
        file.create_dataset("features", (total, n_features), "f4")
        for name, kind in (("labels", "i4"), ("patient_index", "i4"), ("weights", "f4")):
            file.create_dataset(name, total, kind)
        for patient in range(n_patients):
            own, labels = slice(patient * n_rows, (patient + 1) * n_rows), rng.random(n_rows) < 0.1
            causes = rng.standard_normal((n_rows, 6), "f4") + 0.4 * rng.standard_normal(6, "f4")
            causes[labels, :2] += 1.5
            file["features"][own] = causes @ mixing + rng.standard_normal(
                (n_rows, n_features), "f4"
            )
            file["labels"][own], file["weights"][own] = labels, np.ones(n_rows)
            file["patient_index"][own] = np.full(n_rows, patient)


def cohort_file(folder, *shape):
    if not (path := folder / "{}x{}x{}.h5".format(*shape)).exists():
        with ProcessPoolExecutor(1) as pool:  # A child's peak memory starts from its parent's.
            pool.submit(write, path, *shape).result()
    return path


def commands(folder, studies):
    print("| Cohort | Options | Seconds | Peak GiB |\n| --- | --- | ---: | ---: |")
    for title, (*shape, options) in studies.items():
        command = [sys.executable, "-m", "gpucurve", "run", cohort_file(folder, *shape)]
        command += ["-o", folder / "study", "--overwrite", "--engine=cpu", *options.split()]
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=sys.stderr) as process:
            _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        seconds, peak = time.perf_counter() - start, usage.ru_maxrss / 2**20
        print(f"| {title} | `{options}` | {seconds:.0f} | {peak:.2f} |", flush=True)


def dask(folder):
    from distributed import Client, LocalCluster

    import gpucurve

    dataset = gpucurve.load(cohort_file(folder, 30, 2000, 14))
    with LocalCluster(n_workers=2, threads_per_worker=1) as cluster, Client(cluster) as client:
        seconds, summaries = {}, []
        for name, where in {"two threads": {"workers": 2}, "Dask": {"scheduler": client}}.items():
            gpucurve.run(dataset, repeats=2, engine="cpu", **where)  # loads the kernels
            start = time.perf_counter()
            summaries.append(gpucurve.run(dataset, repeats=360, engine="cpu", **where).summary())
            seconds[name] = time.perf_counter() - start
    assert summaries[0] == summaries[1]
    local, remote = seconds.values()
    print(f"Two threads {local:.1f} s, two Dask workers {remote:.1f} s: {remote / local - 1:+.1%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=["growth", "cohort", "dask"])
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    if arguments.what == "dask":
        dask(arguments.folder)
    else:
        commands(arguments.folder, GROWTH if arguments.what == "growth" else COHORT)
