"""`gpucurve.train`: fit one classifier to a whole cohort."""

from dataclasses import replace
from typing import Any

from gpucurve.api.inputs import read_input
from gpucurve.api.options import TRAIN
from gpucurve.classifiers.options import ClassifierToTrain
from gpucurve.classifiers.workload import Workload
from gpucurve.engines.choice import choose
from gpucurve.errors import InputError
from gpucurve.features.origin import Origin
from gpucurve.io.store.destinations import claim_stored
from gpucurve.io.store.model_file import MODEL
from gpucurve.io.store.options import OutputOptions
from gpucurve.models.fitting import fit_model
from gpucurve.models.model import Model
from gpucurve.models.more_rows import with_more_rows_if_better
from gpucurve.options.fields import Keywords, takes
from gpucurve.parallel.options import LocalOptions
from gpucurve.parallel.runtime import start
from gpucurve.sampling.pilot import arrange_pilot
from gpucurve.sampling.settings import TrainingOptions
from gpucurve_kernels.svm.rbf import SMALL_GRAM_ROWS


@takes(*TRAIN)
def train(X: Any, y: Any = None, patients: Any = None, **options: Any) -> Model:
    """Fit a classifier to all the patients, and calibrate its probabilities on held-out ones.

    The input is that of `gpucurve.run`, and rows are drawn, imputed, standardised and weighted as
    they are in a study. Unless `rows_per_patient` is given, more rows are used if that does better.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> model = train(X[::2], y[::2], classifier="knn")
    >>> model.predict(X[1::60]).tolist(), model.predict_proba(X[1::60]).shape
    (['0', '1', '1'], (3, 3))
    """
    given = Keywords(options, TRAIN)
    wanted, training = given.read(ClassifierToTrain), given.read(TrainingOptions)
    out, seed, n_rows = given.read(OutputOptions), training.seed, training.rows_per_patient
    if out.output:
        claim_stored(out.output, MODEL, out.overwrite)

    with start(given.read(LocalOptions)) as runtime:
        dataset = read_input(X, y, patients, given, runtime, seed, n_rows).dataset
        pilot = arrange_pilot(dataset, seed)
        # Boosted trees gain from more rows, and score the many pixels of a map quickly.
        is_for_masks = Origin.of(dataset.settings).recipe.segments_pixels
        classifier = wanted.or_else("boost" if is_for_masks else "svm-rbf")
        if refusal := training.scored_by.refusal(pilot.has_masks):
            raise InputError(refusal)
        # Only our kernels can be kept, so no size may send the choice to cuML.
        load = Workload(
            n_train=min(int(pilot.quotas(n_rows).sum()), SMALL_GRAM_ROWS), n_test=len(pilot.labels),
            n_features=len(dataset.feature_names), n_classes=len(pilot.class_names), n_labellings=1,
        )  # fmt: skip
        target = choose(runtime.engine, classifier, load).engine.target

        def fit(rows_per_patient: int) -> Model:
            options = replace(training, rows_per_patient=rows_per_patient)
            return fit_model(dataset, pilot, classifier, options, target, runtime)

        model = fit(n_rows)
        if "rows_per_patient" not in given:
            model = with_more_rows_if_better(model, pilot, classifier, fit)
    model = replace(model, notes=dataset.notes)
    if out.output:
        model.save(out.output, overwrite=out.overwrite)
    return model
