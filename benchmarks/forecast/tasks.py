"""The tasks of the backtest: a cohort large enough to measure the truth on, and pilots to draw."""

import functools
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

import gpucurve
from benchmarks import cases
from benchmarks.forecast import synthetic
from gpucurve.data.dataset import Dataset
from gpucurve.io.store.cohort_file import read_cohort

TABLE_FOLDERS = ("backtest", "backtest_more", "sites", "clustered")
PILOT_SIZES, OTHER_PILOT_SIZES = (15, 25, 40, 60, 100), (6, 9, 12, 200)
# Each cohort's unit, and the most patients that its truth is measured at.
IMAGES = {
    "tcga_lgg": ("pixel", 80),
    "msd_hippocampus": ("pixel", 80),
    "breast_usg": ("pixel", 125),
    "ebhi_seg": ("region", 125),
}
POOLED = ("ebhi_pictures", "ebhi_pictures_dino", "ebhi_pictures_resnet", "breast_lesions")
# Related data sets are left out together.
FAMILIES = {
    "wisconsin": ("breast_w", "wdbc"),
    "digits": ("digits", "mfeat_zernike"),
    "thyroid": ("allhypo", "ann-thyroid"),
    "glioma": ("radiomics_Arita2018", "radiomics_Sasaki2019"),
    "head and neck": ("radiomics_Head-Neck-Radiomics-HN1", "radiomics_Keek2020"),
    "pathai": ("tcga_hif", "tcga_nuhif"),
    "mammography": ("mammographic_mass", "cbis_ddsm_mass"),
}
CLASSIFIERS = ("svm-linear", "svm-rbf", "knn", "c45", "tree", "forest", "logistic", "lasso")
BOOSTED = (
    "tcga_lgg", "ebhi_seg", "radiomics_Song2020", "radiomics_Deng2023", "radiomics_ISPY1",
    "cbis_ddsm_mass", "lidc_annotations", "parkinson_naranjo",
)  # fmt: skip
WIDE = ("fcon1000_sex", "musk2", "dna")
# From these the prior learns about classifiers that it has no coefficients of their own for.
OTHERS = (
    "knn:k=1", "knn:k=9", "svm-rbf:C=10", "svm-linear:C=0.03", "c45:min_leaf=5",
)  # fmt: skip


@dataclass(frozen=True, kw_only=True)
class Task:
    """`group` is tables, radiomics, clustered, cases or images. A `scored` task is a whole set."""

    name: str
    family: str
    group: str
    make: Callable[[np.random.Generator], Dataset]
    pilots: tuple[int, ...]
    scored: bool = False
    metric: str = "balanced_error"
    rows_per_patient: int = 50
    repeats: int = 40
    truth_repeats: int = 16
    largest: int = 400
    is_pooled: bool = False

    @property
    def classifiers(self):
        """Boosting is slow, so it is left out of wide tables and of most tasks that only train."""
        has_boost = (
            self.name in BOOSTED
            or (self.scored and self.group == "tables" and self.name not in WIDE)
            or self.name.startswith(("table-1", "pixels-1"))
            or (self.name.endswith("-0") and self.group != "tables")
        )
        return [*CLASSIFIERS, self.other_classifier, *(["boost"] if has_boost else [])]

    @property
    def other_classifier(self):
        return str(generator(f"other of {self.name}").choice(OTHERS))

    @property
    def is_reserved(self):
        """Whether its family was kept out of sight while the form of the prior was chosen."""
        return not self.family.startswith("synthetic") and zlib.crc32(self.family.encode()) % 3 == 0


def generator(name):
    return np.random.default_rng(zlib.crc32(name.encode()))


def all_tasks(data, cache):
    paths = sorted(path for folder in TABLE_FOLDERS for path in (data / folder).glob("*.csv.gz"))
    if not paths:
        raise SystemExit(f"There are no tables in {data / TABLE_FOLDERS[0]}.")
    for path in paths:
        yield (whole := whole_table(path))
        yield from (part_of_table(path, it) for it in range(2 if whole.group == "tables" else 4))
    yield from map(synthetic_table, range(60))
    yield from map(synthetic_pixels, range(48))
    for name in IMAGES:
        yield whole_images(name, data, cache)
        yield from (part_of_images(name, data, cache, number) for number in range(6))
    yield from (whole_cases(name, data, cache) for name in POOLED)


def whole_table(path):
    name = path.name.removesuffix(".csv.gz")
    group = "radiomics" if name.startswith(("radiomics", "tcga")) else "tables"
    group = "clustered" if path.parent.name == "clustered" else group
    return Task(
        name=name,
        family=next((family for family, it in FAMILIES.items() if name.startswith(it)), name),
        group=group,
        make=lambda rng: _read(path),
        pilots=PILOT_SIZES * (4 if group == "tables" else 6),
        scored=True,
        repeats=60,
        truth_repeats=40 if group == "tables" else 60,
        largest=1000 if group == "tables" else 400,
    )


