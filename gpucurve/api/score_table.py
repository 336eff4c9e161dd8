"""`gpucurve.score_table`: a model's answer for each new case, patient or row."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from gpucurve.api.inputs import is_cohort_file, opened_cohort
from gpucurve.api.options import SCORE_TABLE
from gpucurve.api.progress import with_stages
from gpucurve.data.dataset import Dataset
from gpucurve.errors import InputError
from gpucurve.features.options import NewImageOptions
from gpucurve.features.origin import Origin
from gpucurve.io.manifest.columns import EMBEDDINGS, is_manifest
from gpucurve.io.store.cohort_file import COHORT
from gpucurve.io.tables.options import NO_COLUMN, PatientColumn, RoleOptions
from gpucurve.io.tables.reading import is_named_like_a_table, read_table
from gpucurve.io.tables.sources import table_of_dataframe
from gpucurve.models.model import Model, load_model
from gpucurve.models.new_cases import measure_new_cases
from gpucurve.models.scores import scores_of_cases, scores_of_cohort, scores_of_table
from gpucurve.options.fields import Keywords, takes
from gpucurve.parallel.options import LocalOptions
from gpucurve.parallel.runtime import Runtime, start

type File = str | os.PathLike[str]
type Source = File | pd.DataFrame | Dataset


@takes(*SCORE_TABLE)
def score_table(
    model: Model | File, data: Source | Iterable[Source], **options: Any
) -> pd.DataFrame:
    """Return what `gpucurve.predict` writes to ``scores.csv``, and write no file.

    Parameters
    ----------
    model : Model or path
    data : path, DataFrame or Dataset, or a list of them
        Images, manifests, feature tables or cohorts. They need no labels.

    Returns
    -------
    DataFrame
        A line for each case, patient or row, whichever the model classifies: its IDs, the class
        that is ``predicted``, a ``probability_<class>`` for each class, and any ``remark``.

    Examples
    --------
    >>> import gpucurve, sklearn.datasets
    >>> X, y = sklearn.datasets.load_wine(return_X_y=True, as_frame=True)
    >>> model = gpucurve.train(X[::2], y[::2], classifier="knn")
    >>> score_table(model, X[1::60]).predicted.tolist()
    ['0', '1', '1']
    """
    given = Keywords(options, SCORE_TABLE)
    model = loaded(model)
    with start(with_stages(given.read(LocalOptions))) as runtime:
        return pd.concat([*_each_table(model, as_list(data), given, runtime)], ignore_index=True)


def loaded(model: Model | File) -> Model:
    return model if isinstance(model, Model) else load_model(Path(model))


def as_list(data: Source | Iterable[Source]) -> list[Any]:
    """Return the inputs, with each path as a `Path` that exists."""
    is_one = isinstance(data, str | os.PathLike | pd.DataFrame | Dataset)
    sources: list[Any] = [data] if is_one else [*data]  # type: ignore[misc]
    sources = [it if isinstance(it, pd.DataFrame | Dataset) else Path(it) for it in sources]
    if not sources:
        raise InputError("No image was given. Give images, or a manifest of them.")
    for path in (it for it in sources if isinstance(it, Path) and not it.exists()):
        raise InputError(f"There is no {path}. Give images, a manifest of them, or a table.")
    return sources


def _each_table(
    model: Model, sources: list[Any], given: Keywords, runtime: Runtime
) -> Iterator[pd.DataFrame]:
    roles = RoleOptions(**vars(given.read(PatientColumn)), site=NO_COLUMN)
    origin, engine, images = Origin.of(model.settings), runtime.engine, []

    has_bags = origin.recipe.unit == EMBEDDINGS

    def is_bag(path: Path) -> bool:
        return has_bags and not COHORT.matches(path)

    def of_manifest(table: Any, roles: RoleOptions) -> pd.DataFrame:
        options = given.read(NewImageOptions)
        measured = measure_new_cases(table, model, roles, options, runtime, labelled=False)
        return scores_of_cases(model, measured, engine)

    for source in sources:
        if isinstance(source, Dataset):
            yield scores_of_cohort(model, source, engine)
        elif isinstance(source, Path) and is_cohort_file(source) and not is_bag(source):
            with opened_cohort(source) as stored:
                yield scores_of_cohort(model, stored.take(slice(None)), engine)
        elif isinstance(source, Path) and not is_named_like_a_table(source):
            images.append(source)
        else:
            is_file = isinstance(source, Path)
            table = read_table(source, roles.encoding) if is_file else table_of_dataframe(source)
            if origin.unit and is_manifest(table):
                yield of_manifest(table, roles)
            else:
                yield scores_of_table(model, table, roles, engine)
    if images:
        column = EMBEDDINGS if has_bags else "image"
        listed = table_of_dataframe(pd.DataFrame({column: images}), "The files")
        yield of_manifest(listed, RoleOptions(patient=NO_COLUMN, site=NO_COLUMN))
