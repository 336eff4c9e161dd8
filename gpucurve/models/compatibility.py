"""Check that a new image can be measured as a model's training images were, or say why not."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from gpucurve.errors import InputError, listing
from gpucurve.features.case.survey import STAINED_BRIGHTNESS, Survey
from gpucurve.features.dense.grid import GridFeatures, features_of
from gpucurve.features.encoder.files import encoder_of
from gpucurve.features.options import NewImageOptions
from gpucurve.features.origin import Origin
from gpucurve.features.recipe import Recipe
from gpucurve.io.images.case import Case
from gpucurve.io.images.formats.opening import open_raster
from gpucurve.io.images.scan import Scan

# Whether a cohort is stained is decided by its median brightness. One image may be this far off.
BRIGHTNESS_TOLERANCE = 0.2
MOST_COARSENESS = 4  # An image's pixels may be up to this many times as wide as the model's.


def map_features(
    origin: Origin, feature_names: tuple[str, ...], options: NewImageOptions, device: str
) -> GridFeatures:
    """Return what measures a model's features all over an image, or refuse the model."""
    if origin.recipe.is_pooled:
        raise InputError(
            f"The model gives one answer for each {origin.row_noun}, so it cannot draw a map. Use "
            "gpucurve.predict, or train with `per='row'`."
        )
    unit, recipe = origin.unit, origin.recipe
    encoder = encoder_of(recipe, options.encoder)
    try:
        if encoder and any("embedding_" not in name for name in feature_names):
            raise InputError("The model has other features than embeddings.")
        features = features_of(unit, recipe, feature_names, encoder, device) if unit else None
    except InputError as error:
        if origin.is_repeatable:
            raise InputError(
                "The model uses covariates, or a feature function of your own, which it does not "
                "store. Give rows from gpucurve.extract to its predict_proba, or train with "
                "built-in features alone."
            ) from error
        features = None
    if features is None or not origin.is_repeatable:
        raise InputError(
            "The model was not trained on the pixels or regions that gpucurve extracts, so it "
            "cannot draw a map. Give its features to gpucurve.predict, in a table."
        )
    features.load()
    return features


def as_model_cases(cases: Sequence[Case], recipe: Recipe, options: NewImageOptions) -> list[Case]:
    """Return the cases, to be read as the options say or else as the model's own were."""
    reading: dict[str, Any] = {
        "roi_names": tuple(options.roi_names or recipe.roi_names or ()),
        "lesion_names": tuple(options.lesion_names or recipe.lesion_names or ()),
        "drawn_on": options.drawn_on or recipe.drawn_on,
    }
    return [
        _with_model_sequences(replace(case, **reading), recipe)
        for case in _with_resolution([*cases], options.microns_per_pixel)
    ]


def _with_resolution(cases: list[Case], microns: float | None) -> list[Case]:
    """Give a resolution to the images that lack one. If none does, it corrects that of them all."""

    def is_unstated(case: Case) -> bool:
        with contextlib.ExitStack() as files, contextlib.suppress(InputError):
            return not open_raster(case.first_image, files).microns_per_pixel
        return False  # The survey reports the error.

    if microns is None:
        return cases
    unlisted = [index for index, case in enumerate(cases) if not case.microns_per_pixel]
    chosen = {index for index in unlisted if is_unstated(cases[index])} or set(unlisted)
    return [
        replace(case, microns_per_pixel=microns) if index in chosen else case
        for index, case in enumerate(cases)
    ]


def _with_model_sequences(case: Case, recipe: Recipe) -> Case:
    """Return a case with its sequences under the model's names, and in the model's order."""
    wanted, images = list(recipe.channels), dict(case.images)
    if len(wanted) == 1 and list(images) == ["image"]:
        images = {wanted[0]: images["image"]}
    if set(images) != set(wanted):
        headers = (name if name == "image" else f"image_{name}" for name in wanted)
        raise InputError(
            f"{case.place}: the model takes the sequences {listing(wanted)}, but this case has "
            f"{listing(images)}. Give a manifest with the image columns {listing(headers)}."
        )
    if recipe.roi and case.roi is None:
        raise InputError(
            f"{case.place}: the model normalises each image by the values in its region of "
            "interest, but this case has none. Give a manifest with a 'roi' column."
        )
    return replace(case, images={name: images[name] for name in wanted})


def check_read_as_before(scan: Scan) -> None:
    """Refuse an image whose values are not those that a model from gpucurve 0.1.0 expects."""
    for image in scan.images.values():
        if image.is_read_anew:
            raise InputError(
                f"gpucurve 0.1.0, which made this model, read files like {image.path} with the "
                "wrong colours, or with their slices or volumes out of order. Train the model "
                "again from its manifest."
            )


def check_like_training_images(survey: Survey, recipe: Recipe) -> None:
    """Refuse images with other channels, another kind of stain, or too coarse a resolution."""
    for name, channels in recipe.channels.items():
        image, path = survey.images[name], survey.case.images[name]
        if image.n_channels != len(channels) and not (image.is_grey and len(channels) == 1):
            raise InputError(
                f"{path} has {image.n_channels} channels or time points, but the model takes "
                f"{len(channels)}: {listing(channels)}. Give the channels that it was trained on."
            )
        is_colour = image.kind == "colour" and not image.is_grey and len(recipe.channels) == 1
        excess = image.brightness - STAINED_BRIGHTNESS
        if recipe.stained and not (is_colour and excess > -BRIGHTNESS_TOLERANCE):
            raise InputError(
                f"{path} is not a bright colour image, but the model was trained on stained "
                "tissue. Use a model that was trained on images like this one."
            )
        if not recipe.stained and is_colour and excess > BRIGHTNESS_TOLERANCE:
            raise InputError(
                f"{path} looks like stained tissue, which the model was not trained on. Use a "
                "model that was trained on images like this one."
            )

    wanted, own = recipe.microns_per_pixel, survey.microns_per_pixel
    if wanted and not (own and own <= MOST_COARSENESS * wanted):
        stated = f"has {own:.4g} microns per pixel" if own else "does not state its resolution"
        raise InputError(
            f"{survey.case.first_image} {stated}, and the model reads images at {wanted:.4g} "
            "microns per pixel. Give the image's true resolution with `microns_per_pixel`."
        )
