"""Stop if tissue outside the outlines could be either background or not annotated."""

import functools
from collections.abc import Callable, Sequence

from gpucurve.errors import InputError, keyword, listing
from gpucurve.features.case.each_case import ParallelMap, run_each
from gpucurve.features.case.preparation import prepare_case, read_overview
from gpucurve.features.case.survey import Survey
from gpucurve.features.cohort import Cohort
from gpucurve.features.dense.grid import resolution_of
from gpucurve.features.recipe import Recipe
from gpucurve.io.images.mask_classes import REGION, Classes
from gpucurve.io.images.mask_doubts import may_be_examples
from gpucurve.io.images.scan import Scan

NEGLIGIBLE = 0.01  # of a case's tissue


def check_unmarked_tissue(cohort: Cohort, recipe: Recipe, classes: Classes) -> None:
    def share_of(survey: Survey) -> float:
        work = functools.partial(_unmarked_share, survey, recipe)
        return next(run_each(cohort.runtime.workers, {0: survey.case}, work, resolution_of(recipe)))

    check_unmarked_share(cohort.surveys, classes, share_of)


def check_unmarked_share(
    surveys: Sequence[Survey], classes: Classes, share_of: Callable[[Survey], float]
) -> None:
    """Look at one case after another, until one has tissue that its outlines leave unmarked."""
    masks = [survey.mask for survey in surveys if survey.mask]
    if not may_be_examples(masks, classes):
        return
    names = sorted({mask.names[value] for mask in masks for value in mask.marks})
    for survey in (it for it in surveys if it.mask and it.mask.marks):
        if (share := share_of(survey)) > NEGLIGIBLE:
            raise InputError(
                f"{survey.case.place}: {share:.0%} of the tissue lies outside every outline, and "
                f"the outlines have several classes ({listing(names)}). If they mark only "
                f"examples of each, give {keyword('unmarked', 'ignore')}. If the unmarked tissue "
                f"belongs to none of them, give {keyword('unmarked', 'background')}."
            )


def _unmarked_share(
    survey: Survey, recipe: Recipe, _: int, scan: Scan, parallel_map: ParallelMap
) -> float:
    assert scan.mask
    tissue = prepare_case(survey, scan, recipe, [], parallel_map).tissue
    values = read_overview(scan.mask, tissue.shape, parallel_map)[0][tissue]
    frames = [value for value, name in scan.mask.names.items() if name.casefold() == REGION]
    return float(sum((values == value).sum() for value in (0, *frames)) / max(len(values), 1))
