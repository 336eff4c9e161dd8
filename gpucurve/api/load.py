"""`gpucurve.load`: open anything that gpucurve has saved."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from gpucurve.data.dataset import Dataset
from gpucurve.errors import InputError
from gpucurve.io.store.cohort_file import COHORT, read_cohort
from gpucurve.io.store.model_file import MODEL
from gpucurve.study.file import STUDY, STUDY_FILE, read_study
from gpucurve.study.study import Study

if TYPE_CHECKING:
    from gpucurve.models.model import Model


def load(path: str | os.PathLike[str]) -> "Dataset | Study | Model":
    """Open a cohort file as a `Dataset`, a study or its folder as a `Study`, or a `Model`."""
    path = Path(path)
    file = path / STUDY_FILE if path.is_dir() else path
    if not file.exists():
        raise InputError(f"There is no {file}. Give a cohort or model file, or a study's folder.")
    if file.name == STUDY_FILE or STUDY.matches(file):
        return Study(*read_study(file))
    if MODEL.matches(file):
        from gpucurve.models.model import load_model

        return load_model(file)
    if not COHORT.matches(file):
        raise InputError(
            f"{file} is not a whole cohort, study or model file. If it is a copy, copy it again; "
            "or make one with gpucurve extract, run or train."
        )
    return read_cohort(file)
