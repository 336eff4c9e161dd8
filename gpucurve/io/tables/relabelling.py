"""Give a cohort that was extracted earlier other labels, or fewer features."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np

from gpucurve.data.dataset import Dataset
from gpucurve.data.notes import NoteKind
from gpucurve.errors import InputError
from gpucurve.io.images.mask_classes import classes_of_labels
from gpucurve.io.tables.categories import categorise_required
from gpucurve.io.tables.frame import Frame, Texts
from gpucurve.io.tables.joining import join_labels
from gpucurve.io.tables.options import NO_COLUMN, FeatureColumns, RoleOptions
from gpucurve.io.tables.reading import TableInMemory
from gpucurve.io.tables.selection import covariate_columns, matching_columns, select_features

# The audit's findings on the old labels or features need not hold for the new ones.
FINDINGS = (NoteKind.LEAK, NoteKind.CONSTANT_FEATURES, NoteKind.MISSING_VALUES)


def with_new_labels(
    dataset: Dataset, roles: RoleOptions, positive: Sequence[str] | None, source: str
) -> Dataset:
    """Take the labels and any covariates from the table `roles.labels`. Unlabelled rows go."""
    if dataset.settings.get("masks"):
        raise InputError(
            f"The classes of {source} come from masks, so `labels` cannot replace them. Give "
            "`labels` with the manifest."
        )
    if not dataset.has_patient_ids:
        raise InputError(f"{source} has no IDs of patients to match `labels` by. Leave it out.")
    index = dataset.patient_index if dataset.case_index is None else dataset.case_index
    used, firsts, groups = np.unique(index, return_index=True, return_inverse=True)
    ids = {"patient": Texts.of(dataset.patient_names[it] for it in dataset.patient_index[firsts])}
    if dataset.case_index is not None:
        ids["case"] = Texts.of(dataset.case_names[it] for it in used)
    own = TableInMemory(
        source=source, path=Path(source), columns=ids, n_rows=len(used), lines=np.arange(len(used))
    )
    table = join_labels(own, replace(roles, patient=None, site=NO_COLUMN))
    label = table.require(table.joined_label)
    found = categorise_required(table, label, table.columns[label], "label")
    classes = classes_of_labels(found.names, positive)

    places = np.full(len(used), -1)
    places[table.lines] = np.arange(len(table))
    dataset, rows = dataset.take(places[groups] >= 0), places[groups][places[groups] >= 0]
    kept = (it for it in dataset.notes if it.kind not in (*FINDINGS, NoteKind.LABELS))
    dataset = replace(
        dataset,
        labels=np.array([*map(classes.code, found.names)], np.int32)[found.codes[rows]],
        class_names=classes.names,
        settings={**dataset.settings, "positive": positive and [*positive]},
        notes=(*kept, *table.notes, *found.notes("Labels", NoteKind.LABELS)),
    )
    if not (columns := covariate_columns(table, roles.covariates, {label, *ids})):
        return dataset
    added = select_features(
        table, FeatureColumns(), taken=table.columns, identifiers={}, covariates=columns
    )
    for name in sorted({*added.names} & {*dataset.feature_names}):
        raise InputError(
            f"{source} already has the feature {name!r}. Leave it out of `covariates`."
        )
    covariates = [*dataset.settings.get("covariates", []), *added.names]
    return replace(
        dataset,
        features=np.hstack([dataset.features, added.values[rows].astype(dataset.features.dtype)]),
        feature_names=dataset.feature_names + added.names,
        settings={**dataset.settings, "covariates": covariates},
        notes=(*dataset.notes, *added.notes),
    )


def with_chosen_features(dataset: Dataset, options: FeatureColumns, source: str) -> Dataset:
    """Keep the features that `columns` names or matches, less those in `exclude`."""
    if not options.changed():
        return dataset
    names = dataset.feature_names
    frame = Frame(source=source, columns=dict.fromkeys(names, np.empty(0)), n_rows=0)
    wanted = set().union(*matching_columns(frame, "columns", options.columns)) or {*names}
    wanted -= set().union(*matching_columns(frame, "exclude", options.exclude))
    if not wanted:
        raise InputError(f"`exclude` leaves no feature of {source}. Exclude fewer.")
    is_kept, settings = [name in wanted for name in names], dict(dataset.settings)
    if "covariates" in settings:
        settings["covariates"] = [name for name in settings["covariates"] if name in wanted]
    return replace(
        dataset,
        features=dataset.features[:, is_kept],
        feature_names=tuple(compress(names, is_kept)),
        settings=settings,
        notes=tuple(note for note in dataset.notes if note.kind not in FINDINGS),
    )
