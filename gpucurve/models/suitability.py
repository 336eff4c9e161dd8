"""Measure a new image as a model's cohort was measured, or say why that cannot be done."""

from dataclasses import replace

from gpucurve.errors import InputError, listing
from gpucurve.features.columns import Columns, choose_columns
from gpucurve.features.options import REGION_SIZE
from gpucurve.features.recipe import Recipe
from gpucurve.features.settling import STAINED_ABOVE
from gpucurve.features.survey import Findings
from gpucurve.io.images.mask_classes import Classes
from gpucurve.io.manifest.reading import Case
from gpucurve.models.model import Model

# A cohort is stained or not by its median brightness. One image is given this much leeway.
BRIGHTNESS_LEEWAY = 0.2
COARSEST = 4  # times the model's microns a pixel


def recipe_of(model: Model) -> tuple[Recipe, Columns]:
    """Return how the model's features are made, if they can be made for every part of an image."""
    settings = model.settings
    if settings.get("unit") not in ("pixel", "region"):
        raise InputError(
            "The model was not trained on the pixels or regions of images, so it cannot draw a "
            "map. In Python, give its features to gpucurve.load(MODEL).predict_proba."
        )
    recipe = Recipe(
        unit=settings["unit"],
        features=model.feature_names,
        classes=Classes(names=model.class_names, codes={}),
        background=settings["background"],
        is_stained=settings["stained"],
        channels=settings["channels"],
        series=settings["series"],
        region_size=settings["region_size"] or REGION_SIZE,
        microns_per_pixel=settings["microns_per_pixel"],
        step_mm=settings["step_mm"],
        rows_per_class=None,
        seed=0,
    )
    try:
        return recipe, choose_columns(recipe)
    except InputError as error:
        raise InputError(
            "The model uses a feature function of your own, which it does not store. Give rows "
            "from gpucurve.extract to its predict_proba, or train with built-in features."
        ) from error


def as_trained(case: Case, model: Model) -> Case:
    """Return a case with its sequences under the model's names, and in the model's order."""
    wanted = list(model.settings["channels"])
    images = dict(case.images)
    if len(wanted) == 1 and list(images) == ["image"]:
        images = {wanted[0]: images["image"]}
    if set(images) != set(wanted):
        headers = (name if name == "image" else f"image_{name}" for name in wanted)
        raise InputError(
            f"{case.place}: the model takes the sequences {listing(wanted)}, and this case has "
            f"{listing(images)}. Give a manifest with the image columns {listing(headers)}."
        )
    if model.settings.get("roi") and case.roi is None:
        raise InputError(
            f"{case.place}: the model scales each image by the values in its region of interest, "
            "and this case has none. Give a manifest with a 'roi' column."
        )
    return replace(case, images={name: images[name] for name in wanted})


def check_suits(found: Findings, recipe: Recipe, model: Model) -> None:
    """Refuse images whose features would not mean what the model's did."""
    for name, channels in recipe.channels.items():
        look, path = found.looks[name], found.case.images[name]
        if look.n_channels != len(channels) and not (look.is_grey and len(channels) == 1):
            raise InputError(
                f"{path} has {look.n_channels} channels or time points, and the model takes "
                f"{len(channels)}: {listing(channels)}. Give the channels that it was trained on."
            )
        is_colour = look.kind == "colour" and not look.is_grey and len(recipe.channels) == 1
        excess = look.brightness - STAINED_ABOVE
        if recipe.is_stained and not (is_colour and excess > -BRIGHTNESS_LEEWAY):
            raise InputError(
                f"{path} is not a bright colour image, and the model was trained on stained "
                "tissue. Use a model of its own kind."
            )
        if not recipe.is_stained and is_colour and excess > BRIGHTNESS_LEEWAY:
            raise InputError(
                f"{path} looks like stained tissue, and the model was not trained on that. "
                "Use a model of its own kind."
            )

    path, n_axes = next(iter(found.case.images.values())), 2 + (found.shape[0] > 1)
    if recipe.unit == "pixel" and n_axes != model.settings["n_axes"]:
        raise InputError(
            f"{path} is {n_axes}-D, and the model's filters are {model.settings['n_axes']}-D. "
            "Give images like those that it was trained on."
        )
    if min(found.shape[1:]) < recipe.side:
        raise InputError(
            f"{path} is smaller than one region of {recipe.side} pixels. Leave it out."
        )
    wanted, own = recipe.microns_per_pixel, found.microns_per_pixel
    if wanted and not (own and own <= COARSEST * wanted):
        raise InputError(
            f"{path} has {f'{own:.4g}' if own else 'no stated'} microns a pixel, and the model "
            f"reads {wanted:.4g}. Give its true resolution with --microns-per-pixel."
        )
