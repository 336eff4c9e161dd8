"""Time a table's way from file to dataset beside ``pandas.read_csv``, on one core."""

import tempfile
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from gpucurve.io.tables import read_table
from gpucurve.io.tabular import dataset_from_arrays, dataset_from_table


def best_ms(function, repeat=3):
    return 1000 * min(timeit.repeat(function, number=1, repeat=repeat))


def load(path):
    return dataset_from_table(read_table(path))


def compare(path, X, **dialect):
    rows = np.arange(len(X))
    frame = pd.DataFrame(X).add_prefix("feature_")
    frame.assign(patient=rows // 10, label=rows % 2).to_csv(path, index=False, **dialect)
    np.testing.assert_array_equal(load(path).features, X)
    return best_ms(partial(load, path)), best_ms(partial(pd.read_csv, path, **dialect))


def main():
    rng = np.random.default_rng(0)
    arrays = rng.normal(size=(40, 30)), np.arange(40) % 2, np.arange(40)
    print(f"40 x 30 arrays: {best_ms(partial(dataset_from_arrays, *arrays), 200):.2f} ms")
    with tempfile.TemporaryDirectory() as folder:
        for shape, missing, dialect in [
            ((300, 2_000), 0, {}),
            ((300, 2_000), 0.02, {}),
            ((300, 2_000), 0, {"sep": ";", "decimal": ","}),
            ((200_000, 30), 0, {}),
        ]:
            X = np.where(rng.random(shape) < missing, np.nan, rng.normal(size=shape))
            ours, theirs = compare(Path(folder, "table.csv"), X, **dialect)
            print(f"{shape}, {missing:.0%} empty, {dialect}: {ours:.0f} ms, pandas {theirs:.0f} ms")


if __name__ == "__main__":
    main()
