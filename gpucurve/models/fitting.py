"""Fit a classifier to a pilot as a study would, and calibrate it on held-out patients."""

import numpy as np

from gpucurve.classifiers.spec import Classifier
from gpucurve.data.dataset import Dataset
from gpucurve.features.origin import Origin
from gpucurve.metrics import dice
from gpucurve.metrics.error import error_rate_for
from gpucurve.models.calibration import Calibration
from gpucurve.models.fingerprints import Fingerprints
from gpucurve.models.model import Model, sent
from gpucurve.models.training_range import TrainingRange
from gpucurve.models.usual_images import UsualImages
from gpucurve.parallel.runtime import Runtime
from gpucurve.sampling.pilot import TEST_ROWS, Pilot
from gpucurve.sampling.settings import TrainingOptions
from gpucurve.sampling.streams import Purpose, stream
from gpucurve_kernels.fits import Fits
from gpucurve_kernels.fitted import Fitted
from gpucurve_kernels.lanes import Array
from gpucurve_kernels.subsets import Scaling, balance
from gpucurve_kernels.target import Target

N_FOLDS = 5
HELD_OUT_ROWS = 60_000  # that are scored for the calibration and the threshold


def fit_model(
    dataset: Dataset,
    pilot: Pilot,
    classifier: Classifier,
    options: TrainingOptions,
    target: Target,
    runtime: Runtime,
) -> Model:
    """Fit once to every patient, and once without each fold to score that fold's rows."""
    xp, n_classes, metric = target.xp, len(pilot.class_names), options.scored_by
    folds = folds_of(pilot, options.seed)[pilot.patients]
    seed = int(stream(options.seed, Purpose.MODELS).integers(2**32))
    train_rows, train_weights = pilot.sample(options.rows_per_patient)
    test_rows, weights = pilot.sample(max(HELD_OUT_ROWS // pilot.n_patients, TEST_ROWS))

    def features_of(rows: np.ndarray) -> Array:
        return xp.asarray(pilot.features[rows], np.float64)

    def fit(is_used: np.ndarray) -> tuple[Scaling, Fitted, dict[str, float]]:
        rows, own_weights = train_rows[is_used], xp.asarray(train_weights[is_used])
        scaling = Scaling.of(target, features := features_of(rows))
        features = scaling.apply(target, features)
        labels, patients = xp.asarray(pilot.labels[rows]), xp.asarray(pilot.patients[rows])
        fits = Fits.of_one(
            xp, features, labels, own_weights, features[:1], n_classes, seed, patients
        )
        balance(target, fits.labels, fits.weights, n_classes, metric.balances_classes)
        return scaling, *classifier.fit(target, fits)

    def held_out(fold: int) -> np.ndarray:
        scaling, fitted, _ = fit(folds[train_rows] != fold)
        features = scaling.apply(target, features_of(test_rows[folds[test_rows] == fold]))
        return target.to_host(sent(target, fitted).scores(target, features, n_classes))

    whole = runtime.workers.submit(fit, np.ones(len(train_rows), bool))
    scores = np.empty((len(test_rows), n_classes))
    for fold, own in enumerate(runtime.workers.pool.map(held_out, range(N_FOLDS))):
        scores[folds[test_rows] == fold] = own
        runtime.progress("Training", fold + 1, N_FOLDS)
    scaling, fitted, tuned = whole.result()

    labels, patients = pilot.labels[test_rows], pilot.patients[test_rows]
    calibration, totals = Calibration.of(scores, labels, weights), pilot.totals.sum(axis=0)
    confusion = np.zeros((n_classes, n_classes))
    np.add.at(confusion, (labels, scores.argmax(axis=1)), weights)
    training = {
        "n_patients": pilot.n_patients,
        "n_rows": len(train_rows),
        "rows_per_patient": options.rows_per_patient,
        "prevalence": (totals / totals.sum()).tolist(),
        "metric": metric.name,
        "held_out_error": float(error_rate_for(metric).of_confusion(confusion)),
        "seed": options.seed,
        "tuned": tuned,
    }
    margin = threshold = None
    if Origin.of(dataset.settings).recipe.has_background or metric.chooses_threshold:
        margin, training["held_out_dice"] = dice.choose_margin(scores, labels, patients, weights)
        unmarked = np.average(dice.classify(scores, margin) == 0, weights=weights)
        chances = 1 - calibration.apply(np, scores)[0]
        threshold = float(np.quantile(chances, unmarked, weights=weights, method="inverted_cdf"))
    n_axes = {} if dataset.coordinates is None else {"n_axes": dataset.coordinates.shape[1]}
    mean, scale = map(target.to_host, scaling)
    return Model(
        classifier=classifier.name,
        kind=classifier.kind,
        feature_names=dataset.feature_names,
        class_names=pilot.class_names,
        settings={**dataset.settings, **n_axes},
        training=training,
        margin=margin,
        threshold=threshold,
        scaling=Scaling(mean * pilot.units, scale / pilot.units),
        fitted=fitted,
        calibration=calibration,
        training_range=TrainingRange.of(dataset),
        usual_images=UsualImages.of(dataset),
        fingerprints=Fingerprints.of(
            pilot.features[train_rows] * pilot.units,
            pilot.patients[train_rows],
            pilot.patient_names if dataset.has_patient_ids else (),
        ),
    )


def folds_of(pilot: Pilot, seed: int) -> np.ndarray:
    """Deal the patients into folds in the order of their rarest class, so that each is spread."""
    order = np.lexsort(
        (stream(seed, Purpose.SPLIT).random(pilot.n_patients), pilot.rarest_classes())
    )
    return order.argsort() % N_FOLDS
