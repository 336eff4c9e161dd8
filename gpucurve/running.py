"""Run a study: the one entry for Python and the command line."""

import functools
import hashlib
import importlib
import os
import platform
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import gpucurve
from gpucurve.classifiers import DEFAULT_CLASSIFIERS, Classifier, parse_classifiers
from gpucurve.curves.prior import kind_of
from gpucurve.dataset import Dataset
from gpucurve.engines.cluster import working
from gpucurve.engines.identity import identify
from gpucurve.engines.tasks import Plan
from gpucurve.errors import one_of, whole_number
from gpucurve.io.cohort import write_cohort
from gpucurve.io.folders import COHORT_FILE, study_folder
from gpucurve.io.journal import Journal
from gpucurve.loading import as_dataset
from gpucurve.record import EngineUse, Record
from gpucurve.report.announcement import announcement
from gpucurve.sampling.bounds import check_bounds
from gpucurve.sampling.pilot import Pilot, draw_pilot
from gpucurve.sampling.protocols import Protocol, protocol_for
from gpucurve.settings import ENGINES, Settings
from gpucurve.stages import Stages
from gpucurve.study import Study

LIBRARIES = {"cpu": "numba", "cuda": "cupy", "sklearn": "sklearn", "cuml": "cuml"}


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
    scheduler: Any = None,
    seed: int = 0,
    output: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    progress: Callable[[str, int, int], None] | None = None,
    announce: Callable[[str], None] | None = None,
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
    scheduler : str or distributed.Client, optional
        A Dask cluster, or its scheduler's address, to work on in place of threads here.
    seed : int
    output : path, optional
        A folder to save the study in, with the features of any images as cohort.h5. Work is
        saved there as it is done, so that the same call resumes after a crash.
    overwrite : bool
        Let `output` replace another study, or take over from another run.
    progress : function, optional
        Called with the name of a stage, the work done in it, and its work in all.
    announce : function, optional
        Called before training with a text on the data and the time to expect. Try ``print``.
    **input_options
        For tables, `label`, `labels`, `patient`, `patient_pattern`, `columns` and `exclude`. For
        manifests, the options of `gpucurve.extract`, such as `unit` and `background`.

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
    report = progress or (lambda stage, done, total: None)
    settings = Settings.checked(
        protocol=protocol, metric=metric, sizes=sizes, repeats=repeats, permutations=permutations,
        rows_per_patient=rows_per_patient, at=at, target_error=target_error, seed=seed,
    )  # fmt: skip
    with ExitStack() as stack:
        folder = (
            None if output is None else stack.enter_context(study_folder(Path(output), overwrite))
        )
        team = stack.enter_context(working(workers, scheduler))
        stages = Stages(engine, team, report, folder.journal if folder else Journal())
        dataset, cohort = read_input(
            X, y, patients, input_options, stages, settings.seed, settings.rows_per_patient
        )
        pilot = draw_pilot(dataset, settings.rows_per_patient, settings.seed)
        check_bounds(pilot, settings, len(chosen))
        design = protocol_for(pilot, settings)
        fingerprint = _fingerprint(pilot, chosen, replace(settings, sizes=design.sizes))
        if folder:
            folder.claim(fingerprint, cohort)

        study = Study(_measured(dataset, design, chosen, stages, fingerprint, announce), dataset)
        if folder:
            report("Writing the report", 0, 1)
            study.write(folder)
            if cohort:
                write_cohort(cohort, folder.path / COHORT_FILE)
            folder.tidy()
    return study


def read_input(
    X: Any,
    y: Any,
    patients: Any,
    options: dict[str, Any],
    stages: Stages,
    seed: int,
    rows_per_patient: int,
) -> tuple[Dataset, Dataset | None]:
    """Return the dataset, and any cohort that was made of images with the study's own options."""
    for_images = {
        "engine": {"sklearn": "cpu", "cuml": "cuda"}.get(stages.engine, stages.engine),
        "scheduler": stages.workers,
        "journal": stages.journal,
        "seed": seed,
        "progress": functools.partial(stages.report, "Measuring images"),
    }
    n_rows = whole_number("rows_per_patient", rows_per_patient, least=1)
    return as_dataset(X, y, patients, options, for_images, n_rows)


def _measured(
    dataset: Dataset,
    design: Protocol,
    chosen: Sequence[Classifier],
    stages: Stages,
    fingerprint: str,
    announce: Callable[[str], None] | None,
) -> Record:
    if not stages.workers.is_local:
        stages.report("Waiting for a worker", 0, 1)
    pilot, training = design.pilot, stages.begin(design, chosen)
    if announce:
        announce(announcement(dataset, training, stages.workers.n_threads))
    counts = training.finish(functools.partial(stages.report, "Training"))
    ran = Counter(name for row in training.plan.engines for name in row)
    return Record(
        settings=replace(design.settings, sizes=design.sizes),
        counts=counts,
        probes=stages.probes(design, chosen, counts),
        fewer_rows=stages.fewer_rows(dataset, design, chosen),
        definitions=[{"kind": one.kind, "settings": dict(one.settings)} for one in chosen],
        kinds=[*map(kind_of, chosen)],
        engine=stages.engine if stages.engine in ran else ran.most_common(1)[0][0],
        engines={one.name: _uses(training.plan, at, design.sizes) for at, one in enumerate(chosen)},
        class_names=list(pilot.class_names),
        n_patients=pilot.n_patients,
        n_rows=dataset.settings.get("source_rows", len(dataset.labels)),
        n_features=len(dataset.feature_names),
        rows_per_patient=float(pilot.n_train.mean()),
        balance=dataset.balance(),
        source=dict(dataset.settings),
        versions=stages.workers.call(_versions, ["numpy", *map(LIBRARIES.__getitem__, ran)]),
        notes=list(dataset.notes),
        fingerprint=fingerprint,
    )


def _uses(plan: Plan, classifier: int, sizes: Sequence[int]) -> list[EngineUse]:
    sizes_of: dict[tuple[str, str], list[int]] = {}
    for *use, size in zip(plan.engines[classifier], plan.reasons[classifier], sizes, strict=True):
        sizes_of.setdefault((use[0], use[1]), []).append(size)
    return [EngineUse(engine=name, reason=why, sizes=own) for (name, why), own in sizes_of.items()]


def _versions(libraries: Sequence[str]) -> dict[str, str]:
    versions = {"gpucurve": gpucurve.__version__, "Python": platform.python_version()}
    for name in libraries:
        with suppress(ImportError, AttributeError):
            versions[name] = importlib.import_module(name).__version__
    return versions


def _fingerprint(pilot: Pilot, classifiers: Sequence[Classifier], settings: Settings) -> str:
    """Hash what decides the counts."""
    digest = hashlib.sha256(repr((identify(classifiers).digest, settings.deciding)).encode())
    for array in (
        pilot.features,
        pilot.labels,
        pilot.patients,
        pilot.test_weights,
        pilot.train_weights,
    ):
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()
