"""From whatever the user has to a dataset or a study."""

import inspect
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gpucurve.dataset import Dataset
from gpucurve.engines.device_arrays import on_host
from gpucurve.errors import InputError, listing
from gpucurve.io.tabular import dataset_from_arrays, dataset_from_table
from gpucurve.study import Study

if TYPE_CHECKING:
    from gpucurve.models.model import Model

TABLE_OPTIONS = ("label", "patient", "patient_pattern", "columns", "exclude")


def load(path: str | os.PathLike[str]) -> "Dataset | Study | Model":
    """Open a cohort file as a `Dataset`, a study or its folder as a `Study`, or a `Model`."""
    from gpucurve.io.cohort import read_cohort
    from gpucurve.io.model_file import MODEL
    from gpucurve.io.study_file import STUDY, STUDY_FILE, read_study

    path = Path(path)
    file = path / STUDY_FILE if path.is_dir() else path
    if not file.exists():
        raise InputError(f"There is no {file}. Give a cohort or model file, or a study's folder.")
    if file.name == STUDY_FILE or STUDY.matches(file):
        return Study(read_study(file))
    if MODEL.matches(file):
        from gpucurve.models.model import load_model

        return load_model(file)
    return read_cohort(file)


def as_dataset(
    source: Any, y: Any, patients: Any, options: dict[str, Any], for_images: dict[str, Any]
) -> tuple[Dataset, bool]:
    """Return the dataset that `gpucurve.run` was given, and whether it was made from images.

    `options` are the user's, for the reader. `for_images` are the study's, which extraction shares.
    """
    options = {name: value for name, value in options.items() if value is not None}
    if not isinstance(source, str | os.PathLike | Dataset):
        _only(options, TABLE_OPTIONS, "arrays")
        arrays = (on_host(a) for a in (source, y, patients))
        return dataset_from_arrays(*arrays, **options), False
    if y is not None or patients is not None:
        raise InputError(
            "y and patients go with arrays. A file or a dataset has its own: name a file's columns "
            "with label= and patient=."
        )
    if isinstance(source, Dataset):
        _only(options, (), "a dataset")
        return source, False

    path = Path(source)
    if path.suffix.lower() in (".h5", ".hdf5"):
        _only(options, (), f"the cohort file {path}")
        if not isinstance(loaded := load(path), Dataset):
            kind = "finished study" if isinstance(loaded, Study) else "model"
            raise InputError(f"{path} is a {kind}. Give a table, a manifest or a cohort.")
        return loaded, False

    from gpucurve.io.manifest import is_manifest
    from gpucurve.io.tables import read_table

    if not is_manifest(table := read_table(path)):
        _only(options, TABLE_OPTIONS, f"the feature table {path}")
        return dataset_from_table(table, **options), False

    from gpucurve.extraction import extract

    _only(options, tuple(inspect.signature(extract).parameters), f"the manifest {path}")
    return extract(table, **options, **for_images), True


def _only(options: dict[str, Any], allowed: tuple[str, ...], source: str) -> None:
    if unused := [name for name in options if name not in allowed]:
        raise InputError(f"There is no option {listing(unused)} for {source}. Leave it out.")
