"""How often a study stops to ask about patients, when it should and when it should not.

python -m benchmarks.patients DATA [SEED]

DATA has the folders backtest, backtest_more, sites and clustered, of gzipped CSV files.
"""

import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets

from gpucurve import InputError
from gpucurve.io.tables.sources import dataset_from_arrays

SIZES = (15, 20, 30, 50, 80, 120, 200)


def question(*data):
    """Return the question that a study of this data would ask about its patients, or None."""
    try:
        dataset_from_arrays(*data, check_rows=True)
    except InputError as error:
        return str(error) if "`patient=" in str(error) else None
    return None


def pilots(table, rng):
    yield "whole", table
    yield "whole", table.sort_values("label", kind="stable")
    for step in (2, 3, 4):
        yield "every few rows", table[::step]
    for size in {*SIZES, *rng.integers(15, 200, 5)}:
        yield "first rows", table[:size]
        yield "sorted by label", table[:size].sort_values("label", kind="stable")
        yield "sorted by label", pd.concat(it[: size // 2] for _, it in table.groupby("label"))
        for _ in range(2):
            yield "random rows", (drawn := table.sample(min(size, len(table)), random_state=rng))
            column = table.columns[rng.integers(table.shape[1] - 1)]
            yield "sorted by a feature", drawn.sort_values(column, kind="stable")


def independent(data, rng):
    for folder in ("backtest", "backtest_more", "sites"):
        for path in sorted((data / folder).glob("*.csv.gz")):
            if not path.name.startswith("musk2"):  # It has several rows of each molecule.
                yield path.name, (table := pd.read_csv(path))
                if "site" in table:
                    yield f"{path.name} without its sites", table.drop(columns="site")
    for name in ("iris", "wine", "breast_cancer", "digits"):
        frame = getattr(datasets, f"load_{name}")(as_frame=True).frame
        yield name, frame.rename(columns={"target": "label"})
    for n_features in (1, 2, 3, 5, 20, 200):
        for shared in (0, 3):
            labels = rng.integers(2, size=300)
            X = rng.normal(size=(300, n_features)) + shared * rng.normal(size=(300, 1))
            table = pd.DataFrame(X + labels[:, None]).add_prefix("x").assign(label=labels)
            yield f"generated, {n_features} features", table


def false_stops(data, rng):
    tried, stopped = Counter(), Counter()
    for name, table in independent(data, rng):
        for kind, pilot in pilots(table, rng):
            tried[kind] += 1
            if asked := question(pilot):
                stopped[kind] += 1
                print(f"{name}, {kind}, {len(pilot)} rows: {asked[:170]}", file=sys.stderr)
    print("| Independent rows | Tables and pilots | Stopped |")
    for kind, count in tried.items():
        print(f"| {kind} | {count:,} | {stopped[kind]} |")


def real_catches(data, rng):
    print("| Pilots of 60 to 200 rows | In order | Shuffled | Shuffled, hashed IDs | True IDs |")
    for path in sorted((data / "clustered").glob("*.csv.gz")):
        table, caught = pd.read_csv(path).copy(), np.zeros(4)
        starts = np.flatnonzero(table.patient != table.patient.shift())
        for _ in range(50):
            size = rng.integers(60, 201)
            pilot = table[rng.choice(starts[starts <= len(table) - size]) :][:size]
            shuffled = pilot.sample(frac=1, random_state=rng).reset_index(drop=True)
            letters = {it: "".join(rng.choice([*"ghijklmnop"], 9)) for it in pilot.patient}
            forms = (
                pilot.drop(columns="patient"),
                shuffled.drop(columns="patient"),
                shuffled.assign(kode=shuffled.patient.map(letters)).drop(columns="patient"),
                pilot,
            )
            caught += [bool(question(form)) for form in forms]
        print(f"| {path.name} | {' | '.join(f'{it / 50:.0%}' for it in caught)} |")


def simulated_catches(rng):
    print("| Noise within patients | Features: 4, 10, 50 in order | shuffled |")
    for noise in (0, 0.05, 0.1, 0.3, 0.5):
        caught = np.zeros((2, 3))
        for _ in range(50):
            for place, n_features in enumerate((4, 10, 50)):
                n_patients = rng.integers(10, 60)
                patients = np.repeat(np.arange(n_patients), rng.integers(2, 6, n_patients))
                X = rng.normal(size=(n_patients, n_features))[patients]
                X += noise * rng.normal(size=X.shape)
                y, order = rng.integers(2, size=n_patients)[patients], rng.permutation(len(X))
                caught[:, place] += bool(question(X, y)), bool(question(X[order], y[order]))
        rates = (", ".join(f"{it / 50:.0%}" for it in row) for row in caught)
        print(f"| {noise} | {' | '.join(rates)} |")


def costs(rng):
    for shape in ((45, 13), (120, 1000), (3000, 50), (200_000, 30)):
        X, y, seconds = rng.normal(size=shape), rng.integers(2, size=shape[0]), {}
        for check_rows in (False, True) * 3:
            start = time.process_time()
            dataset_from_arrays(X, y, check_rows=check_rows)
            seconds[check_rows] = min(time.process_time() - start, seconds.get(check_rows, np.inf))
        print(f"Checking {shape[0]:,} x {shape[1]:,}: {seconds[True] - seconds[False]:.3f} s")


if __name__ == "__main__":
    data, rng = Path(sys.argv[1]), np.random.default_rng(int((*sys.argv[2:], 0)[0]))
    false_stops(data, rng)
    real_catches(data, rng)
    simulated_catches(rng)
    costs(rng)
