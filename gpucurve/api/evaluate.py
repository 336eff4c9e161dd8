"""`gpucurve.evaluate`: test a trained model on a labelled cohort."""

import os
from typing import Any

from gpucurve.api.inputs import read_input
from gpucurve.api.load import load
from gpucurve.api.options import EVALUATE, EvaluateOptions
from gpucurve.data.dataset import Dataset
from gpucurve.errors import InputError
from gpucurve.io.store.options import OutputOptions
from gpucurve.models import independence
from gpucurve.models.model import Model
from gpucurve.options.fields import Keywords, takes
from gpucurve.parallel.options import LocalOptions
from gpucurve.parallel.runtime import start
from gpucurve.sampling.pilot import TEST_ROWS
from gpucurve.sampling.settings import SeedOption
from gpucurve.study.evaluation import Evaluation, claim_folder


@takes(*EVALUATE)
def evaluate(
    model: Model | str | os.PathLike[str],
    X: Any,
    y: Any = None,
    patients: Any = None,
    **options: Any,
) -> Evaluation:
    """Score a model on patients that it was not trained on, with intervals from resampling them.

    Parameters
    ----------
    model : Model or path
    X, y, patients
        The labelled cohort, as for `gpucurve.run`. A manifest's images are measured as the model's
        training images were.

    Raises
    ------
    InputError
        If the cohort shares patients or images with the training set, as far as that can be told.

    Examples
    --------
    >>> import gpucurve
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> auc = evaluate(gpucurve.train(X[::2], y[::2]), X[1::2], y[1::2])["auc"]
    >>> 0.95 < auc.low < auc.value < auc.high
    True
    """
    given = Keywords(options, EVALUATE)
    asked, out, seed = (
        given.read(EvaluateOptions),
        given.read(OutputOptions),
        given.read(SeedOption).seed,
    )
    trained = load(model) if isinstance(model, str | os.PathLike) else model
    if not isinstance(trained, Model):
        raise InputError(f"{model!r} is not a model. Make one with gpucurve train.")
    if out.output:
        claim_folder(out.output, out.overwrite)
    with start(given.read(LocalOptions)) as runtime:
        cohort = read_input(X, y, patients, given, runtime, seed, TEST_ROWS, like=trained).dataset
    has_names = isinstance(X, str | os.PathLike | Dataset) or hasattr(X, "columns")
    independence.check_measured_alike(trained, cohort)
    labels = independence.labels_for(trained, cohort)
    rows = trained.rows_of(cohort if has_names else cohort.features)
    if trained.fingerprints:
        independence.check_other_patients(trained.fingerprints, rows, cohort, asked.new_patients)
    scored = trained.score(rows, engine=runtime.engine)
    evaluation = Evaluation(trained, cohort, labels, scored, asked.confidence, seed)
    if out.output:
        evaluation.save(out.output, overwrite=out.overwrite)
    return evaluation
