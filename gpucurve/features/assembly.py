"""Join the rows of all the cases into a dataset, with notes on what the survey found."""

from collections.abc import Iterator, Sequence

import numpy as np

from gpucurve.data.dataset import Dataset
from gpucurve.data.notes import Note, NoteKind
from gpucurve.errors import InputError, counted, listing
from gpucurve.features import UNITS
from gpucurve.features.case.rows import CaseRows
from gpucurve.features.cohort import Cohort
from gpucurve.features.unit import Extractor


def assemble(cohort: Cohort, extractor: Extractor, measured: Sequence[CaseRows]) -> Dataset:
    """Return the dataset of the cases that have rows, and of the classes that occur in them."""
    recipe, all_classes = extractor.recipe, extractor.classes.names
    notes = [*cohort.manifest.notes, *_survey_notes(cohort, extractor), *extractor.review(measured)]
    pairs = list(zip(cohort.manifest.cases, measured, strict=True))
    if empty := [case.name for case, rows in pairs if not len(rows.labels)]:
        notes.append(Note(f"No rows are left of {_cases(empty)}.", NoteKind.LEFT_OUT))

    codes, labels = np.unique(np.concatenate([it.labels for it in measured]), return_inverse=True)
    class_names = tuple(all_classes[code] for code in codes)
    if len(class_names) < 2:
        given = f"only rows of the class {class_names[0]!r}" if class_names else "no rows"
        size = ", `region_size`" if recipe.region_size else ""
        remedy = f"Check the labels, `positive`{size} and `background`."
        raise InputError(" ".join([f"{cohort.manifest.path} gives {given}.", *notes, remedy]))
    if absent := [name for name in all_classes if name not in class_names]:
        noun = UNITS[recipe.unit].noun
        notes.append(Note(f"No {noun} has the class {listing(absent)}.", NoteKind.LABELS))

    cases, kept = zip(*((case, rows) for case, rows in pairs if len(rows.labels)), strict=True)
    feature_names = tuple(kept[0].features)
    case_index = np.repeat(np.arange(len(kept)), [len(rows.labels) for rows in kept])
    patients, patient_of_case = np.unique([case.patient for case in cases], return_inverse=True)
    coordinates = None
    if kept[0].coordinates is not None:
        n_axes = max(survey.n_axes for survey in cohort.surveys)
        coordinates = np.concatenate([rows.coordinates[:, -n_axes:] for rows in kept])
    return Dataset(
        features=_feature_matrix(kept, feature_names),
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
    )


def _feature_matrix(cases: Sequence[CaseRows], names: tuple[str, ...]) -> np.ndarray:
    """Move the features out of the cases, one column at a time, so that they are held only once."""
    if any(tuple(rows.features) != names for rows in cases):
        raise InputError(
            "A feature function returned different columns for different cases. Make it return "
            "the same ones every time."
        )
    features = np.empty((sum(len(rows.labels) for rows in cases), len(names)), np.float32)
    for column, name in enumerate(names):
        features[:, column] = np.concatenate([rows.features.pop(name) for rows in cases])
    features[np.isinf(features)] = np.nan
    return features


def _survey_notes(cohort: Cohort, extractor: Extractor) -> Iterator[Note]:
    surveys = cohort.surveys
    if extractor.classes.soft_maximum:
        yield Note(
            "The masks have soft edges, and were cut at half of their maximum.", NoteKind.MASKS
        )
    if empty := [it.case.name for it in surveys if it.mask and not it.mask.marks]:
        yield Note(f"Nothing is marked in the masks of {_cases(empty)}.", NoteKind.MASKS)
    if repeated := [case.name for cases in cohort.identical_cases for case in cases[1:]]:
        yield Note(
            f"The images of {_cases(repeated)} repeat others of the same patient.",
            NoteKind.REPEATED_IMAGES,
        )
    for oddity in sorted({oddity for survey in surveys for oddity in survey.mask_oddities}):
        names = [survey.case.name for survey in surveys if oddity in survey.mask_oddities]
        yield Note(f"In {_cases(names)} there are {oddity}.", NoteKind.MASKS)


def _cases(names: Sequence[str]) -> str:
    return f"{counted(len(names), 'case')} ({listing(names, 3)})"
