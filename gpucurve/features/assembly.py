"""Join the cases' rows into a dataset, and say what was left out of it."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from gpucurve.data.dataset import Dataset
from gpucurve.errors import InputError, listing
from gpucurve.features.columns import function_name
from gpucurve.features.measuring import Measured
from gpucurve.features.options import ImageOptions
from gpucurve.features.recipe import Recipe
from gpucurve.features.settling import identical
from gpucurve.features.survey import Findings
from gpucurve.io.manifest.reading import Manifest


def assemble(
    manifest: Manifest,
    found: Sequence[Findings],
    measured: Sequence[Measured],
    options: ImageOptions,
    recipe: Recipe,
    engine: str,
) -> Dataset:
    """Return the dataset of the cases that have rows, and of the classes that occur."""
    notes = [*manifest.notes, *_on_cases(found, recipe), *_on_pixels(found, measured, recipe)]
    if options.background is None:
        _check_losses(manifest, found, measured, recipe)
    pairs = zip(found, measured, strict=True)
    kept = [(findings.case, result) for findings, result in pairs if len(result.rows.labels)]
    if empty := [x.case.name for x, y in zip(found, measured, strict=True) if not y.features]:
        notes.append(f"No rows are left of {_cases(empty)}.")
    codes, labels = np.unique(
        np.concatenate([x.rows.labels for x in measured]), return_inverse=True
    )
    class_names = tuple(recipe.classes.names[code] for code in codes)
    if len(class_names) < 2:
        remedy = "the labels, --positive and --background" + ", and --region-size" * (
            recipe.side > 1
        )
        only = f"only rows of the class {class_names[0]!r}" if class_names else "no rows"
        raise InputError(" ".join([f"{manifest.path} gives {only}.", *notes, f"Check {remedy}."]))
    if absent := [name for name in recipe.classes.names if name not in class_names]:
        notes.append(f"No {recipe.unit} has the class {listing(absent)}.")

    names = tuple(kept[0][1].features)
    if any(tuple(result.features) != names for _, result in kept):
        raise InputError("A feature function gave different columns for different cases.")
    case_index = np.repeat(np.arange(len(kept)), [len(result.rows.labels) for _, result in kept])
    features = np.empty((len(labels), len(names)), np.float32)
    for column, name in enumerate(names):
        features[:, column] = np.concatenate([result.features.pop(name) for _, result in kept])
    features[np.isinf(features)] = np.nan
    patients, patient_of_case = np.unique([case.patient for case, _ in kept], return_inverse=True)
    n_axes = 3 if any(findings.shape[0] > 1 for findings in found) else 2
    return Dataset(
        features=features,
        feature_names=names,
        labels=labels.astype(np.int32),
        class_names=class_names,
        patient_index=patient_of_case[case_index].astype(np.int32),
        patient_names=tuple(patients.tolist()),
        weights=np.concatenate([result.rows.weights for _, result in kept]),
        case_index=case_index.astype(np.int32),
        case_names=tuple(case.name for case, _ in kept),
        coordinates=np.concatenate([result.coordinates[:, -n_axes:] for _, result in kept]),
        settings=_settings(manifest, options, recipe) | {"engine": engine},
        notes=tuple(notes),
        thumbnails={
            x.case.name: y.thumbnail for x, y in zip(found, measured, strict=True) if y.thumbnail
        },
    )


def _check_losses(
    manifest: Manifest, found: Sequence[Findings], measured: Sequence[Measured], recipe: Recipe
) -> None:
    """Refuse a guess at the background that took most of what was labelled."""
    tallies = [result.rows.tally for it, result in zip(found, measured, strict=True) if not it.roi]
    n_lost, n_marked = (sum(it[key] for it in tallies) for key in ("marked background", "marked"))
    if 2 * n_lost > n_marked:
        raise InputError(
            f"{manifest.path}: {n_lost / n_marked:.0%} of the labelled pixels look like "
            f"{recipe.background}. Keep them with --background none or a roi column, or leave them "
            f"out with --background {recipe.background}."
        )


def _settings(manifest: Manifest, options: ImageOptions, recipe: Recipe) -> dict[str, Any]:
    masks = "soft" if recipe.classes.white else "labels"
    return {
        "unit": recipe.unit,
        "features": [function_name(it) if callable(it) else it for it in recipe.features],
        "channels": recipe.channels,
        "series": recipe.series,
        "stained": recipe.is_stained,
        "background": recipe.background,
        "roi": all(case.roi for case in manifest.cases),
        "masks": None if manifest.labels else masks,
        "positive": options.positive and list(options.positive),
        "region_size": recipe.region_size if recipe.unit == "region" else None,
        "microns_per_pixel": recipe.microns_per_pixel and float(recipe.microns_per_pixel),
        "step_mm": recipe.step_mm and float(recipe.step_mm),
        "rows_per_class": recipe.rows_per_class,
        "seed": recipe.seed,
    }


def _cases(names: Sequence[str]) -> str:
    return f"{len(names):,} case{'s' * (len(names) != 1)} ({listing(names, 3)})"


def _on_cases(found: Sequence[Findings], recipe: Recipe) -> Iterator[str]:
    if recipe.classes.white:
        yield "The masks have soft edges, and were cut at half."
    if empty := [it.case.name for it in found if it.mask and not it.mask.marks]:
        yield f"Nothing is marked in the masks of {_cases(empty)}."
    if repeated := [case.name for cases in identical(found) for case in cases[1:]]:
        yield f"The images of {_cases(repeated)} repeat others of the same patient."
    for note in sorted({note for it in found for note in it.notes}):
        yield f"There are {note}, in {_cases([it.case.name for it in found if note in it.notes])}."
    spacings = [it.finest_mm for it in found if it.finest_mm]
    if recipe.unit == "region" and spacings and max(spacings) > 1.1 * min(spacings):
        yield (
            f"Pixels are from {min(spacings):.3g} to {max(spacings):.3g} mm wide, so regions "
            "differ in size between cases."
        )


def _on_pixels(
    found: Sequence[Findings], measured: Sequence[Measured], recipe: Recipe
) -> Iterator[str]:
    def share(reason: str, of: str) -> str | None:
        n_pixels = sum(result.rows.tally[reason] for result in measured)
        n_all = sum(result.rows.tally[of] for result in measured)
        return f"{n_pixels:,} ({100 * n_pixels / n_all:.3g}%)" if n_pixels else None

    has_roi = [findings.roi is not None for findings in found]
    outside = ["as outside the roi"] * any(has_roi) + [f"as {recipe.background}"] * (
        not all(has_roi)
    )
    reasons = {
        "background": " or ".join(outside),
        "unmeasured": "because an image has no value there",
        "uncovered": "because the mask does not cover them",
    }
    for reason, why in reasons.items():
        if left_out := share(reason, "all"):
            yield f"Of all pixels, {left_out} were left out {why}."
        if left_out := share(f"marked {reason}", "marked"):
            tallies = [result.rows.tally for result in measured]
            losses = [it[f"marked {reason}"] / max(it["marked"], 1) for it in tallies]
            worst = int(np.argmax(losses))
            yield (
                f"Of the labelled pixels, {left_out} were left out {why}; most of all in "
                f"{found[worst].case.name!r} ({100 * losses[worst]:.3g}%)."
            )
    if left_out := share("marked edge", "marked"):
        yield f"Of the labelled pixels, {left_out} lie beyond an image's last whole region."
