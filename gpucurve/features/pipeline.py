"""From a manifest to a dataset: survey the cases, choose a recipe, measure them, and join them."""

import functools
from collections.abc import Callable
from dataclasses import replace

from gpucurve.data.dataset import Dataset
from gpucurve.errors import InputError, keyword
from gpucurve.features import UNITS
from gpucurve.features.assembly import assemble
from gpucurve.features.cohort import Cohort
from gpucurve.features.options import ImageOptions
from gpucurve.features.resuming import measure_or_resume
from gpucurve.features.unit import Extractor, Unit
from gpucurve.io.manifest.reading import read_manifest
from gpucurve.io.store.checkpoint import Checkpoint
from gpucurve.io.tables.joining import join_labels
from gpucurve.io.tables.options import RoleOptions
from gpucurve.io.tables.reading import Table
from gpucurve.parallel.devices import target_for
from gpucurve.parallel.runtime import Runtime

MEASURING_COST = 4  # Measuring a case takes about this many times as long as surveying it.


def extract_cohort(
    table: Table,
    roles: RoleOptions,
    options: ImageOptions,
    seed: int,
    runtime: Runtime,
    before_measuring: Callable[[Cohort, Extractor], None] | None = None,
    *,
    check_rows: bool = True,
) -> Dataset:
    """Measure the images that a manifest lists. `before_measuring` may refuse the plan."""
    workers, table = runtime.workers, join_labels(table, roles)
    if not workers.is_local:
        table = replace(table, path=table.path.absolute())
    manifest = read_manifest(table, roles)
    workers.call(_check_device, runtime.device)

    n_cases = len(manifest.cases)
    total = n_cases * (1 + MEASURING_COST)

    def report(done: int) -> None:
        runtime.progress("Measuring images", done, total)

    cohort = Cohort(manifest, options, seed, runtime, on_surveyed=report)
    extractor = _choose_unit(cohort).extractor(cohort)
    if before_measuring:
        before_measuring(cohort, extractor)

    # A checkpoint cannot tell whether a user's feature function has changed since it was saved.
    checkpoint = Checkpoint() if any(map(callable, options.features)) else runtime.checkpoint
    inputs = options, extractor.recipe, extractor.classes
    measure, measured = functools.partial(extractor.measure, workers=workers), []
    for rows in measure_or_resume(checkpoint, cohort.surveys, inputs, measure):
        measured.append(rows)
        report(n_cases + MEASURING_COST * len(measured))
    return manifest.complete(assemble(cohort, extractor, measured), check_rows=check_rows)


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
