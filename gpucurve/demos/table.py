"""A forecast on scikit-learn's breast-cancer table, beside the errors that really follow."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gpucurve.api.run import run
from gpucurve.io.tables.sources import dataset_from_arrays
from gpucurve.options.checks import whole_number
from gpucurve.study.study import Study

PILOT, TARGET = 40, 200


def forecast_and_truth(seed: int, output: Path, **options: Any) -> tuple[Study, dict[str, float]]:
    """Return the study of a random pilot, and each classifier's error measured at the target.

    The measurement uses only the patients who were not in the pilot. `options` are those of `run`.
    """
    from sklearn.datasets import load_breast_cancer

    table = load_breast_cancer()
    X, y = table.data, table.target_names[table.target]
    rng = np.random.default_rng(whole_number("seed", seed, least=0))
    pilot, others = np.split(rng.permutation(len(y)), [PILOT])
    named = dataset_from_arrays(X[pilot], y[pilot])
    named = replace(named, feature_names=tuple(table.feature_names.tolist()))
    study = run(named, at=TARGET, seed=seed, output=output, **options)
    sizes = [TARGET // 4, TARGET // 2, TARGET]
    truth = run(X[others], y[others], sizes=sizes, repeats=200, permutations=0, seed=seed)
    return study, {name: float(curve.measured[-1]) for name, curve in truth.curves.items()}
