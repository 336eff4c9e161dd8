"""Where the rows of a dataset, a study or a model came from, as its stored settings tell."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from gpucurve.errors import counted
from gpucurve.features import UNITS
from gpucurve.features.recipe import Recipe
from gpucurve.features.unit import TINT_CAPTION, Unit

# Without these settings, a new image cannot be measured as the cohort's images were.
MEASURING_SETTINGS = frozenset(
    {"channels", "series", "stained", "background", "region_size", "microns_per_pixel", "step_mm"}
)


@dataclass(frozen=True, kw_only=True)
class Origin:
    """The typed view of `Dataset.settings`, `Model.settings` or a study's source.

    Attributes
    ----------
    unit : Unit or None
        None for a table, for arrays, and for a cohort file that names no known unit.
    recipe : Recipe
        It has its defaults wherever the settings are silent.
    is_repeatable : bool
        Whether the settings say enough to measure a new image in the same way.
    is_from_first_release : bool
        Whether gpucurve 0.1.0 wrote the settings.
    has_case_labels : bool
        Whether the rows come from images that had one label each, and no masks.
    is_synthetic : bool
        Whether the images are a demo's phantoms.
    n_source_rows : int or None
        If the rows are a sample of a cohort that was too large to hold, its number of rows.
    n_axes : int or None
        For a model, whether it was trained on 2-D or on 3-D images.

    Examples
    --------
    >>> origin = Origin.of({"unit": "region", "region_size": 30, "masks": "soft"})
    >>> origin.row_noun, origin.has_masks, origin.describe_features(n_rows=900, n_features=14)
    ('region', True, 'Each region of 30 x 30 pixels was described by 14 features.')
    >>> Origin.of({}).describe_features(n_rows=900, n_features=14)
    'Each of 900 samples was described by 14 features.'
    """

    unit: Unit | None
    recipe: Recipe
    is_repeatable: bool
    is_from_first_release: bool
    has_case_labels: bool
    is_synthetic: bool
    n_source_rows: int | None
    n_axes: int | None

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> Self:
        """Read stored settings, which may be partial or empty."""
        name = str(settings.get("unit"))
        unit = UNITS[name] if name in UNITS else None
        recipe = (unit.recipe_type if unit else Recipe).from_settings(settings)
        return cls(
            unit=unit,
            recipe=recipe,
            is_repeatable=settings.keys() >= MEASURING_SETTINGS,
            is_from_first_release="unmarked" not in settings,
            has_case_labels="masks" in settings and not recipe.masks,
            is_synthetic=bool(settings.get("synthetic")),
            n_source_rows=settings.get("source_rows"),
            n_axes=settings.get("n_axes"),
        )

    @property
    def has_masks(self) -> bool:
        """Whether the labels came from masks or outlines."""
        return bool(self.recipe.masks)

    @property
    def is_on_a_grid(self) -> bool:
        """Whether the rows are the pixels or regions of images, so that a model can draw maps."""
        return bool(self.unit and self.unit.has_maps) and not self.recipe.is_pooled

    @property
    def has_pooled_pictures(self) -> bool:
        """Whether each row sums up whole images, and not just a lesion."""
        return bool(self.unit) and self.recipe.is_pooled and not self.recipe.has_lesions

    @property
    def are_rows_sampled(self) -> bool:
        """Whether each case gave only a limited number of rows of each class."""
        return bool(self.recipe.rows_per_class) and not self.recipe.is_pooled

    @property
    def row_noun(self) -> str:
        """What one row is called in a sentence. Its plural adds an s."""
        if self.recipe.is_pooled:
            is_lesion = self.recipe.has_lesions and self.recipe.per == "case"
            return "lesion" if is_lesion else self.recipe.per
        return self.unit.noun if self.unit else "row"

    @property
    def thumbnail_caption(self) -> str:
        """The sentences that explain the thumbnails of the cases."""
        return self.unit.thumbnail_caption(self.recipe) if self.unit else TINT_CAPTION

    def describe_features(self, *, n_rows: int, n_features: int) -> str:
        """Return the sentences of a methods paragraph that describe the features."""
        recipe, sentence = self.recipe, self._describe_rows(n_rows, n_features)
        if recipe.encoder:
            revision = (
                f" (revision {recipe.encoder_revision[:7]})" if recipe.encoder_revision else ""
            )
            sentence += f" The measurements were the embeddings of {recipe.encoder}{revision}."
        return sentence

    def _describe_rows(self, n_rows: int, n_features: int) -> str:
        unit, recipe, features = self.unit, self.recipe, counted(n_features, "feature")
        if unit and (not recipe.is_pooled or unit.describes_whole_case):
            averaged = " These were averaged over each patient's cases."
            is_averaged = recipe.per == "patient"
            return unit.describe_features(recipe, n_features) + (averaged if is_averaged else "")
        if not recipe.is_pooled:
            return f"Each of {n_rows:,} samples was described by {features}."
        rows = unit.describe_rows(recipe) if unit else "its rows"
        shape = ", and the lesion's size and shape" if recipe.has_lesions else ""
        return (
            f"Each {self.row_noun} was classified as a whole, by {features}: the mean and the "
            f"standard deviation of each measurement over {rows}{shape}."
        )
