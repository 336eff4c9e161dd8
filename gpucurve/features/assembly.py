"""Join the rows of all the cases into a dataset, with notes on what the survey found."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from gpucurve.data.dataset import Dataset
from gpucurve.data.notes import Note, NoteKind
from gpucurve.errors import InputError, counted, listing
from gpucurve.features.case.rows import CaseRows
from gpucurve.features.cohort import Cohort
from gpucurve.features.naming import note_naming
from gpucurve.features.origin import Origin
from gpucurve.features.unit import Extractor
from gpucurve.io.store.row_file import RowFile

MOST_NAMED = 100


class Assembly:
    """Takes the cases' rows in order. If they are many, their features go to `scratch`."""

    def __init__(self, cohort: Cohort, extractor: Extractor, scratch: Path | None) -> None:
        self._cohort, self._extractor, self._features = cohort, extractor, RowFile(scratch)
        self._measured: list[CaseRows] = []
        self._names: tuple[str, ...] = ()

    def add(self, rows: CaseRows) -> None:
        if not self._extractor.reviews_features:
            self._store(rows)
            rows = replace(rows, features={})
        self._measured.append(rows)

    def dataset(self) -> Dataset:
        """Return the cases that have rows, with the classes that occur in them."""
        cohort, extractor = self._cohort, self._extractor
        notes = [*cohort.manifest.notes, *_survey_notes(cohort, extractor)]
        notes += [] if cohort.is_new else extractor.review(self._measured)
        for rows in self._measured if extractor.reviews_features else ():
            self._store(rows)
        return _joined(cohort, extractor, self._measured, notes, self._features, self._names)

    def close(self) -> None:
        self._features.close()

    def _store(self, rows: CaseRows) -> None:
        if not len(rows.labels):
            return
        self._names = self._names or tuple(rows.features)
        if tuple(rows.features) != self._names:
            raise InputError(
                "A feature function returned different columns for different cases. Make it return "
                "the same ones every time."
            )
        matrix = np.stack([*rows.features.values()], axis=1, dtype=np.float32)
        matrix[np.isinf(matrix)] = np.nan
        self._features.append(matrix)


def _joined(
    cohort: Cohort,
    extractor: Extractor,
    measured: Sequence[CaseRows],
    notes: list[Note],
    features: RowFile,
    feature_names: tuple[str, ...],
) -> Dataset:
    recipe, all_classes = extractor.recipe, extractor.classes.names
    pairs = list(zip(cohort.manifest.cases, measured, strict=True))
    notes += _notes_on_absentees(cohort, extractor, measured)

    codes, labels = np.unique(np.concatenate([it.labels for it in measured]), return_inverse=True)
    class_names = tuple(all_classes[code] for code in codes)
    if len(class_names) < (1 if cohort.is_new else 2):
        given = f"only rows of the class {class_names[0]!r}" if class_names else "no rows"
        size = ", `region_size`" if recipe.region_size else ""
        remedy = f"Check the labels, `positive`{size} and `background`."
        remedy = "Check the images." if cohort.is_new else remedy
        raise InputError(" ".join([f"{cohort.manifest.path} gives {given}.", *notes, remedy]))
    if absent := [name for name in all_classes if name not in class_names]:
        noun = Origin.of(recipe.to_settings()).row_noun
        notes.append(Note.public(f"No {noun} has the class {listing(absent)}.", NoteKind.LABELS))

    cases, kept = zip(*((case, rows) for case, rows in pairs if len(rows.labels)), strict=True)
    case_index = np.repeat(np.arange(len(kept)), [len(rows.labels) for rows in kept])
    patients, patient_of_case = np.unique([case.patient for case in cases], return_inverse=True)
    coordinates = None
    if all(rows.coordinates is not None for rows in kept):
        n_axes = max(survey.n_axes for survey in cohort.surveys)
        coordinates = np.concatenate([rows.coordinates[:, -n_axes:] for rows in kept])
    return Dataset(
        features=features.matrix(),
        feature_names=feature_names,
        labels=labels.astype(np.int32),
        class_names=class_names,
        patient_index=patient_of_case[case_index].astype(np.int32),
        patient_names=tuple(patients.tolist()),
        weights=np.concatenate([rows.weights for rows in kept]),
        case_index=case_index.astype(np.int32),
        case_names=tuple(case.name for case in cases),
        coordinates=coordinates,
        settings=recipe.to_settings(),
        notes=tuple(notes),
        thumbnails={case.name: rows.thumbnail for case, rows in pairs if rows.thumbnail},
        appearances={case.name: rows.appearance for case, rows in pairs if rows.appearance},
    )


