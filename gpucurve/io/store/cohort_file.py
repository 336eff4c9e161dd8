"""The cohort file: a `Dataset` in HDF5. docs/formats.md describes the layout."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from gpucurve.data.dataset import ROW_FIELDS, Dataset
from gpucurve.data.stored_rows import read_rows
from gpucurve.errors import InputError, listing
from gpucurve.io.store.destinations import claim_stored
from gpucurve.io.store.hdf5 import Format
from gpucurve.io.store.note_kinds import stored_notes

COHORT = Format("cohort", version=1, command="extract")
REQUIRED = (
    "features",
    "labels",
    "patient_index",
    "weights",
    "feature_names",
    "class_names",
    "patient_names",
)
FLAGS = ("has_patient_ids", "patients_confirmed")
BY_CASE = ("thumbnails", "appearances")
CHUNK_BYTES = 2**18
FEATURE_CHUNK_BYTES = 2**13  # Small, so that sampling a few rows reads little else.
STEP_BYTES = 2**24
CHECKED_ROWS = 2**22
NAMED_BY = {
    "labels": "class_names",
    "patient_index": "patient_names",
    "case_index": "case_names",
    "site_index": "site_names",
}
TEXTS = ("feature_names", *NAMED_BY.values())


def write_cohort(dataset: Dataset, path: str | os.PathLike[str]) -> None:
    """Write a dataset. An interrupted write leaves any older file of that name as it was."""
    claim_stored(Path(path), COHORT, may_replace=True)
    with COHORT.writing_in_steps(Path(path)) as (file, check):
        file.attrs["settings"] = json.dumps(dict(dataset.settings))
        file.attrs.update({name: int(getattr(dataset, name)) for name in FLAGS})
        for name in ROW_FIELDS:
            if (array := getattr(dataset, name)) is not None:
                _write_rows(file, name, array, check)
        for name in BY_CASE:
            file[name] = json.dumps(dict(getattr(dataset, name)))
        texts = {name: getattr(dataset, name) for name in TEXTS}
        texts |= {"notes": dataset.notes, "note_kinds": [note.kind for note in dataset.notes]}
        texts["shareable_notes"] = [note.shareable for note in dataset.notes]
        for name, values in texts.items():
            file[name] = np.array([*map(str, values)], dtype=h5py.string_dtype())


def _write_rows(file: h5py.File, name: str, array: np.ndarray, check: Callable[[], None]) -> None:
    chunk_bytes = FEATURE_CHUNK_BYTES if name == "features" else CHUNK_BYTES
    n_rows = max(chunk_bytes // max(array[:1].nbytes, 1), 1)
    chunks = min(n_rows, len(array)), *array.shape[1:]
    checked = {"chunks": chunks, "fletcher32": True} if array.size else {}
    stored = file.create_dataset(name, array.shape, array.dtype, **checked)
    step = n_rows * max(STEP_BYTES // max(array[:n_rows].nbytes, 1), 1)
    for run in (slice(start, start + step) for start in range(0, len(array), step)):
        stored[run] = read_rows(array, run)
        check()


def read_cohort(path: str | os.PathLike[str]) -> Dataset:
    """Read a file that `write_cohort` wrote, or that has its layout."""
    with open_cohort(Path(path)) as stored:
        return stored.take(slice(None))


@contextmanager
def open_cohort(path: Path) -> Iterator[Dataset]:
    """Yield a dataset whose arrays are still in the file, and are read by slicing."""
    with COHORT.reading(path) as file:
        if absent := [name for name in REQUIRED if name not in file]:
            raise InputError(f"{path} lacks {listing(absent)}, which every cohort file needs.")
        _check(path, dataset := _stored_dataset(file))
        yield dataset


def _stored_dataset(file: h5py.File) -> Dataset:
    def texts(name: str) -> tuple[str, ...]:
        return tuple(file[name].asstr()[()]) if name in file else ()

    parts: dict[str, Any] = {name: file[name] for name in ROW_FIELDS if name in file}
    parts |= {name: texts(name) for name in TEXTS}
    parts |= {name: bool(file.attrs[name]) for name in FLAGS if name in file.attrs}
    parts |= {name: dict(json.loads(file[name][()])) for name in BY_CASE if name in file}
    if "case_index" in file and "case_names" not in file:
        parts["case_names"] = tuple(map(str, range(file["case_index"][()].max() + 1)))
    return Dataset(
        notes=stored_notes(*map(texts, ("notes", "note_kinds", "shareable_notes"))),
        settings=dict(json.loads(file.attrs.get("settings", "{}"))),
        **parts,
    )


def _check(path: Path, dataset: Dataset) -> None:
    """Refuse a file whose arrays do not fit together. Another program may have written it."""
    wanted = len(dataset.labels), len(dataset.feature_names)
    if dataset.features.shape != wanted:
        raise InputError(f"{path}: features has the shape {dataset.features.shape}, not {wanted}.")
    for name in ROW_FIELDS:
        if (array := getattr(dataset, name)) is None:
            continue
        if len(array) != wanted[0]:
            raise InputError(f"{path}: {name} has {len(array):,} rows, not {wanted[0]:,}.")
        if _has_lost_chunks(array):
            raise InputError(f"{path} is damaged: part of {name} is lost. Extract it again.")
        if name in NAMED_BY:
            n_names = len(getattr(dataset, NAMED_BY[name]))
            if array.dtype.kind not in "iu" or not _within(array, -1, n_names):
                raise InputError(f"{path}: {name} must be whole numbers from 0 to {n_names - 1}.")
    for name in TEXTS:
        if "" in getattr(dataset, name):  # Zeroed bytes are read as empty text.
            raise InputError(f"{path} is damaged: one of its {name} is empty. Extract it again.")
    if not _within(dataset.weights, 0, np.inf):
        raise InputError(f"{path}: weights must be finite and above 0.")


def _has_lost_chunks(array: h5py.Dataset) -> bool:
    """HDF5 gives zeros for a chunk whose size or address is lost, and checks no sum."""
    if not array.fletcher32 or array.compression:
        return False
    is_short = array.id.get_storage_size() < array.nbytes
    return is_short or bool(array.id.chunk_iter(lambda chunk: chunk.byte_offset == 0 or None))


def _within(array: h5py.Dataset, above: float, below: float) -> bool:
    """Return whether every value lies strictly between two bounds, reading a part at a time."""
    runs = (array[start : start + CHECKED_ROWS] for start in range(0, len(array), CHECKED_ROWS))
    return all(above < run.min() and run.max() < below for run in runs)
