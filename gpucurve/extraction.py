"""From a manifest of images to a dataset: the one entry for Python and the command line."""

import glob
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

from gpucurve.dataset import Dataset
from gpucurve.engines.cluster import working
from gpucurve.engines.executors import Workers
from gpucurve.engines.targets import target_for
from gpucurve.errors import InputError, whole_number
from gpucurve.features.appearance import Map
from gpucurve.features.assembly import assemble
from gpucurve.features.columns import choose_columns
from gpucurve.features.each_case import each_case
from gpucurve.features.gpu_check import measures_agree
from gpucurve.features.measuring import Measured, measure_case
from gpucurve.features.nuclei import WORKING_MICRONS, plan_nuclei, with_unit
from gpucurve.features.options import (
    REGION_SIZE,
    ROWS_PER_CLASS,
    Feature,
    Options,
    class_names,
    listed,
    row_cap,
)
from gpucurve.features.resuming import resumed
from gpucurve.features.settling import settle
from gpucurve.features.sketch import is_sketched
from gpucurve.features.survey import Findings, survey
from gpucurve.features.texture import LARGEST_WINDOW
from gpucurve.io.atomic import remove_drafts
from gpucurve.io.cohort import check_destination, write_cohort
from gpucurve.io.journal import Journal
from gpucurve.io.manifest import Manifest, read_manifest
from gpucurve.io.scan import Scan
from gpucurve.io.tables import Table, read_table
from gpucurve.io.tabular.joining import with_labels
from gpucurve_kernels.target import CPU

STEPS_TO_MEASURE = 4  # Measuring a case takes a few times as long as surveying it.


