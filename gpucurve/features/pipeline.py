"""From a manifest of images to a dataset: survey the cases, settle the recipe, and measure them."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import replace

from gpucurve.data.dataset import Dataset
from gpucurve.errors import InputError
from gpucurve.features.appearance import Map
from gpucurve.features.assembly import assemble
from gpucurve.features.columns import choose_columns
from gpucurve.features.each_case import each_case
from gpucurve.features.gpu_check import measures_agree
from gpucurve.features.measuring import Measured, measure_case
from gpucurve.features.nuclei import WORKING_MICRONS, plan_nuclei, with_unit
from gpucurve.features.options import ImageOptions
from gpucurve.features.resuming import resumed
from gpucurve.features.settling import settle
from gpucurve.features.sketch import is_sketched
from gpucurve.features.survey import Findings, survey
from gpucurve.io.images.scan import Scan
from gpucurve.io.manifest.reading import Manifest, read_manifest
from gpucurve.io.store.checkpoint import Checkpoint
from gpucurve.io.tables.joining import with_labels
from gpucurve.io.tables.options import RoleOptions
from gpucurve.io.tables.reading import Table, read_table
from gpucurve.parallel.devices import target_for
from gpucurve.parallel.executors import Workers
from gpucurve.parallel.runtime import Runtime
from gpucurve_kernels.target import CPU

STEPS_TO_MEASURE = 4  # Measuring a case takes a few times as long as surveying it.


def extract_cohort(
    table: Table, roles: RoleOptions, options: ImageOptions, seed: int, runtime: Runtime
) -> Dataset:
    """Measure the images that a manifest lists."""
    label, patient, pattern, team = (
        roles.label,
        roles.patient,
        roles.patient_pattern,
        runtime.workers,
    )
    if roles.labels is not None:
        label = label or "label"
        table = with_labels(table, read_table(roles.labels), label, patient, pattern)
    table = table if team.is_local else replace(table, path=table.path.absolute())
    listing = read_manifest(table, label=label, patient=patient, patient_pattern=pattern)
    options, engine = with_unit(listing, options), team.call(_engine_here, runtime.device)
    report = functools.partial(runtime.progress, "Measuring images")
    return _extracted(listing, options, seed, engine, team, runtime.checkpoint, report)


def _engine_here(engine: str) -> str:
    return "cpu" if target_for(engine, measures_agree) is CPU else "cuda"


def _extracted(
    listing: Manifest,
    options: ImageOptions,
    seed: int,
    engine: str,
    team: Workers,
    checkpoint: Checkpoint,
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
    recipe = settle(listing, found, options, seed, problems)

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
        checkpoint = Checkpoint()  # there is no telling whether a user's function has changed
    measured: list[Measured] = []
    for result in resumed(checkpoint, found, (options, recipe, engine), measure):
        measured.append(result)
        report(len(cases) + STEPS_TO_MEASURE * len(measured), total)
    dataset = assemble(listing, found, measured, options, recipe, engine)
    return plan.described(dataset) if plan else dataset
