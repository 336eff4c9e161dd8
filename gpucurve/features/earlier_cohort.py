"""Tell whether an extraction would give the cohort that is already in a file."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

import numpy as np

from gpucurve.data.dataset import Dataset
from gpucurve.data.stored_rows import read_rows
from gpucurve.errors import InputError
from gpucurve.features.cohort import Cohort
from gpucurve.features.unit import Extractor
from gpucurve.io.store.cohort_file import open_cohort

COMPARED_ROWS = 2**13
TOLERANCE = 1e-3  # The CPU and the GPU round differently.


def check_same_plan(path: Path, cohort: Cohort, extractor: Extractor) -> None:
    """Refuse, before the long work, a file with other settings or other cases."""
    if not path.exists():
        return
    recipe, cases = extractor.recipe, cohort.manifest.cases
    with _opened(path) as stored:
        earlier = replace(recipe.from_settings(stored.settings), engine=recipe.engine).to_settings()
        names = set(stored.case_names)
        patients = set(stored.patient_names)
    if changed := [key for key, value in recipe.to_settings().items() if earlier[key] != value]:
        _refuse(path, f"other settings ({', '.join(changed)})")
    if not names <= {case.name for case in cases} or not patients <= {it.patient for it in cases}:
        _refuse(path, "other cases or patients")
    # A case that the file lacks may be one that gives no rows.
    is_held = [it.name in names if names else it.patient in patients for it in cases]
    for index in (index for index in range(len(cases)) if not is_held[index]):
        if any(len(rows.labels) for rows in extractor.measure([index], cohort.runtime.workers)):
            _refuse(path, "fewer cases")


def check_same_rows(path: Path, dataset: Dataset) -> None:
    """Refuse a file whose rows differ, as they do after an image, a mask or a label has changed."""
    if not path.exists():
        return
    with _opened(path) as stored:
        is_same = (
            stored.features.shape == dataset.features.shape
            and all(
                getattr(stored, name) == getattr(dataset, name)
                for name in ("feature_names", "class_names", "patient_names", "case_names")
            )
            and all(
                _are_close(getattr(stored, name), getattr(dataset, name))
                for name in ("labels", "patient_index", "weights", "features")
            )
        )
    if not is_same:
        _refuse(path, "other features or labels")


@contextmanager
def _opened(path: Path) -> Iterator[Dataset]:
    with ExitStack() as files:
        try:
            yield files.enter_context(open_cohort(path))
        except InputError as error:
            raise InputError(f"{error} To replace it, give `overwrite=True`.") from error


def _are_close(stored: np.ndarray, new: np.ndarray) -> bool:
    runs = (slice(start, start + COMPARED_ROWS) for start in range(0, len(new), COMPARED_ROWS))
    tolerance = TOLERANCE if new.dtype == np.float32 else 0
    return all(
        np.allclose(stored[it], read_rows(new, it), tolerance, tolerance, equal_nan=True)
        for it in runs
    )


def _refuse(path: Path, difference: str) -> NoReturn:
    raise InputError(
        f"{path} holds a different cohort, with {difference}. Give a new name, or `overwrite=True`."
    )
