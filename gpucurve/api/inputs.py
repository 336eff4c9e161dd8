"""Make a dataset of whatever a user gives: arrays, a table, a manifest or a cohort file."""

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gpucurve.data.dataset import Dataset
from gpucurve.data.device_arrays import on_host
from gpucurve.errors import InputError
from gpucurve.features.options import ImageOptions, NewImageOptions, PoolingOptions
from gpucurve.features.pooling import pooled, unpooled_names, without_empty_spreads
from gpucurve.io.tables.audit import audited
from gpucurve.io.tables.options import FeatureColumns, GivenSites, RoleOptions
from gpucurve.io.tables.ready_made import with_cases, with_roles, with_sites
from gpucurve.io.tables.sources import dataset_from_arrays, dataset_from_table, frame_of_dataframe
from gpucurve.options.fields import Keywords, Options
from gpucurve.parallel.runtime import Runtime
from gpucurve.sampling.thinning import is_large, thinned

if TYPE_CHECKING:
    from gpucurve.models.model import Model


@dataclass(frozen=True)
class Input:
    """The rows to work on, and the whole cohort if it was just extracted from images."""

    dataset: Dataset
    extracted: Dataset | None = None


def read_input(
    X: Any,
    y: Any,
    patients: Any,
    given: Keywords,
    runtime: Runtime,
    seed: int,
    n_rows: int = 0,
    *,
    check_rows: bool = True,
    like: "Model | None" = None,
) -> Input:
    """Read the input. Of a large cohort, enough is kept to draw `n_rows` from each patient.

    With `check_rows`, patients are refused if their features show that some are one patient.
    With `like`, columns are chosen, images are measured and rows are pooled as that model's were.
    """
    roles, columns = given.read(RoleOptions), given.read(FeatureColumns)
    images, sites = given.read(ImageOptions), on_host(given.read(GivenSites).sites)
    per = like.settings.get("per", "row") if like else given.read(PoolingOptions).per
    names: Sequence[str] = like.feature_names if like else ()
    names = names if per == "row" else unpooled_names(names)

    def as_classified(dataset: Dataset) -> Dataset:
        dataset = pooled(dataset, per)
        return without_empty_spreads(dataset) if per and not like else dataset

    def ready_made(stored: Dataset, source: str, kind: str) -> Input:
        from gpucurve.io.tables.relabelling import with_chosen_features, with_new_labels

        if roles.labels is None:
            unused = replace(roles, patient=None, patient_pattern=None, site=None)
            _refuse_options(kind, unused, images)
        else:
            _refuse_options(kind, replace(images, positive=None))
        # Patients are joined only once the options have said who they are.
        if per != "patient":
            held = _sample(pooled(stored, per), n_rows, seed)
        else:
            held = pooled(stored, None if stored.case_index is None else "case").take(slice(None))
        held = with_new_labels(held, roles, images.positive, source) if roles.labels else held
        held = as_classified(with_roles(held, roles, source, check_rows=check_rows))
        return Input(audited(with_chosen_features(held, columns, source)))

    if not isinstance(X, str | os.PathLike | Dataset):
        _refuse_options("arrays", images, RoleOptions(labels=roles.labels, encoding=roles.encoding))
        arrays = on_host(X), on_host(y), on_host(patients)
        dataset = dataset_from_arrays(
            *arrays, roles, columns, sites=sites, feature_names=names, check_rows=check_rows
        )
        if per not in (None, "row") and hasattr(X, "iloc"):
            dataset = with_cases(dataset, frame_of_dataframe(X))
        return Input(audited(as_classified(dataset)))
    if y is not None or patients is not None or (sites is not None and not isinstance(X, Dataset)):
        raise InputError(
            "y, patients and sites go with arrays. A file or a dataset has its own: name a file's "
            "columns with `label`, `patient` and `site`."
        )
    if isinstance(X, Dataset):
        return ready_made(X if sites is None else with_sites(X, sites), "the dataset", "a dataset")

    path = Path(X)
    if path.is_dir():
        raise InputError(
            f"{path} is a folder. First list its images in a manifest, with "
            f"gpucurve.draft_manifest or the command: gpucurve manifest {path}"
        )
    if is_cohort_file(path):
        with opened_cohort(path) as stored:
            return ready_made(stored, str(path), f"the cohort file {path}")

    from gpucurve.io.manifest.columns import is_manifest, names_images
    from gpucurve.io.tables.joining import join_labels
    from gpucurve.io.tables.reading import read_table

    # A table that names images and has features is whichever of the two the options are for.
    if names_images(table := read_table(path, roles.encoding)) and (
        images.changed() or (is_manifest(table) and not columns.changed())
    ):
        from gpucurve.features.pipeline import extract_cohort

        _refuse_options(f"the manifest {path}", columns)
        if like:
            from gpucurve.models.new_cases import measure_new_cases

            table, options = join_labels(table, roles), given.read(NewImageOptions)
            cohort = measure_new_cases(table, like, roles, options, runtime, labelled=True).dataset
        else:
            cohort = extract_cohort(table, roles, images, per, seed, runtime, check_rows=check_rows)
        return Input(audited(_sample(cohort, n_rows, seed)), cohort)
    _refuse_options(f"the feature table {path}", images)
    table = join_labels(table, roles)
    dataset = dataset_from_table(table, roles, columns, feature_names=names, check_rows=check_rows)
    if per in (None, "row"):
        return Input(audited(dataset, table.row))
    return Input(audited(as_classified(with_cases(dataset, table))))


def is_cohort_file(path: Path) -> bool:
    return path.suffix.lower() in (".h5", ".hdf5")


def opened_cohort(path: Path) -> AbstractContextManager[Dataset]:
    """Open a cohort file, and name any other of our files for what it is."""
    from gpucurve.api.load import load
    from gpucurve.io.store.cohort_file import COHORT, open_cohort

    if not COHORT.matches(path):
        kind = type(load(path)).__name__.lower()
        raise InputError(f"{path} is a finished {kind}. Give a table, a manifest or a cohort.")
    return open_cohort(path)


def _sample(cohort: Dataset, n_rows: int, seed: int) -> Dataset:
    """Load the cohort, or a sample of a large one."""
    if is_large(cohort):
        return thinned(cohort, n_rows, seed)
    return cohort.take(slice(None))


def _refuse_options(source: str, *groups: Options) -> None:
    """Refuse the options that were given and do not apply to this kind of input."""
    for name in (name for group in groups for name in group.changed()):
        raise InputError(f"The option `{name}` does not apply to {source}. Leave it out.")