def extract(
    manifest: str | os.PathLike[str] | Table,
    unit: str | None = None,
    output: str | os.PathLike[str] | None = None,
    *,
    features: Feature | Iterable[Feature] = "default",
    positive: str | float | Iterable[str | float] | None = None,
    background: str | None = None,
    masks: str = "auto",
    region_size: int = REGION_SIZE,
    microns_per_pixel: float | None = None,
    step_mm: float | None = None,
    rows_per_class: int | str | None = ROWS_PER_CLASS,
    nuclei: str | None = None,
    point_class: str | float | Iterable[str | float] | None = None,
    label: str | None = None,
    labels: str | os.PathLike[str] | None = None,
    patient: str | None = None,
    patient_pattern: str | None = None,
    seed: int = 0,
    engine: str = "auto",
    workers: int | None = None,
    scheduler: Any = None,
    progress: Callable[[int, int], None] | None = None,
    journal: Journal | None = None,
) -> Dataset:
    """Measure the pixels, the regions or the nuclei of the images that a manifest lists.

    Parameters
    ----------
    manifest : path
        A table with the columns ``image`` and ``mask`` or ``label``, and optionally ``patient``,
        ``case``, ``roi``, ``points``, ``microns_per_pixel`` and ``image_<name>``. Paths are
        relative to it.
    unit : {"pixel", "region", "nuclei"}, optional
        What a row describes. By default a case's nuclei if there are ``points``, a region for
        slides, and otherwise a pixel.
    output : path, optional
        A cohort file to write as well. Cases are saved beside it as they are measured, so that
        the same call resumes after a crash.
    features : str, function, or a list of them
        ``"default"``, ``"all"``, or names of sets, measures or columns. A function is given each
        region and returns numbers, or is given a tile and returns numbers for each of its pixels.
    positive : str, number, or a list of them, optional
        The mask values or class names that count as positive, or ``"nonzero"``. By default each
        is a class.
    background : {"air", "glass", "none"}, optional
        What to leave out of cases that have no ``roi``. By default glass for stained images, and
        otherwise air.
    masks : {"auto", "labels", "soft"}
        Whether each value in a mask is a class, or masks are cut at half.
    region_size : int
        The side of a region in pixels.
    microns_per_pixel : float, optional
        The resolution at which to read slides. By default the coarsest slide's.
    step_mm : float, optional
        The unit of the pixel features' scales. By default the cohort's median finest spacing.
    rows_per_class : int or "all"
        The most rows to keep of each class in each case. Their weights make up for the rest.
    nuclei : {"points", "detected", "lymphocytes"}, optional
        The manifest's points, which are the default where it has them, or else all the nuclei
        detected in the images, or only those that look like lymphocytes.
    point_class : str, number, or a list of them, optional
        The classes of the points to keep. By default their classes are not used.
    label : str, optional
        A column with one label a case, to use even though there are masks.
    labels : path, optional
        A second table that has that column, matched by patient.
    patient, patient_pattern : str, optional
        The column of patients, and a regular expression that cuts the patient out of its IDs.
    seed : int
    engine : {"auto", "cpu", "cuda"}
    workers : int, optional
        The number of threads. By default one for every usable core.
    scheduler : str or distributed.Client, optional
        A Dask cluster, or its scheduler's address. Its workers must see the files at these paths.
    progress : function, optional
        Called with the work done and the work in all.
    journal : Journal, optional
        Where `gpucurve.run` has the cases saved.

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
    options = Options(
        unit=unit,
        features=listed(features),
        positive=None if positive is None else class_names(positive),
        background=background,
        masks=masks,
        region_size=whole_number("region_size", region_size, least=2, most=LARGEST_WINDOW),
        microns_per_pixel=microns_per_pixel,
        step_mm=step_mm,
        rows_per_class=row_cap(rows_per_class),
        seed=whole_number("seed", seed, least=0),
        nuclei=nuclei,
        point_class=None if point_class is None else class_names(point_class),
    )
    table = manifest if isinstance(manifest, Table) else read_table(manifest)
    if labels is not None:
        label = label or "label"
        table = with_labels(table, read_table(labels), label, patient, patient_pattern)
    with working(workers, scheduler) as team:
        table = table if team.is_local else replace(table, path=table.path.absolute())
        listing = read_manifest(
            table, label=label, patient=patient, patient_pattern=patient_pattern
        )
        options = with_unit(listing, options)
        path = None if output is None else check_destination(output)
        kept = journal or Journal(path and path.with_name(f".{path.name}-unfinished"))
        report = progress or (lambda done, total: None)
        dataset = _extracted(listing, options, team.call(_engine_here, engine), team, kept, report)
    if path:
        write_cohort(dataset, path)
        remove_drafts(path.parent, glob.escape(path.name))
        kept.clear()
    return dataset


def _engine_here(engine: str) -> str:
    return "cpu" if target_for(engine, measures_agree) is CPU else "cuda"


def _extracted(
    listing: Manifest,
    options: Options,
    engine: str,
    team: Workers,
    journal: Journal,
    report: Callable[[int, int], None],
) -> Dataset:
    cases, total = listing.cases, len(listing.cases) * (1 + STEPS_TO_MEASURE)
    found: list[Findings] = []
    problems: list[str] = []
    surveys = each_case(
        team, dict(enumerate(cases)), None, lambda at, scan, _: survey(cases[at], scan)
    )
    for outcome in surveys:
        if isinstance(outcome, InputError):
            problems.append(str(outcome))
        else:
            found.append(outcome)
        report(len(found) + len(problems), total)
    recipe = settle(listing, found, options, problems)

    work: Callable[[int, Scan, Map], Measured]
    microns: float | None
    if plan := plan_nuclei(listing, found, options, recipe) if recipe.unit == "nuclei" else None:
        opened, microns, work = plan.cases, WORKING_MICRONS, plan.measure
    else:
        opened, microns, columns = [*cases], recipe.microns_per_pixel, choose_columns(recipe)

        def work(at: int, scan: Scan, each: Map) -> Measured:
            target, sketched = target_for(engine, measures_agree), is_sketched(at, len(found))
            return measure_case(found[at], scan, recipe, columns, target, each, sketched)

    def measure(wanted: list[int]) -> Iterator[Measured]:
        for result in each_case(team, {at: opened[at] for at in wanted}, microns, work):
            if isinstance(result, InputError):
                raise result
            yield result

    if any(map(callable, options.features)):
        journal = Journal()  # there is no telling whether a user's function has changed
    measured: list[Measured] = []
    for result in resumed(journal, found, (options, recipe, engine), measure):
        measured.append(result)
        report(len(cases) + STEPS_TO_MEASURE * len(measured), total)
    dataset = assemble(listing, found, measured, options, recipe, engine)
    return plan.described(dataset) if plan else dataset
