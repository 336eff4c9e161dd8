"""Make one row of all the rows of a case or a patient: the mean and the SD of each feature.

Features are pooled, and not a classifier's scores, because most of a diseased slide may look
normal: it is the mixture that tells. A patient's cases count equally, whatever their size.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from gpucurve.data.dataset import Dataset
from gpucurve.data.stored_rows import read_rows
from gpucurve.errors import InputError, counted, keyword
from gpucurve.features.case.rows import CaseRows
from gpucurve.features.options import LEVELS

MEAN, SD = "mean_of_", "sd_of_"
RUN_VALUES = 2**19
ROUNDING = 1e-7  # An SD that is smaller than this fraction of the mean is zero.


def pooled_case(rows: CaseRows, of_whole_case: dict[str, float] | None = None) -> CaseRows:
    """Return a case's one row, ending with the features that describe the case as a whole."""
    if not len(rows.labels):
        return replace(rows, coordinates=None)
    matrix = np.array([*rows.features.values()]).T
    features = pooled_columns(matrix, [*rows.features], rows.weights)
    features |= {name: np.array([value]) for name, value in (of_whole_case or {}).items()}
    return replace(
        rows, features=features, labels=rows.labels[:1], weights=np.ones(1), coordinates=None
    )


def pooled_columns(matrix: Any, names: Sequence[str], weights: np.ndarray) -> dict[str, np.ndarray]:
    """Return the mean and the SD of each column, as the features of one row."""
    means, sds = moments(matrix, weights, np.zeros(len(matrix), int))
    return dict(zip(pooled_names(names), np.hstack([means, sds]).T, strict=True))


def pooled(dataset: Dataset, per: str | None) -> Dataset:
    """Return a dataset with a row for each case or patient. Its arrays may still be in a file.

    Examples
    --------
    >>> from gpucurve.io.tables.sources import dataset_from_arrays
    >>> tiles = dataset_from_arrays([[1], [3], [7]], ["a", "a", "b"], patients=[1, 1, 2])
    >>> patients = pooled(tiles, "patient")
    >>> patients.feature_names, patients.features.tolist()
    (('mean_of_x0', 'sd_of_x0'), [[2.0, 1.0], [7.0, 0.0]])
    """
    own = dataset.settings.get("per", "row")
    if per is None or per == own:
        return dataset
    if LEVELS.index(per) < LEVELS.index(own):
        raise InputError(
            f"The features are already pooled by {own}. For {keyword('per', per)}, start again "
            "from the manifest or the table."
        )
    if own == "row" and dataset.case_index is not None:
        dataset = _pool_rows(dataset, "case")
        return dataset if per == "case" else pool_cases(dataset)
    if per == "case":
        raise InputError(
            f"{keyword('per', 'case')} needs to know the case of each row. Add a column named "
            f"'case', or give {keyword('per', 'patient')}."
        )
    return _pool_rows(dataset, per) if own == "row" else pool_cases(dataset)


def pool_cases(cases: Dataset) -> Dataset:
    """Join the cases of each patient. The SD covers the spread within them and between them."""
    names = cases.feature_names
    groups, firsts = _groups(cases, "patient")
    features, weights = np.asarray(cases.features), np.ones(len(groups))
    means, between = moments(features, weights, groups)
    within = moments(features.astype(float) ** 2, weights, groups)[0]
    places = {name: place for place, name in enumerate(names)}
    columns = {name: means[:, place] for name, place in places.items()}
    for name in (it.removeprefix(MEAN) for it in names if it.startswith(MEAN)):
        variance = within[:, places[SD + name]] if SD + name in places else 0
        columns[SD + name] = np.sqrt(variance + between[:, places[MEAN + name]] ** 2)
    return _one_row_each(cases, "patient", firsts, columns)


def without_empty_spreads(dataset: Dataset) -> Dataset:
    """Drop each SD that is zero throughout, as all are if every case is a single region."""
    if dataset.settings.get("per", "row") == "row":
        return dataset
    features = np.asarray(dataset.features)
    is_kept = (features > 0).any(axis=0) | ~np.char.startswith(dataset.feature_names, SD)
    names = tuple(compress(dataset.feature_names, is_kept))
    return replace(dataset, features=features[:, is_kept], feature_names=names)


