"""`gpucurve.fit_tree`: grow one readable tree on a table."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from gpucurve.api.options import FIT_TREE
from gpucurve.errors import InputError
from gpucurve.io.tables.frame import Frame
from gpucurve.io.tables.options import TreeColumns
from gpucurve.io.tables.reading import read_table
from gpucurve.io.tables.sources import frame_of_dataframe
from gpucurve.io.tables.tree_columns import read_tree_table
from gpucurve.models.tree import DecisionTree
from gpucurve.models.tree_fitting import grow_tree, rank_features
from gpucurve.models.tree_options import REGRESSION, TreeOptions
from gpucurve.options.fields import Keywords, takes


@takes(*FIT_TREE)
def fit_tree(
    table: Any, label: str = "label", **options: Any
) -> tuple[DecisionTree, dict[str, float]]:
    """Grow one tree on a whole table, and rank its features.

    Parameters
    ----------
    table : path or DataFrame

    Returns
    -------
    tree : DecisionTree
    ranking : dict
        The gain of each feature's best split of the whole table, highest first.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"margin": ["round"] * 4 + ["spiked"] * 4, "label": list("bbbbmmmm")})
    >>> tree, ranking = fit_tree(table)
    >>> print(tree)
    label    8 rows (b: 4, m: 4); margin gains 1.000
    margin = round -> b    4 rows (b: 4)
    margin = spiked -> m    4 rows (m: 4)
    >>> ranking
    {'margin': 1.0}
    """
    given = Keywords(options | {"label": label}, FIT_TREE)
    growth, columns = given.read(TreeOptions), given.read(TreeColumns)
    frame = _frame(table, columns.encoding)
    regression = None if growth.criterion is None else growth.criterion == REGRESSION
    rows = read_tree_table(frame, columns, regression)
    if rows.target.categories is None:
        growth = replace(growth, criterion=REGRESSION)
    weights = np.ones(frame.n_rows)
    tree = grow_tree(rows, weights, growth)
    return tree, rank_features(rows, weights, tree.criterion)


def _frame(table: Any, encoding: str | None) -> Frame:
    if isinstance(table, str | os.PathLike):
        if os.fspath(table).lower().endswith(".h5"):
            raise InputError(
                f"{table} is not a table. For a cohort, see the tree in a study's report."
            )
        return read_table(table, encoding)
    if not hasattr(table, "columns"):
        raise InputError(
            f"fit_tree takes a path or a DataFrame, not {type(table).__name__}. "
            "For arrays, use C45Classifier."
        )
    return frame_of_dataframe(table)
