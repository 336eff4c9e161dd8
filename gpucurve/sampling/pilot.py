"""A pilot's rows, arranged so that each repeat can draw fresh ones from every patient."""

from dataclasses import dataclass

import numpy as np

from gpucurve.classifiers import MAX_CLASSES
from gpucurve.data.dataset import Dataset
from gpucurve.data.magnitudes import SAFE_EXPONENT, units_of
from gpucurve.errors import InputError, listing
from gpucurve.sampling.streams import Purpose, stream

MIN_PATIENTS = 6
MIN_PATIENTS_A_CLASS = 3
PILOT_DRAWS = 30  # attempts at a random pilot that would not be refused
TEST_ROWS = 200  # the most from one patient in one test set


@dataclass(frozen=True, kw_only=True, eq=False)
class Pilot:
    """The rows of a dataset by patient and then by class, and within those in a random order.

    Patients are in the order of their names, so two datasets of the same patients agree on it.
    Patients and classes that have no rows are left out.

    Attributes
    ----------
    features : float32 or float64, (n_rows, n_features)
        The dataset's, divided by `units`.
    units : (n_features,)
        1, or for a feature of extreme magnitude the power of two that brings it near 1.
    labels : uint8, (n_rows,)
    patients : int32, (n_rows,)
    weights : (n_rows,)
        How many of the source's rows each stands for.
    counts, totals : (n_patients, n_classes)
        The number of rows, and their weight.
    has_masks : bool
        Whether the first class is a background and the others mark parts of it, so that the Dice
        coefficient applies.
    sites : int, (n_patients,), or None
        Each patient's place in `site_names`. None unless the patients come from several sites.
    """

    features: np.ndarray
    units: np.ndarray
    labels: np.ndarray
    patients: np.ndarray
    weights: np.ndarray
    counts: np.ndarray
    totals: np.ndarray
    class_names: tuple[str, ...]
    patient_names: tuple[str, ...]
    has_masks: bool
    sites: np.ndarray | None = None
    site_names: tuple[str, ...] = ()

    @property
    def n_patients(self) -> int:
        return len(self.counts)

    @property
    def groups(self) -> np.ndarray:
        """For each row, one number for its patient and its class."""
        return self.patients * len(self.class_names) + self.labels

    def rarest_classes(self) -> np.ndarray:
        """Return, of each patient's classes, the one that the fewest patients have."""
        has = self.counts > 0
        return np.where(has, has.sum(axis=0), np.inf).argmin(axis=1)

    def quotas(self, n_rows: int) -> np.ndarray:
        """Share up to `n_rows` of each patient between its classes, as evenly as they allow."""
        if self.counts.sum(axis=1).max() <= n_rows:
            return self.counts
        # Find the highest level to which every class can be filled.
        ascending, n_classes = np.sort(self.counts, axis=1), self.counts.shape[1]
        filled = np.cumsum(ascending, axis=1) - ascending
        level = ((n_rows - filled) // np.arange(n_classes, 0, -1)).max(axis=1, keepdims=True)
        quotas = np.minimum(self.counts, level)
        # The rows left over go to classes at random. A fixed draw keeps the seed out of it.
        has_more = self.counts > quotas
        turns = np.where(has_more, stream(0, Purpose.ROWS).random(quotas.shape), 2)
        left_over = n_rows - quotas.sum(axis=1, keepdims=True)
        return quotas + (has_more & (turns.argsort(axis=1).argsort(axis=1) < left_over))

    def sample(self, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
        """Return up to `n_rows` rows of each patient, with weights that make up for the rest."""
        groups, counts = self.groups, self.counts.ravel()
        places = np.arange(len(groups)) - (np.cumsum(counts) - counts)[groups]
        rows = np.flatnonzero(places < self.quotas(n_rows).ravel()[groups])
        groups, weights = groups[rows], self.weights[rows]
        return rows, weights * self.totals.ravel()[groups] / np.bincount(groups, weights)[groups]


def arrange_pilot(dataset: Dataset, seed: int) -> Pilot:
    """Check that a dataset can be studied, and arrange its rows."""
    all_counts = dataset.class_counts()
    kept = sorted(np.flatnonzero(all_counts.any(axis=1)), key=dataset.patient_names.__getitem__)
    is_present = all_counts.any(axis=0)
    counts = all_counts[kept][:, is_present]
    class_names = tuple(np.array(dataset.class_names, dtype=object)[is_present])
    _check(counts, class_names)
    numbers = np.zeros(len(all_counts), np.int32)
    numbers[kept] = np.arange(len(kept))
    patients, labels = numbers[dataset.patient_index], (np.cumsum(is_present) - 1)[dataset.labels]
    groups = patients.astype(np.int64) * len(class_names) + labels

    rows = stream(seed, Purpose.ROWS).permutation(len(groups))
    rows = rows[np.argsort(groups[rows], kind="stable")]
    features, units = _within_range(dataset.features[rows])
    sites, site_names = _sites(dataset, patients)
    return Pilot(
        features=features,
        units=units,
        labels=labels[rows].astype(np.uint8),
        patients=patients[rows],
        weights=dataset.weights[rows].astype(np.float64),
        counts=counts,
        totals=np.bincount(groups, dataset.weights, counts.size).reshape(counts.shape),
        class_names=class_names,
        patient_names=tuple(dataset.patient_names[patient] for patient in kept),
        has_masks=_has_masks(dataset, counts),
        sites=sites,
        site_names=site_names,
    )


def _sites(dataset: Dataset, patients: np.ndarray) -> tuple[np.ndarray | None, tuple[str, ...]]:
    if dataset.site_index is None:
        return None, ()
    own = np.zeros(patients.max() + 1, np.intp)
    own[patients] = dataset.site_index
    used, sites = np.unique(own, return_inverse=True)
    return (sites, tuple(dataset.site_names[it] for it in used)) if len(used) > 1 else (None, ())


def _has_masks(dataset: Dataset, counts: np.ndarray) -> bool:
    """Rows of unknown origin are taken for masks if most patients with a mark have background."""
    if "masks" in dataset.settings:
        settings = dataset.settings
        return bool(
            settings["masks"] and (settings.get("unmarked") != "ignore" or settings.get("positive"))
        )
    is_marked = counts[:, 1:].any(axis=1)
    return bool((counts[is_marked, 0] > 0).mean() > 0.5)


def _within_range(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    units = np.ones(features.shape[1])
    if features.dtype == np.float32:
        return np.ascontiguousarray(features), units
    features = np.ascontiguousarray(features, np.float64)
    largest = abs(features).max(axis=0, where=np.isfinite(features), initial=0)
    if (is_extreme := abs(np.frexp(largest)[1]) > SAFE_EXPONENT).any():
        units[is_extreme] = units_of(features[:, is_extreme])
        features = features / units
    return features, units


def draw_patients(dataset: Dataset, n_patients: int, rng: np.random.Generator) -> Dataset:
    """Return the rows of some random patients, among whom each class is found often enough."""
    has = dataset.class_counts() > 0
    pool, has = np.flatnonzero(has.any(axis=1)), has[:, has.any(axis=0)]
    for _ in range(PILOT_DRAWS):
        patients = rng.choice(pool, n_patients, replace=False)
        if has[patients].sum(axis=0).min() >= MIN_PATIENTS_A_CLASS:
            break
    else:
        raise InputError(
            f"Random pilots of {n_patients} patients hardly ever have each of the {has.shape[1]} "
            f"classes in {MIN_PATIENTS_A_CLASS} patients. Use larger pilots, or merge rare classes."
        )
    return dataset.take(np.isin(dataset.patient_index, patients))


def _check(counts: np.ndarray, class_names: tuple[str, ...]) -> None:
    if len(counts) < MIN_PATIENTS:
        raise InputError(
            f"The pilot has {len(counts)} patients, and a learning curve needs at least "
            f"{MIN_PATIENTS}. Add patients, or check the patient IDs."
        )
    if not 2 <= len(class_names) <= MAX_CLASSES:
        raise InputError(
            f"A study needs from 2 to {MAX_CLASSES} classes, and the pilot has "
            f"{len(class_names)}: {listing(class_names)}. Check the labels."
        )
    for name, n_patients in zip(class_names, np.count_nonzero(counts, axis=0), strict=True):
        if n_patients < MIN_PATIENTS_A_CLASS:
            raise InputError(
                f"Class {name!r} is found in only {n_patients} of the patients, and needs at least "
                f"{MIN_PATIENTS_A_CLASS}. Add patients, or merge the class or leave it out."
            )
