"""The unit ``embeddings``."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from gpucurve.errors import counted
from gpucurve.features import UNITS
from gpucurve.features.recipe import Recipe
from gpucurve.features.unit import Extractor, Unit

if TYPE_CHECKING:
    from gpucurve.features.cohort import Cohort


@dataclass(frozen=True, kw_only=True)
class BagRecipe(Recipe):
    """A recipe that also has the length of an embedding."""

    n_dimensions: int = 0


@UNITS.add
class StoredEmbeddings(Unit):
    """A tile whose embedding is in the file that a manifest's ``embeddings`` column names."""

    name, noun = "embeddings", "tile"
    priority = 3
    is_worth_resuming = False
    recipe_type = BagRecipe

    def is_default_for(self, cohort: "Cohort") -> bool:
        return cohort.manifest.has_embeddings

    def extractor(self, cohort: "Cohort") -> Extractor:
        from gpucurve.features.bags.extractor import BagExtractor

        return BagExtractor(self, cohort)

    def describe_features(self, recipe: Recipe, n_features: int) -> str:
        return f"Each tile was described by a stored embedding of {counted(n_features, 'feature')}."

    def describe_rows(self, recipe: Recipe) -> str:
        return "the stored embeddings of its tiles"
