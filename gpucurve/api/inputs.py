"""Make a dataset of whatever a user gives: arrays, a table, a manifest or a cohort file."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from gpucurve.data.dataset import Dataset
from gpucurve.data.device_arrays import on_host
from gpucurve.errors import InputError
from gpucurve.features.options import ImageOptions
from gpucurve.io.tables.audit import audit
from gpucurve.io.tables.options import FeatureColumns, RoleOptions
from gpucurve.io.tables.sources import dataset_from_arrays, dataset_from_table
from gpucurve.options.fields import Keywords, Options
from gpucurve.parallel.runtime import Runtime
from gpucurve.sampling.pilot import TEST_ROWS
from gpucurve.sampling.thinning import is_large, thinned


@dataclass(frozen=True)
class Input:
    """The rows to work on, and the whole cohort if it was just extracted from images."""

    dataset: Dataset
    extracted: Dataset | None = None


def read_input(
    X: Any, y: Any, patients: Any, given: Keywords, runtime: Runtime, seed: int, n_rows: int = 0
) -> Input:
    """Read the input. Of a large cohort, enough is kept to draw `n_rows` from each patient."""
    roles, columns, images = (
        given.read(RoleOptions),
        given.read(FeatureColumns),
        given.read(ImageOptions),
    )
    if not isinstance(X, str | os.PathLike | Dataset):
        _refuse_options("arrays", images, RoleOptions(labels=roles.labels))
        return Input(dataset_from_arrays(on_host(X), on_host(y), on_host(patients), roles, columns))
    if y is not None or patients is not None:
        raise InputError(
            "y and patients go with arrays. A file or a dataset has its own: name a file's columns "
            "with `label` and `patient`."
        )
    if isinstance(X, Dataset):
        _refuse_options("a dataset", roles, columns, images)
        return Input(_audited_sample(X, n_rows, seed))

    path = Path(X)
    if path.is_dir():
        raise InputError(
            f"{path} is a folder. First list its images in a manifest, with "
            f"gpucurve.draft_manifest or the command: gpucurve manifest {path}"
        )
    if path.suffix.lower() in (".h5", ".hdf5"):
        _refuse_options(f"the cohort file {path}", roles, columns, images)
        return Input(_from_cohort_file(path, n_rows, seed))

    from gpucurve.io.manifest.reading import is_manifest
    from gpucurve.io.tables.joining import join_labels
    from gpucurve.io.tables.reading import read_table

    if is_manifest(table := read_table(path)):
        from gpucurve.features.pipeline import extract_cohort

        _refuse_options(f"the manifest {path}", columns)
        cohort = extract_cohort(table, roles, images, seed, runtime)
        return Input(_audited_sample(cohort, n_rows, seed), cohort)
    _refuse_options(f"the feature table {path}", images)
    return Input(dataset_from_table(join_labels(table, roles), roles, columns))


def _from_cohort_file(path: Path, n_rows: int, seed: int) -> Dataset:
    from gpucurve.api.load import load
    from gpucurve.io.store.cohort_file import COHORT, open_cohort

    if not COHORT.matches(path):
        kind = type(load(path)).__name__.lower()
        raise InputError(f"{path} is a finished {kind}. Give a table, a manifest or a cohort.")
    with open_cohort(path) as stored:
        return _audited_sample(stored, n_rows, seed)


def _audited_sample(cohort: Dataset, n_rows: int, seed: int) -> Dataset:
    """Load the cohort, or a sample of a large one, and add the audit's notes that it lacks."""
    from gpucurve.io.store.cohort_file import in_memory

    held = thinned(cohort, max(n_rows, TEST_ROWS), seed) if is_large(cohort) else in_memory(cohort)
    noted = {note.kind for note in held.notes}
    return replace(held, notes=(*held.notes, *(it for it in audit(held) if it.kind not in noted)))


def _refuse_options(source: str, *groups: Options) -> None:
    """Refuse the options that were given and do not apply to this kind of input."""
    for name in (name for group in groups for name in group.changed()):
        raise InputError(f"The option `{name}` does not apply to {source}. Leave it out.")
