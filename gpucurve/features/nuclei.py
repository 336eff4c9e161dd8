"""Turn each case into one row: the arrangement of its nuclei, in microns."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gpucurve.data.dataset import Dataset
from gpucurve.errors import InputError, listing
from gpucurve.features.appearance import Appearance, Map
from gpucurve.features.architecture import choose_features, graph_features
from gpucurve.features.columns import Columns
from gpucurve.features.detection import USUAL_MICRONS, check_detectable, find_nuclei
from gpucurve.features.given_points import given_points, resolution
from gpucurve.features.measuring import Measured, look_at
from gpucurve.features.options import ImageOptions
from gpucurve.features.recipe import Recipe
from gpucurve.features.rows import Rows
from gpucurve.features.settling import refusal
from gpucurve.features.sketch import Sketch, is_sketched
from gpucurve.features.survey import Findings
from gpucurve.io.images.scan import Scan
from gpucurve.io.manifest.reading import Case, Manifest

WORKING_MICRONS = 1.0


@dataclass(frozen=True, kw_only=True)
class NucleiPlan:
    """How a cohort's nuclei are found and measured.

    Attributes
    ----------
    source : {"points", "detected", "lymphocytes"}
    given : list of ndarray, or None
        Each case's x and y in microns, if they come from its points.
    origin : str
        A sentence on where the nuclei come from.
    """

    found: Sequence[Findings]
    recipe: Recipe
    source: str
    point_class: Sequence[str] | None
    given: list[np.ndarray] | None
    origin: str
    names: tuple[str, ...]

    @property
    def cases(self) -> list[Case]:
        """The cases, to be opened at `WORKING_MICRONS`."""
        return [replace(it.case, microns_per_pixel=resolution(it)) for it in self.found]

    def measure(self, at: int, scan: Scan, each: Map) -> Measured:
        """Return one case's row."""
        found = self.found[at]
        microns = np.multiply(found.shape[:0:-1], resolution(found))
        places = None if self.given is None else self.given[at]
        sketched, thumbnail = is_sketched(at, len(self.found)), None
        if places is None or found.roi or sketched:
            seen, _ = look_at(found, scan, self.recipe, Columns({}, [], 0), each)
            if places is None:
                image, only_lymphocytes = (
                    next(iter(scan.images.values())),
                    self.source == "lymphocytes",
                )
                places = find_nuclei(image, seen.white, only_lymphocytes, each)
                places *= microns / scan.shape[:0:-1]
            if self.given is None or found.roi:
                places = places[_on_tissue(seen, places / microns)]
            else:  # given points count wherever they lie
                seen = replace(seen, tissue=np.ones_like(seen.tissue))
            if sketched:
                (sketch := Sketch(seen)).add_points(places / microns)
                thumbnail = sketch.jpeg()

        values, corner = graph_features(places, self.names), np.zeros((1, 3), np.int32)
        label = np.array([self.recipe.classes.code(found.case.label or "")])
        return Measured(
            rows=Rows(corners=corner, labels=label, weights=np.ones(1), tally=Counter()),
            coordinates=corner,
            features={name: np.array([value]) for name, value in values.items()},
            thumbnail=thumbnail,
        )

    def described(self, dataset: Dataset) -> Dataset:
        """Record where the nuclei came from, and what could not be measured."""
        settings = {"nuclei": self.source, "point_class": self.point_class and [*self.point_class]}
        unused = dict.fromkeys(("microns_per_pixel", "rows_per_class"))
        return replace(
            dataset,
            coordinates=None,
            settings={**dataset.settings, **settings, **unused, "engine": "cpu"},
            notes=(*dataset.notes, *self._notes(dataset)),
        )

    def _notes(self, dataset: Dataset) -> Iterator[str]:
        yield self.origin
        if self.recipe.microns_per_pixel is None:
            yield (
                f"No image states its resolution, so {USUAL_MICRONS} microns a pixel (20x) was "
                "assumed. Give another in a 'microns_per_pixel' column."
            )
        if len(sparse := np.flatnonzero(np.isnan(dataset.features).any(axis=1))):
            names = listing((dataset.case_names[row] for row in sparse), 3)
            yield (
                f"In {len(sparse):,} of {len(dataset.labels):,} cases ({names}) there are too few "
                "nuclei for some features, which are left missing."
            )


def with_unit(manifest: Manifest, options: ImageOptions) -> ImageOptions:
    """Choose nuclei if there are points or options for them, and check that this can be done."""
    is_asked = bool(options.nuclei or options.point_class)
    if options.unit is None and (is_asked or any(case.points for case in manifest.cases)):
        options = replace(options, unit="nuclei")
    if options.unit != "nuclei":
        if is_asked:
            raise InputError(f"--nuclei and --point-class do not go with --unit {options.unit}.")
        return options
    if options.point_class and options.nuclei not in (None, "points"):
        raise InputError(
            f"--point-class chooses among given points, and --nuclei {options.nuclei} does not use "
            "them. Leave one out."
        )
    if not manifest.labels and not manifest.problems:
        raise InputError(
            f"{manifest.path} has masks, but the nuclei of a case give one row, which needs one "
            "label. Name its column with --label, or use --unit region."
        )
    if any(map(callable, options.features)):
        raise InputError("Feature functions are for pixels and regions. Name nuclei features.")
    choose_features(options.features)
    return options


def plan_nuclei(
    manifest: Manifest, found: Sequence[Findings], options: ImageOptions, recipe: Recipe
) -> NucleiPlan:
    """Read the points, or check that nuclei can be detected, and report every problem at once."""
    has_points = options.point_class or any(case.points for case in manifest.cases)
    source = options.nuclei or ("points" if has_points else "detected")
    if source != "points" and not recipe.is_stained:
        raise InputError(
            f"{manifest.path}: nuclei are detected in bright colour pictures of H&E, and these are "
            "not. Give their centres in a 'points' column."
        )
    problems: list[str] = []
    if source == "points":
        given, origin = given_points(found, options.point_class, problems)
    else:
        kind = "lymphocyte-like nuclei" if source == "lymphocytes" else "nuclei"
        given, origin = None, f"The {kind} were detected in the images."
    for it in found:
        path = next(iter(it.case.images.values()))
        try:
            if it.shape[0] > 1:
                raise InputError(f"{path} has {it.shape[0]} slices. Give one section a case.")
            if given is None:
                check_detectable(str(path), it.shape, resolution(it))
        except InputError as error:
            problems.append(f"{it.case.place}: {error}")
    if problems:
        raise refusal(manifest, problems)
    return NucleiPlan(
        found=found,
        recipe=recipe,
        source=source,
        point_class=options.point_class,
        given=given,
        origin=origin,
        names=choose_features(options.features),
    )


def _on_tissue(seen: Appearance, shares_xy: np.ndarray) -> np.ndarray:
    """Return which places, as shares of the image's width and height, are in its foreground."""
    size = np.array(seen.tissue.shape[1:])
    return seen.tissue[0][*(shares_xy[:, ::-1] * size).astype(int).clip(0, size - 1).T]
