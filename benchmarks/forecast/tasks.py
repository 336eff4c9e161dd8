"""The tasks of the backtest: a cohort large enough to measure the truth on, and pilots to draw."""

import functools
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

import gpucurve
from benchmarks.forecast import synthetic
from gpucurve.data.dataset import Dataset

PILOT_SIZES = (15, 25, 40, 60, 100)
IMAGE_UNITS = {"tcga_lgg": "pixel", "msd_hippocampus": "pixel", "ebhi_seg": "region"}
# Related data sets are left out together.
FAMILIES = {
    "breast_w": "wisconsin",
    "wdbc": "wisconsin",
    "digits": "digits",
    "mfeat_zernike": "digits",
}
# Each task also runs one of these, from which the prior learns about classifiers in general.
OTHERS = (
    "tree", "forest:trees=30", "knn:k=1", "knn:k=9", "svm-rbf:C=10", "svm-linear:C=0.03",
    "c45:min_leaf=5", "forest:trees=30",
)  # fmt: skip


@dataclass(frozen=True, kw_only=True)
class Task:
    """`group` is tables, radiomics or images. Tasks that are not `scored` only train the prior."""

    name: str
    family: str
    group: str
    make: Callable[[np.random.Generator], Dataset]
    pilots: tuple[int, ...]
    scored: bool = False
    metric: str = "balanced_error"
    rows_per_patient: int = 50
    repeats: int = 20
    truth_repeats: int = 16
    largest: int = 1000
    others: tuple = ()


def generator(name):
    return np.random.default_rng(zlib.crc32(name.encode()))


def all_tasks(data, cache):
    tables = sorted((data / "backtest").glob("*.csv.gz"))
    if not tables:
        raise SystemExit(f"There are no tables in {data / 'backtest'}.")
    yield from map(whole_table, tables)
    yield from (part_of_table(path, number) for path in tables for number in range(6))
    yield from map(synthetic_table, range(40))
    yield from map(synthetic_pixels, range(36))
    for name in IMAGE_UNITS:
        yield whole_images(name, data, cache)
        yield from (part_of_images(name, data, cache, number) for number in range(3))


def own_estimator_tasks(data):
    names = ("wdbc", "magic", "retinopathy", "vehicle", "spambase", "radiomics_Deng2023")
    return [own_estimator(data / "backtest" / f"{name}.csv.gz") for name in names]


def whole_table(path):
    name = path.name.removesuffix(".csv.gz")
    group = "radiomics" if name.startswith("radiomics") else "tables"
    return Task(
        name=name,
        family=FAMILIES.get(name, name),
        group=group,
        make=lambda rng: _read(path),
        pilots=PILOT_SIZES * (6 if group == "radiomics" else 8),
        scored=True,
        repeats=50,
        truth_repeats=100 if group == "radiomics" else 60,
        others=(str(generator(name).choice(OTHERS)),),
    )


def own_estimator(path):
    """Return a task for an estimator of a kind that no prior was fitted to."""
    from sklearn.linear_model import LogisticRegression

    whole = whole_table(path)
    return replace(
        whole,
        name=f"{whole.name}-logistic",
        pilots=(20, 40, 60) * 3,
        scored=False,
        repeats=20,
        truth_repeats=16,
        largest=400,
        others=(LogisticRegression(max_iter=1000),),
    )


def part_of_table(path, number):
    def make(rng):
        whole = _read(path)
        labels = _regrouped(rng, whole.labels)
        keep = np.geomspace(1, rng.choice([1, 1, 0.5, 0.3]), labels.max() + 1)
        keep = rng.permutation(keep) if len(labels) > 600 else np.ones_like(keep)
        rows = np.flatnonzero((labels >= 0) & (rng.random(len(labels)) < keep[labels]))[:1500]
        flipped = rng.random(len(labels)) < rng.choice([0, 0, 0, 0, 0.1, 0.2])
        labels = np.where(flipped, rng.choice(labels[rows], len(labels)), labels)
        return synthetic.cohort(_some_columns(rng, whole.features[rows], 5), labels[rows])

    whole = whole_table(path)
    return _for_training(f"{whole.name}-{number}", whole.family, whole.group, make, PILOT_SIZES * 2)


