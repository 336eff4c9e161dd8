"""A manifest: the table that lists each case's files, its patient and perhaps its label."""

import math
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gpucurve.data.dataset import Dataset
from gpucurve.data.notes import Note, NoteKind
from gpucurve.errors import InputError
from gpucurve.io.images.case import Case
from gpucurve.io.manifest.columns import (
    embeddings_column,
    exists,
    image_columns,
    mask_column,
    resolved,
)
from gpucurve.io.manifest.problems import Problems
from gpucurve.io.manifest.roles import CaseRoles, read_roles
from gpucurve.io.tables.categories import Categories, categorise_required
from gpucurve.io.tables.options import RoleOptions
from gpucurve.io.tables.reading import Table

NO_MASK = "none"


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """A manifest as it was understood.

    Attributes
    ----------
    cases : tuple of Case
        Those of its rows that have no problem.
    labels : tuple of str
        The classes in order if each case has one label, and otherwise empty.
    problems : tuple of str
        What is wrong with the other rows. It is reported once the images have been checked too.
    roles : CaseRoles or None
        The patient, the site and the covariates of each row, unless they are among the problems.
    has_lesions : bool
        Whether the masks mark the lesions that the labels describe.
    has_embeddings : bool
        Whether each case's one file holds embeddings, and is no image.
    """

    path: Path
    cases: tuple[Case, ...]
    labels: tuple[str, ...]
    notes: tuple[Note, ...]
    problems: tuple[str, ...]
    roles: CaseRoles | None = None
    has_lesions: bool = False
    has_embeddings: bool = False

    def complete(self, dataset: Dataset, scratch: Path | None, *, check_rows: bool) -> Dataset:
        """Give the dataset of these cases their sites and covariates, and check its patients."""
        assert self.roles is not None
        assert dataset.case_index is not None
        rows = {case.name: row for row, case in enumerate(self.cases)}
        own_rows = np.array([rows[name] for name in dataset.case_names])[dataset.case_index]
        return self.roles.added_to(dataset, own_rows, scratch, check_rows=check_rows)


def read_manifest(
    table: Table, roles: RoleOptions, *, labelled: bool = True, with_masks: bool = True
) -> Manifest:
    """Make a case of each row. If `roles` asks for labels, any masks mark lesions, and not classes.

    If `labelled` is false, as it is for new images, labels are neither needed nor read.
    """
    label = roles.label or table.joined_label
    images = {name: table.column(column) for name, column in image_columns(table).items()}
    masks_in = mask_column(table) if with_masks else None
    if label and masks_in == table.find(label):
        masks_in = None
    has_labels = labelled and bool(label or masks_in is None)
    has_lesions = masks_in is not None and (has_labels or not labelled)
    if not images or (labelled and not (masks_in or label or table.find("label"))):
        raise InputError(
            f"{table.path} has the columns {', '.join(table.names)}. A manifest needs 'image', "
            "with the path of each case's file, and either 'mask' or 'label'."
        )
    if (has_embeddings := embeddings_column(table) is not None) and len(images) > 1:
        raise InputError(f"{table.path} names both images and embeddings. Keep only one of them.")
    blank = [""] * len(table)
    names, masks, rois, points, resolutions, pixel_sizes = (
        table.column(column) if column else blank
        for column in (
            table.find("case"),
            masks_in,
            *map(table.find, ("roi", "points", "microns_per_pixel")),
            table.find("pixel_mm") if has_lesions else None,
        )
    )
    first_images = next(iter(images.values()))
    names = _unique([name or path for name, path in zip(names, first_images, strict=True)])
    notes, problems = list(table.notes), Problems()

    labels, classes, own = blank, None, None
    if has_labels:
        label = table.require(label or "label")
        with problems.catching():
            classes = categorise_required(table, label, table.columns[label], "label")
            labels = _each_row(classes)
            notes += classes.notes("Labels", NoteKind.LABELS)
    with problems.catching():
        own = read_roles(table, roles, names, label, classes, check_names=labelled)
        notes += own.notes
    patients = _each_row(own.patients.ids) if own else names

    cases = []
    for row in range(len(table)):
        has_mask = masks_in is not None and masks[row].casefold() != NO_MASK
        with problems.catching(table.place(row)):
            case = Case(
                name=names[row],
                patient=patients[row],
                images={name: _path(table, name, cells[row]) for name, cells in images.items()},
                mask=_path(table, "mask", masks[row]) if has_mask else None,
                roi=_path(table, "roi", rois[row]) if rois[row] else None,
                points=resolved(table, points[row]) if points[row] else None,
                points_encoding=roles.encoding,
                label=labels[row] or None,
                microns_per_pixel=_size("microns_per_pixel", resolutions[row]),
                pixel_mm=_size("pixel_mm", pixel_sizes[row]),
                place=table.place(row),
            )
            cases.append(case)
    return Manifest(
        path=table.path,
        cases=tuple(cases),
        labels=classes.names if classes else (),
        notes=tuple(notes),
        problems=tuple(problems.messages),
        roles=own,
        has_lesions=has_lesions,
        has_embeddings=has_embeddings,
    )


def _each_row(found: Categories) -> list[str]:
    return [found.names[code] for code in found.codes]


def _unique(names: list[str]) -> list[str]:
    """Number the repeats of a name, as in "scan (2)"."""
    seen: Counter[str] = Counter()
    numbered = []
    for name in names:
        seen[name] += 1
        numbered.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return numbered


def _path(table: Table, role: str, cell: str) -> Path:
    if not cell:
        remedy = f", or {NO_MASK!r} if nothing is marked in this case" if role == "mask" else ""
        raise InputError(f"the {role} is blank. Give its path{remedy}.")
    path = resolved(table, cell)
    if not exists(table, cell):
        raise InputError(f"{path} does not exist. Paths start from the manifest's folder.")
    return path


def _size(column: str, cell: str) -> float | None:
    if not cell:
        return None
    try:
        size = float(cell.replace(",", "."))
    except ValueError:
        size = math.nan
    if not 0 < size < math.inf:
        raise InputError(f"the {column} is {cell!r}. Give a number such as 0.5.")
    return size
