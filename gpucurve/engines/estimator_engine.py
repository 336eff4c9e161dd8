"""The `sklearn` and `cuml` engines: the same fits, one estimator at a time."""

import importlib
import itertools
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpucurve.classifiers.spec import Classifier, TrainingSet
from gpucurve.parallel.executors import SERIAL_BLAS, loaded_libraries, raise_if_cancelled
from gpucurve_kernels.fits import Fits, Predictions
from gpucurve_kernels.lanes import Array
from gpucurve_kernels.target import CPU, Target


@dataclass(frozen=True)
class EstimatorEngine:
    """Fits the estimators of the library `name`, whose arrays are on `target`."""

    name: str
    target: Target

    def predict(self, classifier: Classifier, fits: Fits) -> Predictions:
        importlib.import_module("sklearn.svm")  # loads its BLAS and OpenMP, so they can be limited
        # OpenMP's limit is each thread's own, so unlike that of BLAS it can simply be put back.
        with SERIAL_BLAS, ExitStack() as limits:
            for library in loaded_libraries("openmp"):
                limits.callback(library.set_num_threads, library.num_threads)
                library.set_num_threads(1)
            return self._predict(classifier, fits)

    def _predict(self, classifier: Classifier, fits: Fits) -> Predictions:
        xp, to_host = self.target.xp, self.target.to_host
        n_train, n_test, seeds = map(to_host, (fits.n_train, fits.n_test, fits.seeds))
        predictions = fits.blank_predictions(xp)
        for subset, labelling in itertools.product(*map(range, fits.prediction_shape[:2])):
            raise_if_cancelled()
            rows, test = slice(n_train[subset]), fits.test[subset, : n_test[subset]]
            # Some estimators insist on classes numbered without gaps, and most on two or more.
            present, labels = xp.unique(fits.labels[subset, labelling, rows], return_inverse=True)
            model = _OneClass(xp)
            if len(present) > 1:
                training = TrainingSet(
                    xp=xp,
                    features=fits.train[subset, rows],
                    labels=labels.astype(np.int32),
                    weights=fits.weights[subset, labelling, rows],
                    patients=fits.patients[subset, rows],
                    seed=int(seeds[subset, labelling]),
                )
                model = classifier.spec.fit_estimator(self.name, classifier, training)
            places = xp.asarray(model.predict(test)).astype(np.int32)
            predictions.classes[subset, labelling, : len(test)] = present[places]
            if labelling == 0:
                scores = _scores(xp, model, test, xp.eye(len(present))[places])
                predictions.scores[subset, : len(test)] = min(0.0, float(scores.min()))
                predictions.scores[subset, : len(test)][:, present] = scores
        return predictions


@dataclass(frozen=True)
class _OneClass:
    xp: Any

    def predict(self, test: Array) -> Array:
        return self.xp.zeros(len(test))


def _scores(xp: Any, model: Any, test: Array, predicted: Array) -> Array:
    """Return a score for each row and class, or the one-hot predictions if there is no better."""
    for method in ("predict_proba", "decision_function"):
        if hasattr(model, method):
            scores = xp.asarray(getattr(model, method)(test))
            scores = xp.stack([-scores, scores], axis=1) if scores.ndim == 1 else scores
            if scores.shape == predicted.shape:
                return scores
    return predicted


SKLEARN_ENGINE = EstimatorEngine("sklearn", CPU)
