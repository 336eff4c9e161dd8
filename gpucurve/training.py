"""Train one classifier on a whole cohort: the one entry for Python and the command line."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from gpucurve.classifiers import OWN, SETTINGS, parse_classifier
from gpucurve.engines.choice import choose
from gpucurve.engines.cluster import working
from gpucurve.engines.executors import count_workers, threads
from gpucurve.engines.workload import Workload
from gpucurve.errors import InputError, listing, one_of, whole_number
from gpucurve.io.model_file import claim_model
from gpucurve.models.fitting import fit_model
from gpucurve.models.model import Model
from gpucurve.running import read_input
from gpucurve.sampling.pilot import draw_pilot
from gpucurve.settings import METRICS
from gpucurve.stages import Stages
from gpucurve_kernels.svm.rbf import SMALL_GRAM_ROWS


def train(
    X: Any,
    y: Any = None,
    patients: Any = None,
    *,
    classifier: str = "svm-rbf",
    metric: str = "balanced_error",
    rows_per_patient: int = 50,
    engine: str = "auto",
    workers: int | None = None,
    seed: int = 0,
    output: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    progress: Callable[[str, int, int], None] | None = None,
    **input_options: Any,
) -> Model:
    """Fit a classifier to all the patients, and calibrate its probabilities on held-out ones.

    Rows are drawn, imputed, standardised and weighted as in `gpucurve.run`, which describes the
    parameters that are not listed here.

    Parameters
    ----------
    classifier : str
        One of the built-in classifiers, with any settings, as in ``svm-rbf:C=10``.
    engine : {"auto", "cpu", "cuda"}
    output : path, optional
        A model file to write as well.
    overwrite : bool
        Let `output` replace another model.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> model = train(X[::2], y[::2], classifier="knn")
    >>> model.predict(X[1::60]).tolist(), model.predict_proba(X[1::60]).shape
    (['0', '1', '1'], (3, 3))
    """
    chosen = parse_classifier(classifier)
    if chosen.kind == OWN:
        raise InputError(
            f"{chosen.name} could be saved only by pickling it. Choose from {listing(SETTINGS)}."
        )
    metric, engine = (
        one_of("metric", metric, METRICS),
        one_of("engine", engine, ("auto", "cpu", "cuda")),
    )
    rows_per_patient = whole_number("rows_per_patient", rows_per_patient, least=1)
    seed, workers = whole_number("seed", seed, least=0), count_workers(workers)
    if output is not None:
        claim_model(Path(output), overwrite)

    report = progress or (lambda stage, done, total: None)
    with working(workers) as team:
        stages = Stages(engine, team, report)
        dataset, _ = read_input(X, y, patients, input_options, stages, seed, rows_per_patient)
    pilot = draw_pilot(dataset, rows_per_patient, seed)
    n_rows = int(pilot.n_train.sum())
    # Only our kernels can be kept, so no size may send the choice to cuML.
    load = Workload(
        n_train=min(n_rows, SMALL_GRAM_ROWS), n_test=len(pilot.labels),
        n_features=len(dataset.feature_names), n_classes=len(pilot.class_names), n_labellings=1,
    )  # fmt: skip
    target = choose(engine, chosen, load).engine.target
    with threads(workers) as pool:
        model = fit_model(
            dataset, pilot, chosen, metric, seed, target, pool,
            lambda done, total: report("Training", done, total),
        )  # fmt: skip
    model = replace(model, notes=dataset.notes)
    if output is not None:
        model.save(output, overwrite=overwrite)
    return model
