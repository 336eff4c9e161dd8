"""A forecast on scikit-learn's breast-cancer table, beside the errors that really follow."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from gpucurve.errors import whole_number
from gpucurve.running import run
from gpucurve.study import Study

PILOT, TARGET = 40, 200


def forecast_and_truth(
    seed: int = 0,
    output: Path | None = None,
    progress: Callable[[str, int, int], None] | None = None,
) -> tuple[Study, dict[str, float]]:
    """Return the study of a random pilot, and each classifier's error measured at the target.

    The measurement uses only the patients who were not in the pilot.
    """
    from sklearn.datasets import load_breast_cancer

    table = load_breast_cancer()
    X, y = table.data, table.target_names[table.target]
    rng = np.random.default_rng(whole_number("seed", seed, least=0))
    pilot, others = np.split(rng.permutation(len(y)), [PILOT])
    study = run(X[pilot], y[pilot], at=TARGET, seed=seed, output=output, progress=progress)
    sizes = [TARGET // 4, TARGET // 2, TARGET]
    truth = run(X[others], y[others], sizes=sizes, repeats=200, permutations=0, seed=seed)
    return study, {name: float(curve.mean_error[-1]) for name, curve in truth.curves.items()}