def pooled_names(names: Sequence[str]) -> list[str]:
    return [prefix + name for prefix in (MEAN, SD) for name in names]


def unpooled_names(names: Sequence[str]) -> list[str]:
    """Return the features of rows from which these pooled ones are made."""
    bare = (it.removeprefix(MEAN if it.startswith(MEAN) else SD) for it in names)
    return [*dict.fromkeys(bare)]


def moments(features: Any, weights: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return each group's weighted mean and SD of each feature, leaving out missing values."""
    from scipy.sparse import csr_array

    n_groups, n_features = int(groups.max()) + 1, features.shape[1]
    step = max(RUN_VALUES // n_features, 1)

    def runs() -> Iterator[tuple[np.ndarray, Any, np.ndarray, np.ndarray]]:
        for start in range(0, len(groups), step):
            run = slice(start, start + step)
            present, own = np.unique(groups[run], return_inverse=True)
            adder = csr_array((weights[run].astype(float), (own, np.arange(len(own)))))
            yield present, adder, groups[run], read_rows(features, run).astype(float)

    totals, sums, squares = np.zeros((3, n_groups, n_features))
    with np.errstate(invalid="ignore", divide="ignore"):
        for present, adder, _, values in runs():
            is_known = np.isfinite(values)
            values[~is_known] = 0
            sums[present] += adder @ values
            totals[present] += adder.sum(axis=1)[:, None] if is_known.all() else adder @ is_known
        means = sums / totals
        for present, adder, own, values in runs():
            values -= means[own] if len(present) > 1 else means[present]
            values[~np.isfinite(values)] = 0
            squares[present] += adder @ np.square(values, out=values)
        sds = np.sqrt(squares / totals)
    return means, np.where(sds < ROUNDING * abs(means), 0, sds)


def _pool_rows(dataset: Dataset, per: str) -> Dataset:
    groups, firsts = _groups(dataset, per)
    means, sds = moments(dataset.features, np.asarray(dataset.weights), groups)
    names = dataset.feature_names
    is_pooled = ~np.isin(names, dataset.settings.get("covariates", []))
    values = np.hstack([means[:, is_pooled], sds[:, is_pooled], means[:, ~is_pooled]])
    new_names = [*pooled_names([*compress(names, is_pooled)]), *compress(names, ~is_pooled)]
    return _one_row_each(dataset, per, firsts, dict(zip(new_names, values.T, strict=True)))


def _groups(dataset: Dataset, per: str) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's group, and each group's first row. A group must have one label."""
    index = np.asarray(dataset.case_index if per == "case" else dataset.patient_index)
    _, firsts, groups = np.unique(index, return_index=True, return_inverse=True)
    labels = np.asarray(dataset.labels)
    if len(mixed := np.unique(index[labels != labels[firsts][groups]])):
        names = dataset.case_names if per == "case" else dataset.patient_names
        raise InputError(several_labels(per, [names[it] for it in mixed]))
    return groups, firsts


def several_labels(per: str, names: Sequence[str]) -> str:
    """Say that these cases or patients cannot be given one answer."""
    finer = LEVELS[LEVELS.index(per) - 1]
    return (
        f"{keyword('per', per)} needs one label for each {per}, but there are several in "
        f"{counted(len(names), per)}, such as {names[0]!r}. Give each one label, or give "
        f"{keyword('per', finer)}."
    )


def _one_row_each(
    dataset: Dataset, per: str, firsts: np.ndarray, columns: dict[str, np.ndarray]
) -> Dataset:
    def first(values: np.ndarray | None) -> Any:
        return None if values is None else np.asarray(values)[firsts]

    settings = {**dataset.settings, "masks": None, "per": per}
    settings.pop("source_rows", None)
    if dataset.coordinates is not None:
        settings["n_axes"] = dataset.coordinates.shape[1]
    return replace(
        dataset,
        features=np.array([*columns.values()], np.result_type(dataset.features.dtype, "f4")).T,
        feature_names=tuple(columns),
        labels=first(dataset.labels),
        patient_index=first(dataset.patient_index),
        site_index=first(dataset.site_index),
        case_index=first(dataset.case_index) if per == "case" else None,
        case_names=dataset.case_names if per == "case" else (),
        weights=np.ones(len(firsts)),
        coordinates=None,
        settings=settings,
    )
