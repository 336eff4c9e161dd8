"""From whatever `gpucurve.run` takes to a graph embedding."""

import os
from pathlib import Path
from typing import Any

from gpucurve.errors import whole_number
from gpucurve.features.embedding import Embedding, graph_embedding
from gpucurve.loading import as_dataset


def embed(
    source: Any,
    y: Any = None,
    *,
    patients: Any = None,
    output: str | os.PathLike[str] | None = None,
    seed: int = 0,
    workers: int | None = None,
    **options: Any,
) -> Embedding:
    """Place a dataset's rows in three dimensions, to see how its classes lie.

    The classes play no part in the placing. Of over 2,000 rows, equal shares of each are drawn.

    Parameters
    ----------
    source, y, patients
        As for `gpucurve.run`: arrays, a DataFrame, a dataset, or the path of a table, a manifest
        or a cohort file.
    output : path, optional
        A .png, .svg or .pdf file for the drawing, or a .csv file for the coordinates.
    seed : int
    workers : int, optional
        The number of threads that measure a manifest's images.
    **options
        The options of a table's columns, or of `gpucurve.extract`.

    Returns
    -------
    Embedding

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> embed(*load_wine(return_X_y=True)).coordinates.shape
    (178, 3)
    """
    from gpucurve.report.embedding import check_destination, save_embedding

    seed = whole_number("seed", seed, least=0, most=2**32 - 1)
    if output is not None:
        check_destination(Path(output))
    dataset, _ = as_dataset(source, y, patients, options, {"seed": seed, "workers": workers})
    embedding = graph_embedding(dataset, seed)
    if output is not None:
        save_embedding(embedding, Path(output))
    return embedding
