"""`gpucurve.run`: from a pilot to a forecast."""

import os
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from gpucurve.api.inputs import read_input
from gpucurve.api.options import RUN, Announcing
from gpucurve.classifiers.options import ClassifiersToStudy
from gpucurve.curves.question import Question
from gpucurve.data.dataset import Dataset
from gpucurve.io.store.options import OutputOptions
from gpucurve.options.fields import Keywords, takes
from gpucurve.parallel.options import EngineOptions
from gpucurve.parallel.runtime import start
from gpucurve.sampling.settings import Settings
from gpucurve.study.experiment import Experiment
from gpucurve.study.folder import COHORT_FILE, study_files, study_folder
from gpucurve.study.study import Study, write_folder


@takes(*RUN)
def run(X: Any, y: Any = None, patients: Any = None, **options: Any) -> Study:
    """Measure learning curves on a pilot, and forecast each classifier's error on more patients.

    With an `output` folder, work is saved as it is done, and the same call resumes after a crash.

    Parameters
    ----------
    X : array-like, DataFrame, Dataset or path
        Features, or the path of a table, a manifest of images or a cohort file.
    y, patients : array-like, optional
        The class and the patient of each row. With no patients, each row is one.

    Raises
    ------
    InputError
        If the data or the options cannot be used.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> study = run(X[::4], y[::4], classifiers="knn")
    >>> study.signal, study.forecast("knn", 200).error < study.curves["knn"].mean_error[0].item()
    (True, True)
    """
    given = Keywords(options, RUN)
    settings, question, out = given.read(Settings), given.read(Question), given.read(OutputOptions)
    classifiers, where = (
        given.read(ClassifiersToStudy).or_else(settings.procedure.default_classifiers),
        given.read(EngineOptions),
    )
    with (
        study_folder(out.output, out.overwrite) if out.output else nullcontext() as folder,
        start(where, folder.checkpoint if folder else None) as runtime,
    ):
        read = read_input(X, y, patients, given, runtime, settings.seed, settings.rows_per_patient)
        experiment = Experiment(read.dataset, classifiers, settings, question)
        if folder:
            names = study_files(with_test=experiment.design.signal is not None)
            names += [COHORT_FILE] if read.extracted else []
            folder.claim(experiment.fingerprint, names, _is_file(X, folder.path / COHORT_FILE))
        record = experiment.conduct(runtime, given.read(Announcing).announce)
        study = Study(record, read.dataset)
        if folder:
            runtime.progress("Writing the report", 0, 1)
            write_folder(study, folder, read.extracted)
    return study


def _is_file(source: Any, path: Path) -> bool:
    """Return whether the input may be this file. A dataset in memory may have been read from it."""
    if isinstance(source, str | os.PathLike):
        return path.exists() and path.samefile(source)
    return isinstance(source, Dataset)
