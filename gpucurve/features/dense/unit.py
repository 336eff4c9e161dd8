"""The units ``pixel`` and ``region``."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from gpucurve.errors import counted
from gpucurve.features import UNITS
from gpucurve.features.options import Feature
from gpucurve.features.recipe import Recipe
from gpucurve.features.unit import Extractor, Unit

if TYPE_CHECKING:
    from gpucurve.features.cohort import Cohort
    from gpucurve.features.dense.grid import GridFeatures


@UNITS.add
class Pixel(Unit):
    """A pixel of a picture, or a voxel of a scan."""

    name = noun = "pixel"
    priority = 0

    def is_default_for(self, cohort: "Cohort") -> bool:
        return True

    def extractor(self, cohort: "Cohort") -> Extractor:
        from gpucurve.features.dense.extractor import GridExtractor
        from gpucurve.features.dense.scales import choose_step_mm

        return GridExtractor(self, cohort, step_mm=choose_step_mm(cohort))

    def grid_features(self, recipe: Recipe, wanted: Sequence[Feature]) -> "GridFeatures":
        from gpucurve.features.dense.pixels import PixelFeatures

        return PixelFeatures(recipe, wanted)

    def describe_features(self, recipe: Recipe, n_features: int) -> str:
        return _methods_sentence("Each pixel", recipe, n_features)


@UNITS.add
class Region(Unit):
    """A square of pixels within one slice."""

    name = noun = "region"
    priority = 1

    def is_default_for(self, cohort: "Cohort") -> bool:
        return any(survey.is_slide for survey in cohort.surveys)

    def extractor(self, cohort: "Cohort") -> Extractor:
        from gpucurve.features.dense.extractor import GridExtractor
        from gpucurve.features.dense.scales import choose_region_size, choose_step_mm

        side, step_mm = choose_region_size(cohort), choose_step_mm(cohort, in_slice=True)
        return GridExtractor(self, cohort, region_size=side, step_mm=step_mm)

    def grid_features(self, recipe: Recipe, wanted: Sequence[Feature]) -> "GridFeatures":
        from gpucurve.features.dense.regions import RegionFeatures

        return RegionFeatures(recipe, wanted)

    def describe_features(self, recipe: Recipe, n_features: int) -> str:
        side = recipe.region_size
        subject = f"Each region of {side} x {side} pixels" if side else "Each region"
        return _methods_sentence(subject, recipe, n_features)


def _methods_sentence(subject: str, recipe: Recipe, n_features: int) -> str:
    if recipe.microns_per_pixel:
        subject += f", at {recipe.microns_per_pixel:.3g} microns per pixel,"
    elif recipe.region_size and recipe.step_mm:
        subject += f", at about {recipe.step_mm:.3g} mm per pixel,"
    sentence = f"{subject} was described by {counted(n_features, 'feature')}"
    if recipe.unmarked == "ignore":
        return f"{sentence}, within the annotated tissue."
    if recipe.roi:
        return f"{sentence}, within a region of interest."
    if recipe.background in ("air", "glass"):
        return f"{sentence}, leaving out {recipe.background}."
    return f"{sentence}."
