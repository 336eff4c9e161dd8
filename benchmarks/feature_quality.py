"""Score the default features beside scikit-image's, with scikit-learn's RBF SVM.

    python benchmarks/feature_quality.py DATA_FOLDER [COHORT ...]

The defaults were chosen on every third or fourth patient. Those patients are never tested on.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import skimage.io
from skimage.feature import multiscale_basic_features
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import gpucurve
from gpucurve.parallel.executors import threads

# The patients to train on, the step between those that chose the features, and the options.
COHORTS = {
    "tcga_lgg": (80, 4, {"unit": "pixel", "rows_per_class": 50}),
    "msd_hippocampus": (80, 4, {"unit": "pixel", "rows_per_class": 200, "positive": "1,2"}),
    "ebhi_seg": (120, 3, {"unit": "region"}),
}
ROWS_PER_PATIENT = 50
N_REPEATS = 10


def multiscale(image):
    channel_axis = -1 if image.shape[-1] == 3 else None
    return multiscale_basic_features(image, channel_axis=channel_axis, workers=1)


def both_features(manifest, options, workers):
    """Return a dataset, its default features, and scikit-image's for the same rows."""
    if options["unit"] == "pixel":
        # As a feature function, scikit-image is given the same normalised images.
        dataset = gpucurve.extract(
            manifest, features=["default", multiscale], workers=workers, **options
        )
        theirs = np.char.startswith(dataset.feature_names, multiscale.__name__)
        return dataset, dataset.features[:, ~theirs], dataset.features[:, theirs]

    dataset = gpucurve.extract(manifest, workers=workers, **options)
    paths, side = pd.read_csv(manifest, index_col="case").image, dataset.settings["region_size"]

    def region_means(case):
        maps = multiscale(skimage.io.imread(manifest.parent / paths[dataset.case_names[case]]))
        corners = dataset.coordinates[dataset.case_index == case]
        return [maps[y : y + side, x : x + side].mean(axis=(0, 1)) for y, x in corners]

    with threads(workers) as pool:
        theirs = np.concatenate(list(pool.map(region_means, range(len(dataset.case_names)))))
    return dataset, dataset.features, theirs


def split(dataset, n_train, step, rng):
    """Return up to 25 rows of each class from each training patient, and all the tested rows."""
    order = rng.permutation(len(dataset.patient_names))
    tested = [patient for patient in order[n_train:] if patient % step]
    train = []
    for patient in order[:n_train]:
        for label in (0, 1):
            rows = np.flatnonzero((dataset.patient_index == patient) & (dataset.labels == label))
            if len(rows):
                weights = dataset.weights[rows]
                n_rows = min(len(rows), ROWS_PER_PATIENT // 2)
                train.extend(rng.choice(rows, n_rows, replace=False, p=weights / weights.sum()))
    return train, np.flatnonzero(np.isin(dataset.patient_index, tested))


def balanced_error(dataset, X, train, test):
    y = dataset.labels
    model = make_pipeline(StandardScaler(), SVC(class_weight="balanced")).fit(X[train], y[train])
    weights = dataset.weights[test]
    return 1 - balanced_accuracy_score(y[test], model.predict(X[test]), sample_weight=weights)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("cohorts", nargs="*", default=list(COHORTS))
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    print("| Cohort | Patients | Default features | `multiscale_basic_features` |")
    print("| --- | --- | --- | --- |")
    for name in arguments.cohorts:
        n_train, step, options = COHORTS[name]
        manifest = arguments.data / name / "manifest.csv"
        dataset, *feature_sets = both_features(manifest, options, arguments.workers)
        rng = np.random.default_rng(0)
        splits = [split(dataset, n_train, step, rng) for _ in range(N_REPEATS)]
        cells = []
        for X in feature_sets:
            errors = [balanced_error(dataset, X, *rows) for rows in splits]
            cells.append(
                f"{np.mean(errors):.3f} (SD {np.std(errors, ddof=1):.3f}), {X.shape[1]} features"
            )
        print(f"| `{name}` | {n_train} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
