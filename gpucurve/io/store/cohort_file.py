"""The cohort file: a `Dataset` in HDF5. docs/formats.md describes the layout."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np

from gpucurve.data.dataset import Dataset
from gpucurve.errors import InputError
from gpucurve.io.store.destinations import claim_stored
from gpucurve.io.store.hdf5 import Format
from gpucurve.io.store.note_kinds import stored_notes

COHORT = Format("cohort", version=1, command="extract")
ARRAYS = ("features", "labels", "patient_index", "weights")
IMAGE_ARRAYS = ("case_index", "coordinates")
CHUNK_BYTES = 2**18
FEATURE_CHUNK_BYTES = 2**13  # Small, so that sampling a few rows reads little else.
CHECKED_ROWS = 2**22
TEXTS = ("feature_names", "class_names", "patient_names", "case_names")
NAMED_BY = {"labels": "class_names", "patient_index": "patient_names", "case_index": "case_names"}


def write_cohort(dataset: Dataset, path: str | os.PathLike[str]) -> None:
    """Write a dataset. An interrupted write leaves any older file of that name as it was."""
    claim_stored(Path(path), COHORT, may_replace=True)
    with COHORT.writing(Path(path)) as file:
        file.attrs["settings"] = json.dumps(dict(dataset.settings))
        for name in ARRAYS + IMAGE_ARRAYS:
            if (array := getattr(dataset, name)) is not None:
                n_bytes = FEATURE_CHUNK_BYTES if name == "features" else CHUNK_BYTES
                n_rows = n_bytes // max(array[:1].nbytes, 1)
                chunks = min(max(n_rows, 1), len(array)), *array.shape[1:]
                checked = {"chunks": chunks, "fletcher32": True} if array.size else {}
                file.create_dataset(name, data=array, **checked)
        file["thumbnails"] = json.dumps(dict(dataset.thumbnails))
        texts = {name: getattr(dataset, name) for name in TEXTS}
        texts |= {"notes": dataset.notes, "note_kinds": [note.kind for note in dataset.notes]}
        texts["shareable_notes"] = [note.shareable for note in dataset.notes]
        for name, values in texts.items():
            file[name] = np.array([*map(str, values)], dtype=h5py.string_dtype())


def read_cohort(path: str | os.PathLike[str]) -> Dataset:
    """Read a file that `write_cohort` wrote, or that has its layout."""
    with open_cohort(Path(path)) as stored:
        return in_memory(stored)


@contextmanager
def open_cohort(path: Path) -> Iterator[Dataset]:
    """Yield a dataset whose arrays are still in the file, and are read by slicing."""
    with COHORT.reading(path) as file:
        about_notes = (
            _texts(file[it]) if it in file else () for it in ("note_kinds", "shareable_notes")
        )
        dataset = Dataset(
            notes=stored_notes(_texts(file["notes"]), *about_notes),
            settings=json.loads(file.attrs.get("settings", "{}")),
            thumbnails=json.loads(file["thumbnails"][()]) if "thumbnails" in file else {},
            **{name: file[name] for name in ARRAYS},
            **{name: file[name] for name in IMAGE_ARRAYS if name in file},
            **{name: _texts(file[name]) for name in TEXTS},  # type: ignore[arg-type]
        )
        _check(path, dataset)
        yield dataset


def in_memory(stored: Dataset) -> Dataset:
    """Read the arrays of a dataset that `open_cohort` yielded."""
    arrays = {name: getattr(stored, name) for name in ARRAYS + IMAGE_ARRAYS}
    return replace(stored, **{name: it[()] for name, it in arrays.items() if it is not None})


def _texts(stored: h5py.Dataset) -> tuple[str, ...]:
    return tuple(stored.asstr()[()])


def _check(path: Path, dataset: Dataset) -> None:
    """Refuse a file whose arrays do not fit together. Another program may have written it."""
    wanted = len(dataset.labels), len(dataset.feature_names)
    if dataset.features.shape != wanted:
        raise InputError(f"{path}: features has the shape {dataset.features.shape}, not {wanted}.")
    for name in ARRAYS + IMAGE_ARRAYS:
        if (array := getattr(dataset, name)) is None:
            continue
        if len(array) != wanted[0]:
            raise InputError(f"{path}: {name} has {len(array):,} rows, not {wanted[0]:,}.")
        if name in NAMED_BY:
            n_names = len(getattr(dataset, NAMED_BY[name]))
            if array.dtype.kind not in "iu" or not _within(array, -1, n_names):
                raise InputError(f"{path}: {name} must be whole numbers from 0 to {n_names - 1}.")
    if not _within(dataset.weights, 0, np.inf):
        raise InputError(f"{path}: weights must be finite and above 0.")


def _within(array: h5py.Dataset, above: float, below: float) -> bool:
    """Return whether every value lies strictly between two bounds, reading a part at a time."""
    runs = (array[start : start + CHECKED_ROWS] for start in range(0, len(array), CHECKED_ROWS))
    return all(above < run.min() and run.max() < below for run in runs)
