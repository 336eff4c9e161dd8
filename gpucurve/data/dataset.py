"""The rows that a study learns from."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from gpucurve.data.notes import Note, as_notes
from gpucurve.data.stored_rows import is_mapped, read_rows

# The fields of a dataset that have an entry for each row. The last three may be None.
ROW_FIELDS = (
    "features", "labels", "patient_index", "weights", "case_index", "coordinates", "site_index"
)  # fmt: skip


@dataclass(frozen=True, kw_only=True)
class ClassBalance:
    """How much of a dataset one class makes up. `share` is its prevalence, with the weights."""

    name: str
    patients: int
    rows: int
    share: float


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Dataset:
    """Feature vectors, each with its class and its patient.

    A row is a pixel, a region, the nuclei of a case, or a line of a table.

    Attributes
    ----------
    features : ndarray of float, (n_rows, n_features)
        NaN where a value is missing. Those of a large extraction are mapped from a temporary file.
    feature_names : tuple of str
    labels : ndarray of int, (n_rows,)
        Each row's index in `class_names`.
    class_names : tuple of str
    patient_index : ndarray of int, (n_rows,)
        Each row's index in `patient_names`. `patients` gives the names themselves.
    patient_names : tuple of str
    has_patient_ids : bool
        Whether `patient_names` are real IDs. If not, they are only the numbers of the rows.
    patients_confirmed : bool
        Whether the user has said who the patients are. If not, a study first looks for signs that
        one patient was taken for several.
    site_index : ndarray of int, (n_rows,), or None
        Each row's index in `site_names`. All the rows of a patient have the same site.
    site_names : tuple of str
    weights : ndarray of float, (n_rows,)
        How many of the source's rows each row stands for: 1 unless rows were subsampled.
    case_index : ndarray of int, (n_rows,), or None
        For images, each row's index in `case_names`.
    case_names : tuple of str
    coordinates : ndarray of int, (n_rows, n_axes), or None
        For images, where each row lies in its case, in array order.
    settings : mapping
        How the features were made, as JSON values. docs/formats.md lists the keys.
    notes : tuple of Note
        Sentences on what was left out, imputed or looked suspicious, for the user to read.
    thumbnails : mapping of str to str
        For some cases by name, a small JPEG in base64 that shows the mask and the analysed area.
    appearances : mapping of str to list
        For each image by its case's name, some numbers by which a model tells one of another kind.
    """

    features: np.ndarray
    feature_names: tuple[str, ...]
    labels: np.ndarray
    class_names: tuple[str, ...]
    patient_index: np.ndarray
    patient_names: tuple[str, ...]
    weights: np.ndarray
    has_patient_ids: bool = True
    patients_confirmed: bool = False
    site_index: np.ndarray | None = None
    site_names: tuple[str, ...] = ()
    case_index: np.ndarray | None = None
    case_names: tuple[str, ...] = ()
    coordinates: np.ndarray | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    notes: tuple[Note, ...] = ()
    thumbnails: Mapping[str, str] = field(default_factory=dict)
    appearances: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        object.__setattr__(self, "notes", as_notes(self.notes))

    @property
    def patients(self) -> np.ndarray:
        """Each row's patient ID."""
        return np.array(self.patient_names, dtype=object)[self.patient_index]

    @property
    def sites(self) -> np.ndarray | None:
        """Each row's site, or None if the sites are not known."""
        if self.site_index is None:
            return None
        return np.array(self.site_names, dtype=object)[self.site_index]

    def take(self, rows: np.ndarray | slice) -> Self:
        """Return some rows, chosen by an index, a mask or a slice. Every list of names is kept."""
        arrays = {name: getattr(self, name) for name in ROW_FIELDS}
        taken: dict[str, Any] = {}
        if is_mapped(self.features):
            taken["features"] = read_rows(arrays.pop("features"), np.arange(len(self.labels))[rows])
        taken |= {name: array[rows] for name, array in arrays.items() if array is not None}
        return replace(self, **taken)

    def __repr__(self) -> str:
        n_rows, n_features = self.features.shape
        return (
            f"<Dataset: {len(self.patient_names):,} patients, {n_rows:,} rows, "
            f"{n_features:,} features, {len(self.class_names)} classes>"
        )

    def class_counts(self) -> np.ndarray:
        """Return each patient's number of rows of each class."""
        shape = len(self.patient_names), len(self.class_names)
        return class_counts(self.patient_index, self.labels, shape)

    def balance(self) -> list[ClassBalance]:
        """Return each class that has rows: its patients, its rows, and its weighted share."""
        counts = self.class_counts()
        shares = np.bincount(self.labels, self.weights, len(self.class_names)) / self.weights.sum()
        return [
            ClassBalance(
                name=name, patients=int(np.count_nonzero(own)), rows=int(own.sum()), share=share
            )
            for name, own, share in zip(self.class_names, counts.T, shares.tolist(), strict=True)
            if own.any()
        ]

    def _repr_html_(self) -> str:
        from gpucurve.templates import render

        return render(
            "dataset",
            title=repr(self)[1:-1],
            balance=self.balance(),
            notes=self.notes,
            thumbnails=dict(list(self.thumbnails.items())[:8]),
        )


def class_counts(patients: np.ndarray, labels: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Return the number of rows of each patient and class, in an array of the given shape."""
    cells = patients.astype(np.int64) * shape[1] + labels
    return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)