def synthetic_table(number):
    def make(rng):
        return synthetic.table(rng, 1300, signal=number % 7 > 0)

    return _for_training(f"table-{number}", f"synthetic-{number % 5}", "tables", make, PILOT_SIZES)


def synthetic_pixels(number):
    name = f"pixels-{number}"
    n_rows = int(generator(f"rows of {name}").choice([3, 6, 12, 12, 25, 25, 50]))
    largest = 400 if n_rows < 10 else 200 if n_rows < 20 else 125 if n_rows < 30 else 80

    def make(rng):
        return synthetic.pixels(rng, largest + 120, n_rows * 3 // 2, signal=number % 7 > 0)

    pilots = (15, 20, 30) + ((60, 100) if n_rows < 10 else (50,) if n_rows < 20 else ())
    task = _for_training(name, f"synthetic-{number % 5}", "images", make, pilots)
    return replace(task, rows_per_patient=n_rows, largest=largest, repeats=12, truth_repeats=8)


def whole_images(name, data, cache):
    return Task(
        name=name,
        family=name,
        group="images",
        make=lambda rng: _extracted(name, data, cache),
        pilots=(20,) * 24,
        scored=True,
        truth_repeats=24,
        largest=80,
    )


def part_of_images(name, data, cache, number):
    def make(rng):
        whole = _extracted(name, data, cache)
        n_patients = min(len(whole.patient_names), 200)
        rows = np.flatnonzero(whole.patient_index < n_patients)
        # Equal numbers of each class, as the rows of a pilot are drawn.
        shares = 1 / np.bincount(whole.labels[rows])[whole.labels[rows]]
        rows = rng.choice(rows, 45 * n_patients, replace=False, p=shares / shares.sum())
        features = _some_columns(rng, whole.features[rows])
        return synthetic.cohort(features, whole.labels[rows], whole.patient_index[rows])

    task = _for_training(f"{name}-{number}", name, "images", make, (15, 20, 30, 40) * 2)
    return replace(task, rows_per_patient=(8, 16, 30)[number % 3], largest=125, repeats=12)


def _for_training(name, family, group, make, pilots):
    rng = generator(f"options of {name}")
    return Task(
        name=name,
        family=family,
        group=group,
        make=make,
        pilots=pilots,
        metric="error" if rng.random() < 0.15 else "balanced_error",
        others=(str(rng.choice(OTHERS)),),
    )


def _regrouped(rng, labels):
    """Keep a few of the classes, or merge them into two. Rows that are left out get -1."""
    n_classes = labels.max() + 1
    order = rng.permutation(n_classes)
    if n_classes > 2 and rng.random() < 0.35:
        return order[labels] % 2
    return np.where(order < rng.choice([2, 2, 3, 4, 6, 8]), order, -1)[labels]


def _some_columns(rng, features, narrowest=15):
    n_features = features.shape[1]
    n_kept = round(
        synthetic.log_uniform(rng, max(3, n_features / narrowest), 1.3 * min(n_features, 400))
    )
    return features[:, rng.permutation(n_features)[:n_kept]]


@functools.cache
def _read(path):
    frame = pd.read_csv(path).sample(frac=1, random_state=0)
    return synthetic.cohort(frame.iloc[:, :-1].to_numpy(float), frame["label"].to_numpy())


@functools.cache
def _extracted(name, data, cache):
    if not (path := cache / f"{name}.h5").exists():
        gpucurve.extract(data / name / "manifest.csv", IMAGE_UNITS[name], path, workers=1)
    return gpucurve.load(path)
