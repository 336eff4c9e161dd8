"""Check a dataset's features for what a researcher should know before trusting a forecast."""

from collections.abc import Callable
from dataclasses import replace
from itertools import compress

import numpy as np

from gpucurve.data.dataset import Dataset
from gpucurve.data.notes import Note, NoteKind
from gpucurve.errors import listing


def audited(dataset: Dataset, name_row: Callable[[int], str] = "row {}".format) -> Dataset:
    """Add notes on missing values, constant columns, duplicate rows and possible leaks.

    A kind of note that the dataset already has is not added again.
    """
    noted = {note.kind for note in dataset.notes}
    added = (note for note in _findings(dataset, name_row) if note.kind not in noted)
    return replace(dataset, notes=(*dataset.notes, *added))


def _findings(dataset: Dataset, name_row: Callable[[int], str]) -> list[Note]:
    features, names = dataset.features, dataset.feature_names
    notes = []

    missing = np.isnan(features)
    if n_missing := np.count_nonzero(missing):
        notes.append(
            Note.public(
                f"{n_missing:,} of the {features.size:,} feature values are missing or infinite, "
                f"in {listing(compress(names, missing.any(axis=0)))}. They are imputed from the "
                "training patients alone.",
                NoteKind.MISSING_VALUES,
            )
        )

    lows, highs = _class_ranges(dataset)
    if (is_constant := ~(np.fmin.reduce(lows) < np.fmax.reduce(highs))).any():
        notes.append(
            Note.public(
                "These features are constant or empty, and so of no use: "
                f"{listing(compress(names, is_constant))}.",
                NoteKind.CONSTANT_FEATURES,
            )
        )
    # The few values of a nearly empty column can separate the classes by chance.
    separates = _are_disjoint(lows, highs) & (missing.mean(axis=0) < 0.5)
    # A feature also reveals the class if it is missing in whole classes, and nowhere else.
    is_absent = np.isnan(lows)
    n_in_absent = is_absent.T @ np.unique(dataset.labels, return_counts=True)[1]
    separates |= (
        is_absent.any(axis=0) & ~is_absent.all(axis=0) & (missing.sum(axis=0) == n_in_absent)
    )
    if len(lows) > 1 and separates.any():
        notes.append(
            Note.public(
                "Possible leak: the classes are separated perfectly by "
                f"{listing(compress(names, separates))} alone. Exclude any feature that was "
                "derived from the label.",
                NoteKind.LEAK,
            )
        )

    # Uniform parts of images have equal features anyway, and the survey compares whole images.
    copies, originals = (
        _duplicates(dataset) if dataset.coordinates is None else np.zeros((2, 0), int)
    )
    if len(copies):
        text = f"Rows that exactly duplicate another patient's features: {len(copies):,}."
        example = f"The first is {name_row(copies[0])}, a copy of {name_row(originals[0])}."
        notes.append(Note(f"{text} {example}", NoteKind.DUPLICATES, text))
    return notes


def _class_ranges(dataset: Dataset) -> tuple[np.ndarray, np.ndarray]:
    """Return each class's least and greatest value of each feature: NaN if it has none."""
    classes = (dataset.features[dataset.labels == code] for code in np.unique(dataset.labels))
    lows, highs = zip(*((np.fmin.reduce(x), np.fmax.reduce(x)) for x in classes), strict=True)
    return np.array(lows), np.array(highs)


def _are_disjoint(lows: np.ndarray, highs: np.ndarray) -> np.ndarray:
    """Return, for each feature, whether no two classes' ranges overlap."""
    return np.all(np.sort(highs, axis=0)[:-1] < np.sort(lows, axis=0)[1:], axis=0)


def _duplicates(dataset: Dataset) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows whose features first appear under another patient, and those first rows."""
    features = np.add(dataset.features, 0.0, order="C")  # Gives -0.0 the bytes of 0.0.
    rows = features.view(f"V{features[0].nbytes}").ravel()
    _, firsts, inverse = np.unique(rows, return_index=True, return_inverse=True)
    originals = firsts[inverse]
    copies = np.flatnonzero(dataset.patient_index != dataset.patient_index[originals])
    return copies, originals[copies]
