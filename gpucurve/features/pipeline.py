"""From a manifest to a dataset: survey the cases, choose a recipe, measure them, and join them."""

import functools
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

from gpucurve.data.dataset import Dataset
from gpucurve.errors import InputError, keyword
from gpucurve.features import UNITS
from gpucurve.features.assembly import Assembly
from gpucurve.features.cohort import Cohort
from gpucurve.features.options import ImageOptions
from gpucurve.features.pooling import pool_cases, without_empty_spreads
from gpucurve.features.resuming import measure_or_resume
from gpucurve.features.unit import Extractor, Unit
from gpucurve.io.manifest.reading import read_manifest
from gpucurve.io.store.checkpoint import Checkpoint
from gpucurve.io.tables.joining import join_labels
from gpucurve.io.tables.options import RoleOptions
from gpucurve.io.tables.reading import Table
from gpucurve.parallel.runtime import Runtime
from gpucurve.parallel.timings import target_for


def extract_cohort(
    table: Table,
    roles: RoleOptions,
    options: ImageOptions,
    per: str | None,
    seed: int,
    runtime: Runtime,
    before_measuring: Callable[[Cohort, Extractor], None] | None = None,
    *,
    check_rows: bool = True,
) -> Dataset:
    """Measure the images that a manifest lists. `before_measuring` may refuse the plan."""
    table = join_labels(table, roles)
    if not runtime.workers.is_local:
        table = replace(table, path=table.path.absolute())
    manifest = read_manifest(table, roles, with_masks=options.masks != "none")
    runtime.workers.call(_check_device, runtime.device)

    cohort = Cohort(manifest, options, per, seed, runtime)
    cohort.check_options()
    extractor = _choose_unit(cohort).extractor(cohort)
    if before_measuring:
        before_measuring(cohort, extractor)
    return without_empty_spreads(measure_cohort(cohort, extractor, check_rows=check_rows))


def measure_cohort(cohort: Cohort, extractor: Extractor, *, check_rows: bool) -> Dataset:
    """Measure every case as planned, and join their rows."""
    options, runtime, unit = cohort.options, cohort.runtime, UNITS[extractor.recipe.unit]
    # A checkpoint cannot tell whether a user's feature function has changed since it was saved.
    is_kept = unit.is_worth_resuming and not any(map(callable, options.features))
    checkpoint = runtime.checkpoint if is_kept else Checkpoint()
    inputs = options, extractor.recipe, extractor.classes
    measure = functools.partial(extractor.measure, workers=runtime.workers)
    # The output's disk has room for the rows, whereas a temporary folder may be in memory.
    scratch = runtime.checkpoint.folder and runtime.checkpoint.folder.parent
    with closing(Assembly(cohort, extractor, scratch)) as assembly:
        each = measure_or_resume(checkpoint, cohort.surveys, inputs, measure)
        for n_measured, rows in enumerate(each, start=1):
            assembly.add(rows)
            cohort.report(len(cohort.surveys), n_measured)
        dataset = assembly.dataset()
    dataset = cohort.manifest.complete(dataset, scratch, check_rows=check_rows)
    return pool_cases(dataset) if extractor.recipe.per == "patient" else dataset


def _check_device(device: str) -> None:
    """Refuse a GPU that was asked for and is absent, before any image is read."""
    target_for(device)


def _choose_unit(cohort: Cohort) -> Unit:
    """Return the unit that the user named, or else the one that the options or the cohort suit."""
    options = cohort.options
    owners = {
        name: unit
        for unit in UNITS.values()
        for name in unit.own_options
        if name in options.changed()
    }
    if options.unit:
        chosen = UNITS[options.unit]
    else:
        units = sorted(UNITS.values(), key=lambda unit: -unit.priority)
        chosen = next(it for it in units if it in owners.values() or it.is_default_for(cohort))
    for name, owner in owners.items():
        if name not in chosen.own_options:
            raise InputError(
                f"`{name}` is an option of {keyword('unit', owner.name)}, and does not go with "
                f"{keyword('unit', chosen.name)}. Leave one of them out."
            )
    return chosen
