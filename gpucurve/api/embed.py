"""`gpucurve.embed`: place a dataset's rows in three dimensions."""

import os
from pathlib import Path
from typing import Any

from gpucurve.api.inputs import read_input
from gpucurve.api.options import EMBED
from gpucurve.io.store.options import OutputOptions
from gpucurve.models.graph_embedding import MOST_ROWS, Embedding, graph_embedding, sample_rows
from gpucurve.options.fields import Keywords, takes
from gpucurve.parallel.options import LocalOptions
from gpucurve.parallel.runtime import start
from gpucurve.sampling.settings import SeedOption


@takes(*EMBED)
def embed(
    source: Any,
    y: Any = None,
    *,
    patients: Any = None,
    output: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Embedding:
    """Place a dataset's rows in three dimensions, to see how well its classes separate.

    The labels do not affect the positions. If there are more than 2,000 rows, a sample with equal
    numbers of each class is embedded.

    Parameters
    ----------
    source, y, patients
        As for `gpucurve.run`: arrays, a DataFrame, a dataset, or the path of a table, a manifest
        or a cohort file.
    output : path, optional
        A .png, .svg or .pdf file for the drawing, or a .csv file for the coordinates.
        A file with other contents is replaced only with `overwrite`.

    Returns
    -------
    Embedding

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> embed(*load_wine(return_X_y=True)).coordinates.shape
    (178, 3)
    """
    from gpucurve.report.figures.embedding import check_destination, save_embedding

    given = Keywords(options, EMBED)
    seed = given.read(SeedOption).seed
    overwrite = given.read(OutputOptions).overwrite
    if output is not None:
        check_destination(Path(output), overwrite)
    with start(given.read(LocalOptions)) as runtime:
        # Nothing is split here, and an embedding is a way to see rows that are alike.
        dataset = read_input(source, y, patients, given, runtime, seed, check_rows=False).dataset
    rows = sample_rows(dataset.labels, MOST_ROWS, seed)
    embedding = graph_embedding(dataset, rows, seed % 2**32)
    if output is not None:
        save_embedding(embedding, Path(output), overwrite)
    return embedding
