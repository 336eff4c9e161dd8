"""Fit a classifier to a pilot as a study would, and calibrate it on held-out patients."""

from collections.abc import Callable
from concurrent.futures import Executor

import numpy as np

from gpucurve.classifiers.spec import Classifier
from gpucurve.data.dataset import Dataset
from gpucurve.features.origin import Origin
from gpucurve.metrics.metric import Metric
from gpucurve.models.calibration import Calibration, best_threshold
from gpucurve.models.model import Model, sent
from gpucurve.sampling.pilot import Pilot
from gpucurve.sampling.streams import Purpose, stream
from gpucurve_kernels.fits import Fits
from gpucurve_kernels.fitted import Fitted
from gpucurve_kernels.subsets import Scaling, balance
from gpucurve_kernels.target import Target

N_FOLDS = 5


def fit_model(
    dataset: Dataset,
    pilot: Pilot,
    classifier: Classifier,
    metric: Metric,
    seed: int,
    target: Target,
    pool: Executor,
    report: Callable[[int, int], None],
) -> Model:
    """Fit once to every patient, and once without each fold to score that fold's rows."""
    xp, n_classes, by_class = target.xp, len(pilot.class_names), metric.balances_classes
    trains = np.arange(len(pilot.labels)) - pilot.starts[pilot.patients]
    trains = trains < pilot.n_train[pilot.patients]
    folds = folds_of(pilot, seed)[pilot.patients]
    own_seed = int(stream(seed, Purpose.MODELS).integers(2**32))

    def fit(chosen: np.ndarray) -> tuple[Scaling, Fitted]:
        rows, labels = xp.asarray(pilot.features[chosen]), xp.asarray(pilot.labels[chosen])
        scaling, weights = Scaling.of(target, rows), xp.asarray(pilot.train_weights[chosen])
        rows = scaling.apply(target, rows)
        fits = Fits.of_one(xp, rows, labels, weights, rows[:1], n_classes, own_seed)
        balance(target, fits.labels, fits.weights, n_classes, by_class)
        return scaling, classifier.spec.fit(target, fits, **classifier.settings)

    def held_out(fold: int) -> np.ndarray:
        scaling, fitted = fit(trains & (folds != fold))
        rows = scaling.apply(target, xp.asarray(pilot.features[folds == fold]))
        return target.to_host(sent(target, fitted).scores(target, rows, n_classes))

    whole, scores = pool.submit(fit, trains), np.empty((len(folds), n_classes))
    for fold, own in enumerate(pool.map(held_out, range(N_FOLDS))):
        scores[folds == fold] = own
        report(fold + 1, N_FOLDS)
    scaling, fitted = whole.result()

    labels, weights = pilot.labels, pilot.test_weights
    calibration, threshold = Calibration.of(scores, labels, weights), None
    if Origin.of(dataset.settings).has_masks:
        threshold = best_threshold(1 - calibration.apply(np, scores)[0], labels > 0, weights)
    totals = np.bincount(labels, weights)
    confusion = np.zeros((n_classes, n_classes))
    np.add.at(confusion, (labels, scores.argmax(axis=1)), weights)
    n_axes = {} if dataset.coordinates is None else {"n_axes": dataset.coordinates.shape[1]}
    return Model(
        classifier=classifier.name,
        kind=classifier.kind,
        feature_names=dataset.feature_names,
        class_names=pilot.class_names,
        settings={**dataset.settings, **n_axes},
        training={
            "n_patients": pilot.n_patients,
            "n_rows": int(trains.sum()),
            "prevalence": (totals / totals.sum()).tolist(),
            "metric": metric.name,
            "held_out_error": float(metric.value(confusion)),
            "seed": seed,
        },
        threshold=threshold,
        scaling=Scaling(*map(target.to_host, scaling)),
        fitted=fitted,
        calibration=calibration,
    )


def folds_of(pilot: Pilot, seed: int) -> np.ndarray:
    """Deal the patients into folds in the order of their rarest class, so that each is spread."""
    order = np.lexsort(
        (stream(seed, Purpose.SPLIT).random(pilot.n_patients), pilot.rarest_classes())
    )
    return order.argsort() % N_FOLDS
