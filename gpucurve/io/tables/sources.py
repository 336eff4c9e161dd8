"""Make a dataset from a table that was read from a file, or from arrays in memory."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gpucurve.data.dataset import Dataset
from gpucurve.errors import InputError, keyword
from gpucurve.io.tables.assemble import assemble
from gpucurve.io.tables.column_names import column_names
from gpucurve.io.tables.frame import Column, Frame, Texts
from gpucurve.io.tables.options import ALL_COLUMNS, DEFAULT_ROLES, FeatureColumns, RoleOptions

if TYPE_CHECKING:
    from gpucurve.io.tables.reading import Table

NUMERIC_KINDS = "biuf"


def dataset_from_table(
    table: "Table",
    roles: RoleOptions = DEFAULT_ROLES,
    columns: FeatureColumns = ALL_COLUMNS,
    *,
    feature_names: Sequence[str] = (),
    check_rows: bool = False,
) -> Dataset:
    """Make a dataset from a table. Its features are float64, with NaN for missing values."""
    return assemble(
        table, roles, columns, notes=table.notes, feature_names=feature_names, check_rows=check_rows
    )


def dataset_from_arrays(
    X: Any,
    y: Any = None,
    patients: Any = None,
    roles: RoleOptions = DEFAULT_ROLES,
    columns: FeatureColumns = ALL_COLUMNS,
    *,
    sites: Any = None,
    feature_names: Sequence[str] = (),
    check_rows: bool = False,
) -> Dataset:
    """Make a dataset from arrays or a DataFrame, by the same rules as from a table.

    Parameters
    ----------
    X : array-like or DataFrame, (n_rows, n_columns)
        An array's columns are called ``x0``, ``x1`` and so on. A DataFrame's index counts as a
        column, and is never a feature.
    y, patients, sites : array-like, (n_rows,), or str, optional
        Each row's class, patient and site, or the name of the column that holds them.
    feature_names : sequence of str, optional
        A model's features, which are then the only ones to be read from a DataFrame.
    check_rows : bool
        Refuse patients whose features are so alike that some must be one patient.

    Examples
    --------
    >>> dataset_from_arrays([[1, 5], [3, 4], [2, 6]], ["a", "a", "b"], patients=[7, 7, 9])
    <Dataset: 2 patients, 3 rows, 2 features, 2 classes>
    """
    for argument, values, option, name in (
        ("y", y, "label", roles.label),
        ("patients", patients, "patient", roles.patient),
        ("sites", sites, "site", roles.site),
    ):
        if values is not None and name is not None:
            raise InputError(
                f"Both {argument} and {keyword(option, name)} were given. Give only one."
            )
    if isinstance(y, str):
        roles, y = replace(roles, label=y), None
    if isinstance(patients, str):
        roles, patients = replace(roles, patient=patients), None
    if isinstance(sites, str):
        roles, sites = replace(roles, site=sites), None

    frame = frame_of_dataframe(X) if hasattr(X, "iloc") and X.ndim == 2 else _frame_of_array(X)
    if y is None and roles.label is None and not frame.named:
        raise InputError("y is missing. Give the class of each row of X.")
    return assemble(
        frame,
        roles,
        columns,
        y=None if y is None else vector("y", y, X),
        patients=None if patients is None else vector("patients", patients, X),
        sites=None if sites is None else vector("sites", sites, X),
        # If one of those is a column of X, that column must not be a feature as well.
        taken=[" ".join(str(v.name).split()) for v in (y, patients, sites) if _is_column_of(X, v)],
        feature_names=feature_names,
        check_rows=check_rows,
    )


def _frame_of_array(X: Any) -> Frame:
    matrix = _array("X", X.toarray() if hasattr(X, "toarray") else X)
    _check_shape(matrix.shape)
    names = getattr(X, "columns", None)
    header = [f"x{place}" for place in range(matrix.shape[1])]
    return Frame(
        source="X",
        columns=dict(
            zip(
                header if names is None else column_names(names, "X"),
                map(_column, matrix.T),
                strict=True,
            )
        ),
        n_rows=len(matrix),
        named=names is not None,
    )


def frame_of_dataframe(X: Any) -> Frame:
    _check_shape(X.shape)
    names = column_names(X.columns, "X")
    columns = {name: _column(values) for name, (_, values) in zip(names, X.items(), strict=True)}
    index = {}
    for level, name in enumerate(X.index.names):
        values = X.index.get_level_values(level)
        if name is not None or values.dtype.kind not in NUMERIC_KINDS or not values.is_unique:
            key = ("index" if X.index.nlevels == 1 else f"level_{level}") if name is None else name
            index[f"index_level_{level}" if key in columns else str(key)] = _column(values)
    return Frame(source="X", columns=index | columns, n_rows=len(X), index=tuple(index))


def table_of_dataframe(X: Any, source: str = "The DataFrame") -> "Table":
    """Treat a DataFrame as a table in the working folder, from which any paths in it start."""
    from gpucurve.io.tables.reading import TableInMemory

    texts = {name: own for name, own in X.items() if own.dtype.kind not in NUMERIC_KINDS}
    X = X.copy(deep=False)
    for name, own in texts.items():
        X[name] = own.astype(object).where(own.notna(), "")
    frame = frame_of_dataframe(X)
    return TableInMemory(
        source=source,
        path=Path(source),
        columns=frame.columns,
        index=frame.index,
        n_rows=len(frame),
        lines=np.arange(len(frame)),
    )


def _check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2 or 0 in shape:
        raise InputError(
            f"X has the shape {shape}, but needs one row for each sample and one column for each "
            "feature. Reshape it, as in X.reshape(n_rows, -1)."
        )


def vector(name: str, values: Any, X: Any) -> Column:
    """Return the argument `name` as a column, provided that it has a value for each row of X."""
    array, n_rows = _array(name, values), X.shape[0] if hasattr(X, "shape") else len(X)
    if array.shape not in ((n_rows,), (n_rows, 1)):
        raise InputError(
            f"{name} has the shape {array.shape}, but X has {n_rows:,} rows. "
            "Give one value for each row."
        )
    both_indexed = hasattr(X, "iloc") and hasattr(values, "iloc")
    if both_indexed and not X.index.equals(values.index) and set(X.index) == set(values.index):
        raise InputError(
            f"X and {name} have the same index in different orders. Give {name}.loc[X.index] to "
            f"pair their rows by index, or {name}.to_numpy() to pair them by position."
        )
    return _column(array.ravel())


def _is_column_of(X: Any, values: Any) -> bool:
    if not hasattr(X, "iloc") or not hasattr(values, "iloc") or values.ndim != 1:
        return False
    # A DataFrame made from an array has numbers for names, which any Series may share by chance.
    return values.name in X and (isinstance(values.name, str) or X[values.name].equals(values))


def _array(name: str, values: Any) -> np.ndarray:
    if isinstance(values, np.ma.MaskedArray):
        return np.ma.filled(values.astype(object), np.nan)
    try:
        return np.asarray(values)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{name} cannot be made an array ({error}). Give rows of equal length, on the CPU."
        ) from error


def _column(values: Any) -> Column:
    """Keep numbers as they are, and make text of anything else."""
    array = np.asarray(values)
    if array.dtype.kind in NUMERIC_KINDS:
        return array
    cells = (
        item.decode(errors="backslashreplace") if isinstance(item, bytes) else item
        for item in array
    )
    return Texts.of("" if cell is None else str(cell).strip() for cell in cells)
