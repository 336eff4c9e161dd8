"""Make the choices that hold for a whole cohort, or report all that is wrong with it."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence

from gpucurve.errors import InputError, listing
from gpucurve.features.options import ImageOptions
from gpucurve.features.recipe import Recipe
from gpucurve.features.survey import Findings
from gpucurve.io.images.mask_classes import Classes, classes_of_labels, classes_of_masks
from gpucurve.io.manifest.reading import Case, Manifest

COLOURS = ["red", "green", "blue"]
# Light that came through a slide is bright nearly everywhere. Scans and fluorescence are not.
STAINED_ABOVE = 0.3
MOST_ROWS = 100_000_000
MOST_PROBLEMS = 50
MOST_ZOOM = 8


def settle(
    manifest: Manifest,
    found: Sequence[Findings],
    options: ImageOptions,
    seed: int,
    problems: Sequence[str],
) -> Recipe:
    """Return the recipe, unless `problems` has entries or more are found here."""
    problems = [*manifest.problems, *problems, *_shared_images(found)]
    if not found:
        raise refusal(manifest, problems)
    unit = options.unit or ("region" if any(case.is_slide for case in found) else "pixel")
    channels, series = _channels(found, problems)
    microns_per_pixel = _resolution(found, options, problems)
    step_mm = _step(found, options, problems) if unit == "pixel" else None
    try:
        classes = _classes(manifest, found, options)
    except InputError as error:
        # A class may be absent only because the file that holds it could not be read.
        problems = problems or [str(error)]
    problems += _size_problems(found, options, unit, microns_per_pixel)
    if problems:
        raise refusal(manifest, problems)

    name, used = next(iter(channels.items()))
    looks = [case.looks[name] for case in found]
    is_colour = len(channels) == 1 and len(used) == 3 and all(x.kind == "colour" for x in looks)
    is_stained = is_colour and statistics.median(x.brightness for x in looks) > STAINED_ABOVE
    return Recipe(
        unit=unit,
        features=options.features,
        classes=classes,
        background=options.background or ("glass" if is_stained else "air"),
        is_stained=is_stained,
        channels={name: COLOURS} if is_stained else channels,
        series=series,
        region_size=options.region_size,
        microns_per_pixel=microns_per_pixel,
        step_mm=step_mm,
        rows_per_class=options.row_cap,
        seed=seed,
    )


def refusal(manifest: Manifest, problems: Sequence[str]) -> InputError:
    """Return one error that lists a manifest's problems."""
    if len(problems) == 1:
        return InputError(problems[0])
    lines = [f"{manifest.path} has {len(problems):,} problems:"]
    lines += [f"- {text.removeprefix(f'{manifest.path}, ')}" for text in problems[:MOST_PROBLEMS]]
    if len(problems) > MOST_PROBLEMS:
        lines.append(f"- and {len(problems) - MOST_PROBLEMS:,} more.")
    return InputError("\n".join(lines))


def identical(found: Sequence[Findings]) -> list[list[Case]]:
    """Return the groups of cases that have an image with the same pixels."""
    groups = defaultdict(list)
    for findings in found:
        for digest in {look.digest for look in findings.looks.values()} - {None}:
            groups[digest].append(findings.case)
    return [cases for cases in groups.values() if len(cases) > 1]


def _shared_images(found: Sequence[Findings]) -> list[str]:
    return [
        f"{cases[-1].place}: the cases {listing(case.name for case in cases)} have identical "
        f"images under the patients {listing(patients)}, so a classifier would be tested on what "
        "it was trained on. Give them one patient, or keep only one."
        for cases in identical(found)
        if len(patients := dict.fromkeys(case.patient for case in cases)) > 1
    ]


