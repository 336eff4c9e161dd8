"""From whatever the user has to a dataset or a study."""

import inspect
import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gpucurve.dataset import Dataset
from gpucurve.engines.device_arrays import on_host
from gpucurve.errors import InputError, listing, suggest
from gpucurve.io.tabular import dataset_from_arrays, dataset_from_table
from gpucurve.io.tabular.audit import audit
from gpucurve.sampling.pilot import TEST_ROWS
from gpucurve.sampling.thinning import is_large, thinned
from gpucurve.study import Study

if TYPE_CHECKING:
    from gpucurve.models.model import Model

TABLE_OPTIONS = ("label", "patient", "patient_pattern", "columns", "exclude")
OPENING = 14  # letters of a note, which tell its subject


def load(path: str | os.PathLike[str]) -> "Dataset | Study | Model":
    """Open a cohort file as a `Dataset`, a study or its folder as a `Study`, or a `Model`."""
    from gpucurve.io.cohort import COHORT, read_cohort
    from gpucurve.io.folders import STUDY_FILE
    from gpucurve.io.model_file import MODEL
    from gpucurve.io.study_file import STUDY, read_exhibits, read_study

    path = Path(path)
    file = path / STUDY_FILE if path.is_dir() else path
    if not file.exists():
        raise InputError(f"There is no {file}. Give a cohort or model file, or a study's folder.")
    if file.name == STUDY_FILE or STUDY.matches(file):
        return Study(read_study(file), read_exhibits(file))
    if MODEL.matches(file):
        from gpucurve.models.model import load_model

        return load_model(file)
    if not COHORT.matches(file):
        raise InputError(
            f"{file} is not a whole cohort, study or model file. If it is a copy, copy it again; "
            "or make one with gpucurve extract, run or train."
        )
    return read_cohort(file)


def as_dataset(
    source: Any,
    y: Any,
    patients: Any,
    options: dict[str, Any],
    for_images: dict[str, Any],
    rows_per_patient: int = 0,
) -> tuple[Dataset, Dataset | None]:
    """Return the dataset that `gpucurve.run` was given, and the cohort if it made one of images.

    `options` are the user's, for the reader. `for_images` are the study's, which extraction shares.
    Of a large cohort, only enough rows for `rows_per_patient` are returned.
    """

    def drawn(cohort: Dataset) -> Dataset:
        from gpucurve.io.cohort import in_memory

        enough = max(rows_per_patient, TEST_ROWS)
        held = (
            thinned(cohort, enough, for_images["seed"]) if is_large(cohort) else in_memory(cohort)
        )
        noted = {note[:OPENING] for note in held.notes}
        return replace(
            held, notes=(*held.notes, *(it for it in audit(held) if it[:OPENING] not in noted))
        )

    options = {name: value for name, value in options.items() if value is not None}
    if not isinstance(source, str | os.PathLike | Dataset):
        _only(options, TABLE_OPTIONS, "arrays")
        arrays = (on_host(a) for a in (source, y, patients))
        return dataset_from_arrays(*arrays, **options), None
    if y is not None or patients is not None:
        raise InputError(
            "y and patients go with arrays. A file or a dataset has its own: name a file's columns "
            "with label= and patient=."
        )
    if isinstance(source, Dataset):
        _only(options, (), "a dataset")
        return drawn(source), None

    path = Path(source)
    if path.is_dir():
        raise InputError(
            f"{path} is a folder. List its images with: gpucurve manifest {path} -o manifest.csv"
        )
    if path.suffix.lower() in (".h5", ".hdf5"):
        from gpucurve.io.cohort import COHORT, open_cohort

        _only(options, (), f"the cohort file {path}")
        if not COHORT.matches(path):
            kind = "finished study" if isinstance(load(path), Study) else "model"
            raise InputError(f"{path} is a {kind}. Give a table, a manifest or a cohort.")
        with open_cohort(path) as stored:
            return drawn(stored), None

    from gpucurve.io.manifest import is_manifest
    from gpucurve.io.tables import read_table
    from gpucurve.io.tabular.joining import with_labels

    if not is_manifest(table := read_table(path)):
        if labels := options.pop("labels", None):
            ids = options.get("patient"), options.get("patient_pattern")
            table = with_labels(table, read_table(labels), options.get("label", "label"), *ids)
        _only(options, TABLE_OPTIONS, f"the feature table {path}")
        return dataset_from_table(table, **options), None

    from gpucurve.extraction import extract

    _only(options, tuple(inspect.signature(extract).parameters), f"the manifest {path}")
    cohort = extract(table, **options, **for_images)
    return drawn(cohort), cohort


def _only(options: dict[str, Any], allowed: tuple[str, ...], source: str) -> None:
    if unused := [name for name in options if name not in allowed]:
        advice = suggest(unused[0], allowed) if allowed else "Leave it out."
        raise InputError(f"There is no option {listing(unused)} for {source}. {advice}")
