"""Whole studies, beside the loop over scikit-learn estimators that would measure the same."""

import contextlib
import warnings
from functools import partial

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.model_selection import KFold
from sklearn.preprocessing import StandardScaler

import gpucurve
from benchmarks.everything.fits import estimator, libraries
from benchmarks.everything.timing import Case, Part
from gpucurve.engines.trials import synthetic_pilot
from gpucurve.io.tables.sources import dataset_from_arrays
from gpucurve.sampling.pilot import arrange_pilot
from gpucurve.sampling.settings import Settings

ONE_CORE = {"engine": "cpu", "workers": 1}
FLAGS = "--engine", "cpu", "--workers", 1, "--overwrite"
# Patients, rows a patient, features, permutations, and the repeats that the peers make.
STUDIES = {
    "a table of 40": (40, 1, 20, 99, 4),
    "a table of 40, `--permutations 0`": (40, 1, 20, 0, 4),
    "a table of 150 x 2,000": (150, 1, 2000, 99, 1),
    "30 patients of pixels": (30, 200, 16, 99, 1),
}


def pilot(n_patients, n_rows, n_features):
    made = synthetic_pilot(n_patients, n_rows, n_features)
    return made.features, made.labels, made.patient_index


def default_estimators(library, is_tuned, n_rows):
    """As in a study, the penalties are tuned with the true labels, and fixed with random ones."""
    weighted, l1 = {"class_weight": "balanced"}, {"solver": "liblinear"}
    if is_tuned:
        tuned = partial(LogisticRegressionCV, cv=KFold(5), scoring="neg_brier_score", **weighted)
        linear = [tuned(), tuned(alphas=np.geomspace(0.03, 10, 10), l1_ratios=[1], **l1)]
    else:
        fixed = partial(LogisticRegression, **weighted)
        linear = [fixed(), fixed(alpha=n_rows**0.5 / 2, l1_ratio=1, **l1)]
    return [estimator(library, "svm-rbf", **weighted), *linear]


def learning_curves(library, X, y, patients, n_repeats, n_random):
    """Return the mean error under the true labels. Each subset also has `n_random` other fits."""
    rng, n_patients, errors = np.random.default_rng(0), patients.max() + 1, []
    n_rows = len(y) // n_patients
    for share in np.repeat([0.2, 0.35, 0.5, 0.65, 0.8, 0.9], n_repeats):
        trains = rng.permutation(n_patients)[patients] < share * n_patients
        rows = trains & (np.arange(len(y)) % n_rows < 50)
        scaler = StandardScaler().fit(X[rows])
        train, test = scaler.transform(X[rows]), scaler.transform(X[~trains])
        for labelling in range(1 + n_random):
            swaps = rng.permutation(y) ^ y if n_rows == 1 else rng.integers(2, size=n_patients)
            labels = y ^ swaps[patients] if labelling else y
            for model in default_estimators(library, labelling == 0, len(train)):
                # A fit that fails for lack of a class costs the peer nothing.
                with contextlib.suppress(ValueError), warnings.catch_warnings(action="ignore"):
                    wrong = model.fit(train, labels[rows]).predict(test) != labels[~trains]
                    errors += [wrong.mean()] * (labelling == 0)
    return np.mean(errors)


def compare(study, theirs):
    return f"error {study.to_frame().mean_error.mean():.2f} / {theirs:.2f}"


def answered(*data, **options):
    (study := gpucurve.run(*data, **options, **ONE_CORE)).forecast()
    return study


def cases(folder, short):
    yield Case("`--help`", command=["--help"])
    for number, (title, shape) in enumerate([*STUDIES.items()][: 1 if short else None]):
        *size, permutations, n_repeats = shape
        X, y, patients = data = pilot(*size)
        table, out = folder / f"pilot{number}.csv", folder / f"study{number}"
        pd.DataFrame(X).add_prefix("f").assign(label=y, patient=patients).to_csv(table, index=False)
        design = Settings(permutations=permutations).design(
            arrange_pilot(dataset_from_arrays(*data), seed=0)
        )
        n_random = int(design.n_fits / len(design.sizes) / design.curve.n_repeats) - 1
        times = design.curve.n_repeats / n_repeats
        peers = {
            who: Part(partial(learning_curves, library, *data, n_repeats, n_random), times)
            for who, library in libraries().items()
        }
        command = "run", table, "-o", out, "--permutations", permutations, *FLAGS
        ours = partial(answered, *data, permutations=permutations)
        yield Case(f"`run`, {title}", ours, command, peers, compare)
    if short:
        return

    yield Case("`demo`, with its report", command=["demo", "-o", folder / "demo"])
    gpucurve.run(*pilot(40, 1, 20), output=(saved := folder / "saved"))
    question = "forecast", saved, "--at", 300, "--target-error", 0.2
    yield Case("`forecast`", lambda: gpucurve.load(saved).summary(300, 0.2), question)
    X, y, _ = pilot(500, 1, 20)
    pd.DataFrame(X).add_prefix("f").assign(label=y).to_csv(table := folder / "all.csv", index=False)
    check = partial(gpucurve.verify, X, y, pilot=40, at=200, **ONE_CORE)
    yield Case("`verify`, 40 to 200", check, ("verify", table, "--pilot", 40, "--at", 200, *FLAGS))
