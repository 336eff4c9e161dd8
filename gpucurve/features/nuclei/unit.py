"""The unit ``nuclei``."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from gpucurve.errors import counted
from gpucurve.features import UNITS
from gpucurve.features.recipe import Recipe
from gpucurve.features.unit import TINT_CAPTION, Extractor, Unit

if TYPE_CHECKING:
    from gpucurve.features.cohort import Cohort


@dataclass(frozen=True, kw_only=True)
class NucleiRecipe(Recipe):
    """A recipe that also says which nuclei were used, as the options of the same names do."""

    nuclei: str = "points"
    point_class: list[str] | None = None


@UNITS.add
class Nuclei(Unit):
    """The arrangement of all the nuclei in one case."""

    name = "nuclei"
    noun = "nuclei graph"
    priority = 2
    describes_whole_case = True
    own_options = ("nuclei", "point_class")
    recipe_type = NucleiRecipe

    def is_default_for(self, cohort: "Cohort") -> bool:
        return any(case.points for case in cohort.manifest.cases)

    def extractor(self, cohort: "Cohort") -> Extractor:
        from gpucurve.features.nuclei.extractor import NucleiExtractor

        return NucleiExtractor(self, cohort)

    def describe_features(self, recipe: Recipe, n_features: int) -> str:
        features = counted(n_features, "feature")
        return f"Each case was described by {features} of the arrangement of its nuclei."

    def thumbnail_caption(self, recipe: Recipe) -> str:
        return f"{TINT_CAPTION} Each dot should lie on a nucleus."