def _channels(
    found: Sequence[Findings], problems: list[str]
) -> tuple[dict[str, list[str]], list[list[str]]]:
    """Name each sequence's channels, and group those that are time points."""
    channels, series, dce = {}, [], []
    for name in found[0].looks:
        looks = [case.looks[name] for case in found]
        # Programs often save a grey image with three equal colours.
        counts = (
            [1] * len(looks) if all(x.is_grey for x in looks) else [x.n_channels for x in looks]
        )
        usual = Counter(counts).most_common(1)[0][0]
        example = found[counts.index(usual)]
        problems += [
            f"{case.case.place}: {case.case.images[name]} has {count} channels or time points, but "
            f"{example.case.images[name]} has {usual}. Give every case the same ones."
            for case, count in zip(found, counts, strict=True)
            if count != usual
        ]
        is_series = example.looks[name].kind == "series"
        numbered = [f"{name}_{'t' if is_series else 'c'}{index}" for index in range(usual)]
        channels[name] = numbered if usual > 1 else [name]
        if usual > 1 and is_series:
            series.append(channels[name])
        elif name.startswith("dce"):
            dce += channels[name]
    return channels, [*series, dce] if dce else series


def _resolution(
    found: Sequence[Findings], options: ImageOptions, problems: list[str]
) -> float | None:
    """Return the resolution asked for, or else the cohort's coarsest, so that none is enlarged."""
    stated = [case.microns_per_pixel for case in found if case.microns_per_pixel]
    chosen = options.microns_per_pixel or max(stated, default=None)
    for case in found if chosen else ():
        path = next(iter(case.case.images.values()))
        if case.microns_per_pixel is None:
            problems.append(
                f"{case.case.place}: {path} does not state its resolution, so it cannot be read at "
                f"{chosen:.4g} microns a pixel. Give its own in a 'microns_per_pixel' column."
            )
        elif chosen and case.microns_per_pixel > MOST_ZOOM * chosen:
            problems.append(
                f"{case.case.place}: {path} has {case.microns_per_pixel:.4g} microns a pixel, too "
                f"coarse to be read at {chosen:.4g}. Raise --microns-per-pixel."
            )
    return chosen


def _step(found: Sequence[Findings], options: ImageOptions, problems: list[str]) -> float | None:
    """Return the step asked for, or else the usual distance between the closest voxels."""
    spacings = [case.finest_mm for case in found if case.finest_mm]
    if not spacings:
        if options.step_mm:
            problems.append("No image states its spacing in millimetres. Leave --step-mm out.")
        return None
    step = options.step_mm or statistics.median_low(spacings)
    problems += [
        f"{case.case.place}: the voxels are {case.finest_mm:.3g} mm apart, over {MOST_ZOOM} times "
        f"more or less than the step of {step:.3g} mm. Check the file's units, or --step-mm."
        for case in found
        if case.finest_mm and not 1 / MOST_ZOOM <= step / case.finest_mm <= MOST_ZOOM
    ]
    return step


def _classes(manifest: Manifest, found: Sequence[Findings], options: ImageOptions) -> Classes:
    if manifest.labels:
        return classes_of_labels(manifest.labels, options.positive)
    masks = [case.mask for case in found if case.mask]
    return classes_of_masks(masks, options.positive, options.masks)


def _size_problems(
    found: Sequence[Findings], options: ImageOptions, unit: str, microns_per_pixel: float | None
) -> list[str]:
    side, n_rows, problems = options.region_size if unit == "region" else 1, 0.0, []
    for case in found:
        zoom = (case.microns_per_pixel or 1) / (microns_per_pixel or 1)
        n_rows += math.prod(case.shape) * (zoom / side) ** 2
        if min(case.shape[1:]) < side:
            problems.append(
                f"{case.case.place}: the image is {case.shape[2]} x {case.shape[1]} pixels, "
                f"smaller than a region of {side}. Lower --region-size, or use --unit pixel."
            )
    if options.row_cap is None and n_rows > MOST_ROWS:
        problems.append(
            f"The images hold {n_rows:,.0f} {unit}s, and all rows can be kept for at most "
            f"{MOST_ROWS:,}. Give --rows-per-class a number."
        )
    return problems
