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
    has_maps = True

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

    def describe_rows(self, recipe: Recipe) -> str:
        return f"its pixels{_resolution(recipe)}{_scope(recipe)}"


@UNITS.add
class Region(Unit):
    """A square of pixels within one slice."""

    name = noun = "region"
    priority = 1
    own_options = ("encoder",)
    has_maps = True

    def is_default_for(self, cohort: "Cohort") -> bool:
        return any(survey.is_slide for survey in cohort.surveys)

    def extractor(self, cohort: "Cohort") -> Extractor:
        from gpucurve.features.dense.extractor import GridExtractor
        from gpucurve.features.dense.scales import choose_region_size, choose_step_mm

        side = choose_region_size(cohort, cohort.encoder.side_px if cohort.encoder else None)
        step_mm = choose_step_mm(cohort, in_slice=True)
        return GridExtractor(self, cohort, region_size=side, step_mm=step_mm)

    def grid_features(self, recipe: Recipe, wanted: Sequence[Feature]) -> "GridFeatures":
        from gpucurve.features.dense.regions import RegionFeatures

        return RegionFeatures(recipe, wanted)

    def describe_features(self, recipe: Recipe, n_features: int) -> str:
        return _methods_sentence(f"Each region{_extent(recipe)}", recipe, n_features)

    def describe_rows(self, recipe: Recipe) -> str:
        return f"its regions{_extent(recipe)}{_resolution(recipe)}{_scope(recipe)}"


def _methods_sentence(subject: str, recipe: Recipe, n_features: int) -> str:
    subject += f"{_resolution(recipe)}," if _resolution(recipe) else ""
    return f"{subject} was described by {counted(n_features, 'feature')}{_scope(recipe)}."


def _extent(recipe: Recipe) -> str:
    side = recipe.region_size
    return f" of {side} x {side} pixels" if side else ""


def _resolution(recipe: Recipe) -> str:
    if recipe.microns_per_pixel:
        return f", at {recipe.microns_per_pixel:.3g} microns per pixel"
    if recipe.region_size and recipe.step_mm:
        return f", at about {recipe.step_mm:.3g} mm per pixel"
    return ""


def _scope(recipe: Recipe) -> str:
    if recipe.has_lesions:
        return ", within the lesion"
    if recipe.unmarked == "ignore":
        return ", within the annotated tissue"
    if recipe.roi:
        return ", within a region of interest"
    return f", leaving out {recipe.background}" if recipe.background in ("air", "glass") else ""
