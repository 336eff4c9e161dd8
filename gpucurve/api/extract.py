"""`gpucurve.extract`: measure the images of a manifest."""

import functools
import glob
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gpucurve.api.options import EXTRACT
from gpucurve.api.progress import with_stages
from gpucurve.data.dataset import Dataset
from gpucurve.features.earlier_cohort import check_same_plan, check_same_rows
from gpucurve.features.options import ImageOptions, PoolingOptions
from gpucurve.features.pipeline import extract_cohort
from gpucurve.io.store.atomic import remove_drafts
from gpucurve.io.store.checkpoint import Checkpoint
from gpucurve.io.store.cohort_file import COHORT, write_cohort
from gpucurve.io.store.destinations import claim_stored
from gpucurve.io.store.options import OutputOptions
from gpucurve.io.tables.options import RoleOptions
from gpucurve.io.tables.reading import read_table
from gpucurve.io.tables.sources import table_of_dataframe
from gpucurve.options.fields import Keywords, takes
from gpucurve.parallel.options import ClusterOptions
from gpucurve.parallel.runtime import start
from gpucurve.sampling.settings import SeedOption

if TYPE_CHECKING:
    import pandas as pd


@takes(*EXTRACT)
def extract(
    manifest: "str | os.PathLike[str] | pd.DataFrame",
    unit: str | None = None,
    output: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Dataset:
    """Measure the pixels, the regions or the nuclei of the images that a manifest lists.

    Parameters
    ----------
    manifest : path or DataFrame
        A table with the columns ``image`` and ``mask`` or ``label``, and optionally ``patient``,
        ``case``, ``roi``, ``points``, ``microns_per_pixel`` and ``image_<name>``. Paths are
        relative to it, or for a DataFrame to the working folder.
    output : path, optional
        A cohort file to write as well. Cases are saved beside it as they are measured, so that
        the same call resumes after a crash. A different cohort is replaced only with `overwrite`.

    Returns
    -------
    Dataset
        Its `notes` say what was left out, and its `settings` what was chosen.

    Raises
    ------
    InputError
        With every problem found in the manifest and its files, before any feature is measured.

    Examples
    --------
    >>> import pathlib, tempfile, numpy as np, PIL.Image
    >>> with tempfile.TemporaryDirectory() as name:
    ...     folder = pathlib.Path(name)
    ...     noise = np.random.default_rng(0).integers(50, 200, (60, 90), dtype=np.uint8)
    ...     PIL.Image.fromarray(noise).save(folder / "a.png")
    ...     PIL.Image.fromarray(np.indices(noise.shape)[1] < 40).save(folder / "a_mask.png")
    ...     _ = (folder / "cases.csv").write_text("image,mask\\na.png,a_mask.png")
    ...     dataset = extract(folder / "cases.csv", unit="region", features="mean,entropy")
    >>> dataset.feature_names, dataset.labels.tolist()
    (('image_mean', 'image_entropy'), [1, 0, 0, 1, 0, 0])
    """
    given = Keywords(options | {"unit": unit}, EXTRACT)
    roles, images = given.read(RoleOptions), given.read(ImageOptions)
    where = with_stages(given.read(ClusterOptions))
    is_file = isinstance(manifest, str | os.PathLike)
    table = read_table(manifest, roles.encoding) if is_file else table_of_dataframe(manifest)
    path = None if output is None else Path(output)
    if path:
        claim_stored(path, COHORT, may_replace=True)
    is_guarded, seed = not given.read(OutputOptions).overwrite, given.read(SeedOption).seed
    check_plan = functools.partial(check_same_plan, path) if path and is_guarded else None
    with start(where, Checkpoint(path and path.with_name(f".{path.name}-unfinished"))) as runtime:
        per = given.read(PoolingOptions).per
        dataset = extract_cohort(table, roles, images, per, seed, runtime, check_plan)
    if path:
        if is_guarded:
            check_same_rows(path, dataset)
        write_cohort(dataset, path)
        remove_drafts(path.parent, glob.escape(path.name))
        runtime.checkpoint.clear()
    return dataset