def _notes_on_absentees(
    cohort: Cohort, extractor: Extractor, measured: Sequence[CaseRows]
) -> Iterator[Note]:
    """Name the cases that gave no row, and count by their reason the patients who gave none."""
    cases = cohort.manifest.cases
    empty = [index for index, rows in enumerate(measured) if not len(rows.labels)]
    if empty:
        names = [cases[index].name for index in empty]
        yield note_naming("No rows are left of {}.", names, "case", NoteKind.LEFT_OUT)
    used = {case.patient for case, rows in zip(cases, measured, strict=True) if len(rows.labels)}
    reasons = {
        cases[index].patient: extractor.why_no_rows(index, measured[index])
        for index in empty
        if cases[index].patient not in used
    }
    if reasons:
        tally = Counter(reasons.values()).most_common()
        why = ", and ".join(f"{number:,} because {reason}" for reason, number in tally)
        why = f": {why}" if len(tally) > 1 else f", because {tally[0][0]}"
        verb = "was" if len(reasons) == 1 else "were"
        text = (
            f"Of {counted(len(used) + len(reasons), 'patient')}, {len(reasons):,} gave no row and "
            f"{verb} left out{why}."
        )
        named = f"{text} Left out: {listing(reasons, MOST_NAMED)}."
        yield Note(named, NoteKind.PATIENTS_LEFT_OUT, text)


def _survey_notes(cohort: Cohort, extractor: Extractor) -> Iterator[Note]:
    surveys, classes = cohort.surveys, extractor.classes
    if classes.soft_maximum:
        yield Note.public(
            "The masks have soft edges, and were cut at half of their maximum.", NoteKind.MASKS
        )
    if classes.ignored:
        text = f"What the masks mark as {listing(classes.ignored)} was ignored, and gave no rows."
        yield Note.public(text, NoteKind.MASKS)
    masks = [(survey.case.name, survey.mask) for survey in surveys if survey.mask]
    if empty := [name for name, mask in masks if not mask.marks]:
        yield note_naming("Nothing is marked in the masks of {}.", empty, "case", NoteKind.MASKS)
    without_positives = [
        name
        for name, mask in masks
        if mask.is_named and mask.marks and max(map(classes.code, mask.names.values())) < 1
    ]
    if extractor.recipe.masks and extractor.recipe.positive and without_positives:
        text = "The masks of {} have none of the names in `positive`."
        yield note_naming(text, without_positives, "case", NoteKind.MASKS)
    if repeated := [case.name for cases in cohort.identical_cases for case in cases[1:]]:
        text = "The images of {} repeat others of the same patient."
        yield note_naming(text, repeated, "case", NoteKind.REPEATED_IMAGES)
    yield from _notes_on_copies(cohort, extractor)
    for oddity in sorted({oddity for survey in surveys for oddity in survey.mask_oddities}):
        names = [survey.case.name for survey in surveys if oddity in survey.mask_oddities]
        yield note_naming(f"In {{}} there are {oddity}.", names, "case", NoteKind.MASKS)


def _notes_on_copies(cohort: Cohort, extractor: Extractor) -> Iterator[Note]:
    """Name the patients in whom one sequence or channel is a copy of another."""
    copies = defaultdict[str, dict[str, None]](dict)
    for survey in cohort.surveys:
        alike = defaultdict(list)
        for name, channels in extractor.recipe.channels.items():
            # Of a grey image that was saved in colour, only the first channel is used.
            for channel, digest in zip(channels, survey.images[name].channel_digests, strict=False):
                alike[digest].append(channel)
        for digest, channels in alike.items():
            if digest and len(channels) > 1:
                copies[survey.case.patient][" = ".join(channels)] = None
    if copies:
        text = (
            f"In {counted(len(copies), 'patient')}, one sequence or channel is an exact copy of "
            "another, as when a missing one has been filled in"
        )
        each = [f"{patient} ({', '.join(found)})" for patient, found in copies.items()]
        yield Note(f"{text}: {listing(each, MOST_NAMED)}.", NoteKind.REPEATED_IMAGES, f"{text}.")
