"""Choose a cohort's scale: the step of the pixel features, or the size of a region."""

import statistics

from gpucurve.errors import keyword
from gpucurve.features.cohort import MOST_ZOOM, Cohort
from gpucurve.features.options import REGION_SIZE


def choose_step_mm(cohort: Cohort, *, in_slice: bool = False) -> float | None:
    """Return the step asked for, or else the median over the scans of their finest spacing."""
    finest = [it.in_slice_mm if in_slice else it.finest_mm for it in cohort.surveys]
    spacings = [*filter(None, finest)]
    if not spacings or (cohort.is_new and not cohort.options.step_mm):
        if cohort.options.step_mm and not cohort.is_new:
            cohort.problems.add(
                None, "No image states its spacing in millimetres. Leave `step_mm` out."
            )
        return None
    step = cohort.options.step_mm or statistics.median_low(spacings)
    for survey, spacing in zip(cohort.surveys, finest, strict=True):
        if spacing and not 1 / MOST_ZOOM <= step / spacing <= MOST_ZOOM:
            cohort.problems.add(
                survey.case.place,
                f"the voxels are {spacing:.3g} mm apart, which differs from the step of "
                f"{step:.3g} mm by a factor of more than {MOST_ZOOM}. Check the file's units, or "
                "`step_mm`.",
            )
    return step


def choose_region_size(cohort: Cohort, encoder_px: int | None = None) -> int:
    """Return the size asked for, and report the images that are too small for it.

    An encoder describes a whole stained case best by pictures of its own size, `encoder_px`.
    """
    side = cohort.options.region_size or REGION_SIZE
    is_whole = cohort.per != "row" and not cohort.manifest.has_lesions and cohort.is_stained
    if encoder_px and is_whole and not cohort.options.region_size:
        narrowest = min(min(it.shape[1:]) * cohort.zoom(it) for it in cohort.surveys)
        side = max(min(encoder_px, int(narrowest)), side)
    for survey in cohort.surveys:
        _, height, width = survey.shape
        if min(height, width) < side:
            cohort.problems.add(
                survey.case.place,
                f"the image is {width} x {height} pixels, smaller than a region of {side}. Lower "
                f"`region_size`, or use {keyword('unit', 'pixel')}.",
            )
    return side