def part_of_table(path, number):
    """Return a task with some of a table's classes, rows and columns, and perhaps noisy labels."""

    def make(rng):
        whole = _read(path)
        labels = _regrouped(rng, whole.labels)
        keep = np.geomspace(1, rng.choice([1, 1, 0.5, 0.3]), labels.max() + 1)
        keep = rng.permutation(keep) if len(labels) > 600 else np.ones_like(keep)
        rows = np.flatnonzero((labels >= 0) & (rng.random(len(labels)) < keep[labels]))
        rows = rows[whole.patient_index[rows] < 1500]
        flipped = rng.random(len(labels)) < rng.choice([0, 0, 0, 0, 0.1, 0.2])
        labels = np.where(flipped, rng.choice(labels[rows], len(labels)), labels)
        features = _some_columns(rng, whole.features[rows], 5)
        return synthetic.cohort(features, labels[rows], whole.patient_index[rows])

    whole, pilots = whole_table(path), PILOT_SIZES * 2 + OTHER_PILOT_SIZES
    return _for_training(f"{whole.name}-{number}", whole.family, whole.group, make, pilots)


def synthetic_table(number):
    def make(rng):
        if number % 3 == 0:
            return synthetic.shifted_normals(rng, 1300)
        return synthetic.table(rng, 1300, signal=number % 7 > 0)

    pilots = PILOT_SIZES * 2 + OTHER_PILOT_SIZES
    return _for_training(f"table-{number}", f"synthetic-{number % 5}", "tables", make, pilots)


def synthetic_pixels(number):
    name = f"pixels-{number}"
    n_rows = int(generator(f"rows of {name}").choice([3, 6, 12, 12, 25, 25, 50]))
    largest = 400 if n_rows < 10 else 200 if n_rows < 20 else 125 if n_rows < 30 else 80

    def make(rng):
        return synthetic.pixels(rng, largest + 120, 3 * n_rows, signal=number % 7 > 0)

    pilots = (8, 15, 20, 30) + ((60, 100) if n_rows < 10 else (50,) if n_rows < 20 else ())
    task = _for_training(name, f"synthetic-{number % 5}", "images", make, pilots)
    return replace(task, rows_per_patient=n_rows, largest=largest, repeats=16, truth_repeats=8)


def whole_images(name, data, cache):
    return Task(
        name=name,
        family=name,
        group="images",
        make=lambda rng: _extracted(name, data, cache),
        pilots=(15, 20, 20, 30) * 6,
        scored=True,
        repeats=24,
        truth_repeats=20,
        largest=IMAGES[name][1],
    )


def whole_cases(name, data, cache):
    """Return a task with one row a picture or lesion. Two of them need the `encoder` extra."""
    return Task(
        name=name,
        family=cases.COHORTS[name][0],
        group="cases",
        make=lambda rng: cases.cohort(name, data, cache),
        pilots=(15, 25, 40, 60) * 6,
        scored=True,
        repeats=60,
        truth_repeats=40,
        largest=200,
        is_pooled=name != "breast_lesions",
    )


def part_of_images(name, data, cache, number):
    """Return a task with some of a cohort's features, and fewer rows from each patient."""

    def make(rng):
        whole = _extracted(name, data, cache)
        features = _some_columns(rng, whole.features, 5)
        return replace(whole, features=features, feature_names=("",) * features.shape[1])

    task = _for_training(f"{name}-{number}", name, "images", make, (8, 15, 20, 30, 40) * 2)
    return replace(task, rows_per_patient=(6, 12, 25)[number % 3], largest=200, repeats=16)


def _for_training(name, family, group, make, pilots):
    metric = "error" if generator(f"options of {name}").random() < 0.2 else "balanced_error"
    return Task(name=name, family=family, group=group, make=make, pilots=pilots, metric=metric)


def _regrouped(rng, labels):
    """Keep a few of the classes, or merge them into two. Rows that are left out get -1."""
    n_classes = labels.max() + 1
    order = rng.permutation(n_classes)
    if n_classes > 2 and rng.random() < 0.35:
        return order[labels] % 2
    return np.where(order < rng.choice([2, 2, 3, 3, 4, 6]), order, -1)[labels]


def _some_columns(rng, features, narrowest):
    n_features = features.shape[1]
    most = 1.3 * min(n_features, 400)
    n_kept = round(synthetic.log_uniform(rng, min(max(3, n_features / narrowest), most), most))
    return features[:, rng.permutation(n_features)[:n_kept]]


@functools.lru_cache(2)
def _read(path):
    frame = pd.read_csv(path).sample(frac=1, random_state=0)
    labels, patients = frame.pop("label").to_numpy(), None
    if "patient" in frame:
        patients = pd.factorize(frame.pop("patient"))[0]
    features = frame.drop(columns="site", errors="ignore").to_numpy(float)
    dataset = synthetic.cohort(features, labels, patients)
    return replace(dataset, settings={"masks": None})


@functools.lru_cache(1)
def _extracted(name, data, cache):
    if not (path := cache / f"{name}.h5").exists():
        gpucurve.extract(data / name / "manifest.csv", IMAGES[name][0], path, workers=1)
    return read_cohort(path)
