"""Draw each patient's rows, once for a whole study."""

from dataclasses import dataclass, replace

import numpy as np

from gpucurve.classifiers import MAX_CLASSES
from gpucurve.data.dataset import Dataset, class_counts
from gpucurve.errors import InputError, listing
from gpucurve.sampling.streams import Purpose, stream

MIN_PATIENTS = 6
MIN_PATIENTS_A_CLASS = 3
PILOT_DRAWS = 30  # attempts at a random pilot that would not be refused
TEST_ROWS = 200  # from each patient, unless more than this many train


@dataclass(frozen=True, kw_only=True, eq=False)
class Pilot:
    """The rows that a study uses, patient after patient.

    Patient p has the rows from ``starts[p]``: the first ``n_train[p]`` are used when the patient
    trains, and all ``n_test[p]`` when the patient tests.

    Attributes
    ----------
    features : float64, (n_rows, n_features)
    labels : uint8, (n_rows,)
        Places in `class_names`, which lists only the classes that have rows.
    train_weights, test_weights : (n_rows,)
        How many of the patient's rows each stands for, in either role.
    """

    features: np.ndarray
    labels: np.ndarray
    class_names: tuple[str, ...]
    patients: np.ndarray
    starts: np.ndarray
    n_train: np.ndarray
    n_test: np.ndarray
    train_weights: np.ndarray
    test_weights: np.ndarray

    @property
    def n_patients(self) -> int:
        return len(self.starts)

    def class_counts(self) -> np.ndarray:
        """Return each patient's number of rows of each class."""
        return class_counts(self.patients, self.labels, (self.n_patients, len(self.class_names)))

    def rarest_classes(self) -> np.ndarray:
        """Return, of each patient's classes, the one that the fewest patients have."""
        has = self.class_counts() > 0
        return np.where(has, has.sum(axis=0), np.inf).argmin(axis=1)


def draw_pilot(dataset: Dataset, rows_per_patient: int, seed: int) -> Pilot:
    """Sample each patient's rows without replacement, as evenly between classes as they allow."""
    all_counts = dataset.class_counts()
    has_rows, is_present = all_counts.any(axis=1), all_counts.any(axis=0)
    class_names = tuple(np.array(dataset.class_names, dtype=object)[is_present])
    _check(all_counts[has_rows][:, is_present], class_names)
    patients = (np.cumsum(has_rows) - 1)[dataset.patient_index]
    labels = (np.cumsum(is_present) - 1)[dataset.labels]
    groups = patients * len(class_names) + labels

    # Each class of a patient queues its rows at random, and the classes then take turns.
    rng = stream(seed, Purpose.ROWS)
    rows = rng.permutation(len(groups))
    rows = rows[np.argsort(groups[rows], kind="stable")]
    turn = _places(groups[rows])
    cap = max(rows_per_patient, TEST_ROWS)
    rows, turn = rows[turn < cap], turn[turn < cap]
    rows = rows[np.lexsort((rng.random(len(rows)), turn, patients[rows]))]
    place = _places(patients[rows])
    rows, trains = rows[place < cap], place[place < cap] < rows_per_patient

    def standing_for(used: np.ndarray | bool) -> np.ndarray:
        own = dataset.weights[rows] * used
        whole, drawn = np.bincount(groups, dataset.weights), np.bincount(groups[rows], own)
        return own * whole[groups[rows]] / np.where(used, drawn[groups[rows]], 1)

    n_test = np.bincount(patients[rows])
    return Pilot(
        features=np.ascontiguousarray(dataset.features[rows], dtype=np.float64),
        labels=labels[rows].astype(np.uint8),
        class_names=class_names,
        patients=patients[rows],
        starts=np.cumsum(n_test) - n_test,
        n_train=np.minimum(n_test, rows_per_patient),
        n_test=n_test,
        train_weights=standing_for(trains),
        test_weights=standing_for(True),
    )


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
    rows = np.isin(dataset.patient_index, patients)
    return replace(
        dataset,
        features=dataset.features[rows],
        labels=dataset.labels[rows],
        patient_index=dataset.patient_index[rows],
        weights=dataset.weights[rows],
        case_index=None if dataset.case_index is None else dataset.case_index[rows],
        coordinates=None if dataset.coordinates is None else dataset.coordinates[rows],
    )


def _places(keys: np.ndarray) -> np.ndarray:
    """Return each item's place among the items with its key. The keys are sorted."""
    counts = np.bincount(keys)
    return np.arange(len(keys)) - (np.cumsum(counts) - counts)[keys]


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
