"""Measure the cases of a manifest as a model's training cases were measured."""

from dataclasses import dataclass, replace
from typing import Any

from gpucurve.data.dataset import Dataset
from gpucurve.errors import InputError
from gpucurve.features.case.lesion import check_lesions
from gpucurve.features.cohort import Cohort
from gpucurve.features.encoder.files import encoder_of
from gpucurve.features.options import ImageOptions, NewImageOptions
from gpucurve.features.origin import Origin
from gpucurve.features.pipeline import measure_cohort
from gpucurve.features.recipe import Recipe
from gpucurve.io.images.mask_classes import Classes
from gpucurve.io.manifest.reading import Manifest, read_manifest
from gpucurve.io.tables.named_features import named_features
from gpucurve.io.tables.options import RoleOptions
from gpucurve.io.tables.reading import Table
from gpucurve.io.tables.selection import Features
from gpucurve.models.compatibility import as_model_cases, check_like_training_images
from gpucurve.models.model import Model
from gpucurve.parallel.runtime import Runtime

UNLABELLED = Classes(names=("unlabelled",), codes={})


@dataclass(frozen=True)
class Measured:
    """The rows of new cases, and the manifest, some of whose cases may have given none."""

    dataset: Dataset
    manifest: Manifest


def measure_new_cases(
    table: Table,
    model: Model,
    roles: RoleOptions,
    options: NewImageOptions,
    runtime: Runtime,
    *,
    labelled: bool,
) -> Measured:
    """Extract with the model's own recipe. Unless `labelled`, labels are not needed or read."""
    origin = Origin.of(model.settings)
    recipe, unit = origin.recipe, origin.unit
    if unit is None or not origin.is_repeatable:
        raise InputError(
            "The model was not trained on the pixels, regions or nuclei that gpucurve extracts, so "
            "it cannot draw a map or score an image. Give a table with its features."
        )
    with_masks = recipe.has_lesions or (labelled and origin.has_masks)
    roles = replace(roles, covariates=None)
    manifest = read_manifest(table, roles, labelled=labelled, with_masks=with_masks)
    if recipe.has_lesions and not manifest.has_lesions:
        remedy = " Name the column of labels with `label`." if labelled else ""
        raise InputError(
            "The model classifies lesions. Give a manifest with the columns 'image' and 'mask', "
            f"in which each mask marks one.{remedy}"
        )
    if manifest.has_embeddings != (recipe.unit == "embeddings"):
        wanted = "images" if manifest.has_embeddings else "a manifest with a column 'embeddings'"
        raise InputError(f"The model was trained on the unit {recipe.unit!r}. Give {wanted}.")
    if (names := model.settings.get("covariates")) and manifest.roles:
        covariates = Features(named_features(table, names), tuple(names), [])
        manifest = replace(manifest, roles=replace(manifest.roles, covariates=covariates))

    if recipe.segments_pixels:
        # A stored model may have had another default, so its features are asked for by name.
        columns = [name for name in model.feature_names if name not in (names or ())]
        origin = replace(origin, recipe=replace(recipe, features=columns))
    cohort = _NewCohort(manifest, origin, options, runtime, labelled)
    dataset = measure_cohort(cohort, unit.extractor(cohort), check_rows=False)
    return Measured(dataset, cohort.manifest)


class _NewCohort(Cohort):
    """A cohort for which every choice has been made already."""

    is_new = True

    def __init__(
        self,
        manifest: Manifest,
        origin: Origin,
        options: NewImageOptions,
        runtime: Runtime,
        labelled: bool,
    ) -> None:
        self._origin, self._labelled, recipe = origin, labelled, origin.recipe
        if not (labelled or recipe.is_pooled):
            recipe = replace(recipe, rows_per_class=None)
        super().__init__(manifest, _options_of(recipe, options), recipe.per, recipe.seed, runtime)
        cases = as_model_cases(manifest.cases, recipe, options)
        self.manifest = replace(manifest, cases=tuple(cases))
        self.microns_per_pixel = recipe.microns_per_pixel
        self.encoder = encoder_of(recipe, options.encoder)

    def choose_recipe(self, unit: str) -> tuple[Recipe, Classes]:
        recipe = self._origin.recipe
        for survey in self.surveys:
            with self.problems.catching(survey.case.place):
                check_like_training_images(survey, recipe)
                if recipe.unit == "pixel" or recipe.has_lesions:
                    _check_axes(survey.n_axes, self._origin.n_axes)
        if recipe.has_lesions:
            check_lesions(self.surveys, self.problems)
        classes = self.choose_classes() if self._labelled else UNLABELLED
        self.problems.raise_if_any()
        assert classes is not None
        return recipe, classes


def _check_axes(own: int, wanted: int | None) -> None:
    if wanted not in (None, own):
        raise InputError(f"the image is {own}-D, but the model was trained on {wanted}-D images.")


def _options_of(recipe: Recipe, given: NewImageOptions) -> ImageOptions:
    """Return the options that would lead to a recipe, apart from those on how files are read."""
    kept = ["features", "positive", "background", "region_size", "step_mm", "nuclei", "point_class"]
    kept += ["ignore", "unmarked", "masks"] if recipe.masks else []
    settings = recipe.to_settings()
    options: dict[str, Any] = {name: settings.get(name) or None for name in kept}
    return ImageOptions(
        **options,
        rows_per_class=recipe.rows_per_class or "all",
        lesion_names=given.lesion_names or recipe.lesion_names,
    )
