"""Draw from a cohort that is too large to hold, reading its features only where they are drawn."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from gpucurve.data.dataset import ROW_FIELDS, Dataset
from gpucurve.data.notes import Note, NoteKind
from gpucurve.data.stored_rows import read_rows
from gpucurve.sampling.streams import Purpose, stream

MOST_HELD_VALUES = 2**26  # of features: a smaller dataset is used as it is
FEWEST_ROWS = 25  # so that no class of a patient is lost by chance
RUN_ROWS = 2**21


def is_large(dataset: Dataset) -> bool:
    return len(dataset.labels) * (len(dataset.feature_names) + 8) > MOST_HELD_VALUES


def thinned(dataset: Dataset, enough: int, seed: int) -> Dataset:
    """Return as many rows of each class of each patient as can be held, weighted for the rest.

    That is never fewer than `enough`.

    The dataset's arrays may be those of an open HDF5 file.
    """
    n_groups = len(dataset.patient_names) * len(dataset.class_names)
    counts, totals = np.zeros((2, n_groups))
    for run, groups in _groups(dataset):
        counts += np.bincount(groups, minlength=n_groups)
        totals += np.bincount(groups, dataset.weights[run], n_groups)
    n_held = MOST_HELD_VALUES // 2 // (len(dataset.feature_names) + 8)
    wanted = max(enough + 3 * enough**0.5, n_held / np.count_nonzero(counts), FEWEST_ROWS)
    chances, rng = wanted / np.maximum(counts, 1), stream(seed, Purpose.THINNING)

    names = (name for name in ROW_FIELDS if name != "features")
    parts: dict[str, list[np.ndarray]] = {n: [] for n in names if getattr(dataset, n) is not None}
    features = []
    for run, groups in _groups(dataset):
        drawn = np.flatnonzero(rng.random(len(groups)) < chances[groups])
        features.append(read_rows(dataset.features, run.start + drawn))
        for name, own in parts.items():
            own.append(getattr(dataset, name)[run][drawn])
    arrays: dict[str, Any] = {name: np.concatenate(own) for name, own in parts.items()}
    groups = arrays["patient_index"].astype(np.int64) * len(dataset.class_names) + arrays["labels"]
    shares = arrays["weights"] / np.bincount(groups, arrays["weights"])[groups]
    arrays |= {"weights": shares * totals[groups], "features": np.concatenate(features)}
    note = f"Of the {len(dataset.labels):,} rows, {len(groups):,} were drawn, with weights."
    settings = {"source_rows": len(dataset.labels), **dataset.settings}
    return replace(
        dataset,
        **arrays,
        settings=settings,
        notes=(*dataset.notes, Note.public(note, NoteKind.SAMPLING)),
    )


def _groups(dataset: Dataset) -> Iterator[tuple[slice, np.ndarray]]:
    """Yield runs of rows, with a number for each row's patient and class."""
    for start in range(0, len(dataset.labels), RUN_ROWS):
        run = slice(start, start + RUN_ROWS)
        patients = dataset.patient_index[run].astype(np.int64)
        yield run, patients * len(dataset.class_names) + dataset.labels[run]
