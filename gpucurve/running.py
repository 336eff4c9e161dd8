"""Run a study: the one entry for Python and the command line."""

import hashlib
import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gpucurve.classifiers import DEFAULT_CLASSIFIERS, Classifier, parse_classifiers
from gpucurve.curves.prior import kind_of
from gpucurve.dataset import Dataset
from gpucurve.engines.choice import Choice
from gpucurve.engines.executors import count_workers
from gpucurve.errors import one_of
from gpucurve.loading import as_dataset
from gpucurve.record import EngineUse, Record
from gpucurve.sampling.pilot import Pilot, draw_pilot
from gpucurve.sampling.protocols import protocol_for
from gpucurve.settings import ENGINES, Settings
from gpucurve.stages import Report, Stages
from gpucurve.study import Study


def run(
    X: Any,
    y: Any = None,
    patients: Any = None,
    *,
    classifiers: Any = DEFAULT_CLASSIFIERS,
    protocol: str = "resampled",
    sizes: Any = None,
    repeats: int = 50,
    permutations: int = 50,
    metric: str | None = None,
    rows_per_patient: int = 50,
    at: int = 200,
    target_error: float | None = None,
    engine: str = "auto",
    workers: int | None = None,
    seed: int = 0,
    output: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    progress: Callable[[str, int, int], None] | None = None,
    **input_options: Any,
) -> Study:
    """Measure learning curves on a pilot, and forecast each classifier's error on more patients.

    Parameters
    ----------
    X : array-like, DataFrame, Dataset or path
        Features, or the path of a table, a manifest of images or a cohort file.
    y, patients : array-like, optional
        Each row's class and patient. With no patients, each row is one.
    classifiers : str, estimator, or a list or mapping of them
        From ``svm-linear``, ``svm-rbf``, ``knn``, ``c45``, ``tree``, ``forest`` and ``all``, with
        settings as in ``knn:k=7``; or any scikit-learn classifier.
    protocol : {"resampled", "paper"}
    sizes : sequence of int, optional
        Numbers of training patients. By default, six across the pilot.
    repeats, permutations : int
        Subsets of each size, and random labellings of each subset: the paper's T1 and T2.
    metric : {"balanced_error", "error"}, optional
        By default the balanced error, with class weights, and for the paper protocol the error.
    rows_per_patient : int
        The most training rows from each patient, shared as evenly as can be between classes.
    at : int
        The number of training patients to forecast for.
    target_error : float, optional
        An error for which the summary gives the number of patients.
    engine : {"auto", "cpu", "cuda", "sklearn", "cuml"}
    workers : int, optional
        Threads; by default, every usable core. The answer does not depend on it.
    seed : int
    output : path, optional
        A folder to save the study in, with the features of any images as cohort.h5.
    overwrite : bool
        Let `output` replace another study.
    progress : function, optional
        Called with the name of a stage, the work done in it, and its work in all.
    **input_options
        For tables, `label`, `patient`, `patient_pattern`, `columns` and `exclude`. For manifests,
        the options of `gpucurve.extract`, such as `unit` and `background`.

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
    chosen, engine = parse_classifiers(classifiers), one_of("engine", engine, ENGINES)
    workers, report = count_workers(workers), progress or (lambda stage, done, total: None)
    settings = Settings.checked(
        protocol=protocol, metric=metric, sizes=sizes, repeats=repeats, permutations=permutations,
        rows_per_patient=rows_per_patient, at=at, target_error=target_error, seed=seed,
    )  # fmt: skip
    dataset, from_images = read_input(
        X, y, patients, input_options, engine, workers, settings.seed, report
    )
    pilot = draw_pilot(dataset, settings.rows_per_patient, settings.seed)
    design = protocol_for(pilot, settings)
    settings = replace(settings, sizes=design.sizes)
    fingerprint = _fingerprint(pilot, chosen, settings)
    if output is not None:
        from gpucurve.io.study_file import COHORT_FILE, claim_folder

        claim_folder(Path(output), fingerprint, overwrite, (COHORT_FILE,) if from_images else ())

    stages = Stages(engine, workers, report)
    counts, choices = stages.measure("Training", design, chosen)
    ran = Counter(choice.engine.name for row in choices for choice in row)
    study = Study(
        Record(
            settings=settings,
            counts=counts,
            probes=stages.probes(design, chosen, counts),
            fewer_rows=stages.fewer_rows(dataset, design, chosen),
            kinds=[*map(kind_of, chosen)],
            engine=engine if engine in ran else ran.most_common(1)[0][0],
            engines={
                one.name: _uses(row, design.sizes) for one, row in zip(chosen, choices, strict=True)
            },
            class_names=list(pilot.class_names),
            n_patients=pilot.n_patients,
            n_rows=len(dataset.labels),
            n_features=len(dataset.feature_names),
            rows_per_patient=float(pilot.n_train.mean()),
            notes=list(dataset.notes),
            fingerprint=fingerprint,
        )
    )
    if output is not None:
        study.save(output, overwrite=overwrite)
        if from_images:
            from gpucurve.io.cohort import write_cohort

            write_cohort(dataset, Path(output) / COHORT_FILE)
    return study


def read_input(
    X: Any,
    y: Any,
    patients: Any,
    options: dict[str, Any],
    engine: str,
    workers: int | None,
    seed: int,
    report: Report,
) -> tuple[Dataset, bool]:
    """Return the dataset, and whether it was made from images with the study's engine and seed."""
    for_images = {
        "engine": {"sklearn": "cpu", "cuml": "cuda"}.get(engine, engine),
        "workers": workers,
        "seed": seed,
        "progress": lambda done, total: report("Measuring images", done, total),
    }
    return as_dataset(X, y, patients, options, for_images)


def _uses(choices: Sequence[Choice], sizes: Sequence[int]) -> list[EngineUse]:
    sizes_of: dict[tuple[str, str], list[int]] = {}
    for choice, size in zip(choices, sizes, strict=True):
        sizes_of.setdefault((choice.engine.name, choice.reason), []).append(size)
    return [EngineUse(engine=name, reason=why, sizes=own) for (name, why), own in sizes_of.items()]


def _fingerprint(pilot: Pilot, classifiers: Sequence[Classifier], settings: Settings) -> str:
    """Hash what decides the counts. `at` and `target_error` are only questions about them."""
    digest = hashlib.sha256(
        repr((classifiers, replace(settings, at=1, target_error=None))).encode()
    )
    for array in (pilot.features, pilot.labels, pilot.patients, pilot.test_weights):
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()
