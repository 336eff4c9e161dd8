"""Survey a cohort, and make the choices that must be the same for all of its cases."""

import statistics
from collections import Counter, defaultdict
from dataclasses import replace
from functools import cached_property

from gpucurve.errors import InputError, keyword, listing
from gpucurve.features.case.each_case import run_all
from gpucurve.features.case.lesion import check_lesions
from gpucurve.features.case.survey import STAINED_BRIGHTNESS, Survey, survey_case
from gpucurve.features.encoder.files import Encoder, find_encoder
from gpucurve.features.options import ImageOptions, feature_name
from gpucurve.features.pooling import several_labels
from gpucurve.features.recipe import Recipe
from gpucurve.io.images import mask_doubts
from gpucurve.io.images.case import Case
from gpucurve.io.images.mask_classes import Classes, are_binary, classes_of_labels, classes_of_masks
from gpucurve.io.manifest.problems import Problems
from gpucurve.io.manifest.reading import Manifest
from gpucurve.parallel.runtime import Runtime

COLOURS = ["red", "green", "blue"]
MOST_ZOOM = 8  # No image is read at a resolution that is finer than its own by more than this.
MEASURING_COST = 4  # Measuring a case takes about this many times as long as surveying it.


class Cohort:
    """A manifest with the user's options: all that a unit needs to plan an extraction.

    No image is opened until `surveys` is first used. What is wrong is gathered in `problems`, so
    that the user can be told all of it at once.

    Attributes
    ----------
    per : {"row", "case", "patient"}
    is_new : bool
        Whether the cases are for a model to score, so that they need not have every class.
    """

    is_new = False

    def __init__(
        self,
        manifest: Manifest,
        options: ImageOptions,
        per: str | None,
        seed: int,
        runtime: Runtime,
    ) -> None:
        reading = {
            "roi_names": tuple(options.roi_names or ()),
            "lesion_names": tuple(options.lesion_names or ()),
            "drawn_on": options.drawn_on,
        }
        cases = tuple(replace(case, **reading) for case in manifest.cases)  # type: ignore[arg-type]
        self.manifest = replace(manifest, cases=cases)
        self.options, self.seed, self.runtime = options, seed, runtime
        self.problems = Problems(manifest.path, manifest.problems)
        self.per = per or ("case" if manifest.labels else "row")

    def report(self, n_surveyed: int, n_measured: int = 0) -> None:
        total = len(self.manifest.cases) * (1 + MEASURING_COST)
        self.runtime.progress("Measuring images", n_surveyed + MEASURING_COST * n_measured, total)

    def check_options(self) -> None:
        """Refuse what the manifest alone shows to be impossible, before any image is read."""
        manifest = self.manifest
        if manifest.has_embeddings and self.options.unit not in (None, "embeddings"):
            raise InputError(f"{manifest.path} names embeddings, and no images. Leave `unit` out.")
        if self.options.encoder and "features" in self.options.changed():
            raise InputError("An `encoder` gives the features. Leave it or `features` out.")
        if self.options.lesion_names and not manifest.has_lesions:
            raise InputError(
                "`lesion_names` needs a mask and a label for each case. Name the column of labels "
                "with `label`. To choose the classes of masks, give `positive`."
            )
        if self.per != "row" and not manifest.labels and not manifest.problems:
            raise InputError(
                f"{keyword('per', self.per)} needs one label for each {self.per}, but the classes "
                f"of {manifest.path} come from its masks. Name a column of labels with `label`."
            )

    @cached_property
    def surveys(self) -> list[Survey]:
        """The survey of each case that could be read. There is at least one."""
        cases = self.manifest.cases
        surveys = run_all(
            self.runtime.workers,
            cases,
            lambda index, scan, _: survey_case(cases[index], scan),
            self.problems,
            on_done=self.report,
        )
        if not surveys:
            self.problems.raise_if_any()
        return surveys

    @cached_property
    def microns_per_pixel(self) -> float | None:
        """The resolution asked for, or else the cohort's coarsest, so that no image is enlarged."""
        stated = [
            survey.microns_per_pixel * max(survey.pixel_aspect, 1)
            for survey in self.surveys
            if survey.microns_per_pixel
        ]
        chosen = self.options.microns_per_pixel or max(stated, default=None)
        return None if chosen is None else float(chosen)

    def zoom(self, survey: Survey) -> float:
        """Return the working pixels in the width of one of a case's stored pixels."""
        return (survey.microns_per_pixel or 1) / (self.microns_per_pixel or 1)

    @cached_property
    def is_stained(self) -> bool:
        """Whether each case is one colour image, and the typical one is bright."""
        images = [image for survey in self.surveys for image in survey.images.values()]
        if len(images) > len(self.surveys) or any(image.kind != "colour" for image in images):
            return False
        if all(image.is_grey for image in images):
            return False
        return statistics.median(image.brightness for image in images) > STAINED_BRIGHTNESS

    @cached_property
    def encoder(self) -> Encoder | None:
        return find_encoder(self.options.encoder) if self.options.encoder else None

    @cached_property
    def identical_cases(self) -> list[list[Case]]:
        """The groups of cases that have an image with the same pixels."""
        groups = defaultdict(list)
        for survey in self.surveys:
            for digest in {image.digest for image in survey.images.values()} - {None}:
                groups[digest].append(survey.case)
        return [cases for cases in groups.values() if len(cases) > 1]

    def choose_recipe(self, unit: str) -> tuple[Recipe, Classes]:
        """Return what every unit's recipe has, and the classes, or raise all of `problems`."""
        self._check_identical_images()
        self._check_resolutions()
        channels, series = self._name_channels()
        classes = self.choose_classes()
        if self.manifest.has_lesions:
            check_lesions(self.surveys, self.problems)
        self.problems.raise_if_any()
        assert classes is not None

        options, stained, encoder = self.options, self.is_stained, self.encoder
        mask_kind = "soft" if classes.soft_maximum else "labels"
        recipe = Recipe(
            unit=unit,
            per=self.per,
            has_lesions=self.manifest.has_lesions,
            lesion_names=None if options.lesion_names is None else list(options.lesion_names),
            n_axes=None if self.per == "row" else max(it.n_axes for it in self.surveys),
            features=[*map(feature_name, options.features)],
            encoder=encoder.name if encoder else None,
            encoder_revision=encoder.revision if encoder else None,
            encoder_digest=encoder.digest if encoder else None,
            channels=dict.fromkeys(channels, COLOURS) if stained else channels,
            series=series,
            stained=stained,
            background=options.background or ("glass" if stained else "air"),
            roi=all(case.roi for case in self.manifest.cases),
            roi_names=None if options.roi_names is None else list(options.roi_names),
            drawn_on=options.drawn_on,
            masks=None if self.manifest.labels else mask_kind,
            positive=None if options.positive is None else list(options.positive),
            ignore=list(classes.ignored),
            unmarked="ignore" if classes.ignores_unmarked else "background",
            seed=self.seed,
        )
        return recipe, classes

    def _check_identical_images(self) -> None:
        for cases in self.identical_cases:
            if len(patients := dict.fromkeys(case.patient for case in cases)) > 1:
                self.problems.add(
                    cases[-1].place,
                    f"the cases {listing(case.name for case in cases)} have identical images under "
                    f"the patients {listing(patients)}, so a classifier would be tested on what it "
                    "was trained on. Assign them to one patient, or keep only one of them.",
                )

    def _check_resolutions(self) -> None:
        if (chosen := self.microns_per_pixel) is None:
            return
        for survey in self.surveys:
            case, own = survey.case, survey.microns_per_pixel
            if own is None:
                self.problems.add(
                    case.place,
                    f"{case.first_image} does not state its resolution, so it cannot be read at "
                    f"{chosen:.4g} microns per pixel. State it in a 'microns_per_pixel' column.",
                )
            elif own > MOST_ZOOM * chosen:
                self.problems.add(
                    case.place,
                    f"{case.first_image} has {own:.4g} microns per pixel, which is too coarse to "
                    f"be read at {chosen:.4g}. Raise `microns_per_pixel`.",
                )

    def _name_channels(self) -> tuple[dict[str, list[str]], list[list[str]]]:
        """Return the channels of each sequence, and the groups of them that are time points."""
        channels, series, dce_series = {}, [], []
        for name in self.surveys[0].images:
            images = [survey.images[name] for survey in self.surveys]
            # Programs often save a grey image as three equal colour channels.
            are_grey = all(image.is_grey for image in images)
            counts = [1 if are_grey else image.n_channels for image in images]
            usual = Counter(counts).most_common(1)[0][0]
            example = self.surveys[counts.index(usual)]
            for survey, count in zip(self.surveys, counts, strict=True):
                if count != usual:
                    self.problems.add(
                        survey.case.place,
                        f"{survey.case.images[name]} has {count} channels or time points, but "
                        f"{example.case.images[name]} has {usual}. Every case needs the same ones.",
                    )
            is_series = example.images[name].kind == "series"
            numbered = [f"{name}_{'t' if is_series else 'c'}{index}" for index in range(usual)]
            channels[name] = numbered if usual > 1 else [name]
            if usual > 1 and is_series:
                series.append(channels[name])
            elif name.startswith("dce"):
                dce_series += channels[name]
        return channels, [*series, dce_series] if dce_series else series

    def choose_classes(self) -> Classes | None:
        manifest = self.manifest
        if manifest.problems or len(self.surveys) < len(manifest.cases):
            return None  # A class may seem absent only because its file could not be read.
        with self.problems.catching():
            if self.options.roi_names and not any(case.roi for case in manifest.cases):
                raise InputError(f"{manifest.path} has no 'roi' column. Leave `roi_names` out.")
            return self._classes_of_labels() if manifest.labels else self._classes_of_masks()
        return None

    def _classes_of_labels(self) -> Classes:
        labels, options = self.manifest.labels, self.options
        for name in {"ignore", "unmarked"}.intersection(options.changed()):
            raise InputError(f"`{name}` is for masks, but each case has one label. Leave it out.")
        if self.manifest.has_lesions and options.masks != "auto":
            raise InputError(
                f"{keyword('masks', options.masks)} is for masks of classes. Choose the values "
                "that make up a lesion with `lesion_names`."
            )
        if self.manifest.has_lesions and not options.lesion_names:
            mask_doubts.check_not_inverted([it.mask for it in self.surveys if it.mask])
        if len(labels) < 2:
            raise InputError(
                f"Every case of {self.manifest.path} has the label {labels[0]!r}, and a classifier "
                "needs two classes. Add cases of a second class, or name another column in `label`."
            )
        classes, found = classes_of_labels(labels, options.positive), defaultdict(set)
        for case in self.manifest.cases if self.per == "patient" else ():
            found[case.patient].add(classes.code(case.label or ""))
        if mixed := [patient for patient, codes in found.items() if len(codes) > 1]:
            raise InputError(several_labels("patient", mixed))
        return classes

    def _classes_of_masks(self) -> Classes:
        masks, options = [survey.mask for survey in self.surveys if survey.mask], self.options
        ignore, positive = list(options.ignore or ()), options.positive or ()
        if options.masks == "auto":
            ignore += mask_doubts.void_values(masks, ignore, positive)
        if positive:
            mask_doubts.check_structure_names(masks, positive)
        else:
            mask_doubts.check_not_inverted(masks)
        classes = classes_of_masks(
            masks, options.positive, options.masks, ignore, options.unmarked == "ignore"
        )
        if options.masks == "auto" and not classes.soft_maximum and not are_binary(masks):
            mask_doubts.check_same_palettes(masks)
        if options.unmarked is None and not ignore:
            mask_doubts.check_not_scribbles(masks, classes)
        return classes
