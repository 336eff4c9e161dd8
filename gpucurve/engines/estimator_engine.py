"""The `sklearn` and `cuml` engines: the same fits, one estimator at a time."""

import functools
import importlib
import itertools
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpucurve.classifiers.spec import Classifier, Spec, TrainingSet
from gpucurve.classifiers.tuning import Learner
from gpucurve.parallel.executors import SERIAL_BLAS, loaded_libraries, raise_if_cancelled
from gpucurve_kernels.fits import Fits, Predictions
from gpucurve_kernels.lanes import Array
from gpucurve_kernels.logits import ABSENT, as_logits, scores_from
from gpucurve_kernels.target import CPU, Target


@dataclass(frozen=True)
class EstimatorEngine:
    """Fits the estimators of the library `name`, whose arrays are on `target`."""

    name: str
    target: Target

    def predict(self, classifier: Classifier, fits: Fits) -> Predictions:
        importlib.import_module("sklearn.svm")  # loads its BLAS and OpenMP, so they can be limited
        predict = functools.partial(self._predict, classifier)
        # OpenMP's limit is each thread's own, so unlike that of BLAS it can simply be put back.
        with SERIAL_BLAS, ExitStack() as limits:
            for library in loaded_libraries("openmp"):
                limits.callback(library.set_num_threads, library.num_threads)
                library.set_num_threads(1)
            learner = Learner(self.target, predict, classifier.spec.gives_shares)
            return classifier.predict(learner, fits)

    def _predict(self, classifier: Classifier, fits: Fits, **candidate: Any) -> Predictions:
        xp, spec, shape = self.target.xp, classifier.spec, fits.prediction_shape
        n_test, seeds = self.target.to_host(fits.n_test), self.target.to_host(fits.seeds)
        predictions = shape.blank(xp, fits.train.shape[2] if spec.selects_features else 0)
        for subset, labelling in itertools.product(*map(range, shape[:2])):
            raise_if_cancelled()
            rows, test = fits.weights[subset, labelling] > 0, fits.test[subset, : n_test[subset]]
            # Some estimators insist on classes numbered without gaps, and most on two or more.
            present, labels = xp.unique(fits.labels[subset, labelling][rows], return_inverse=True)
            model: Any = _OneClass(xp)
            if len(present) > 1:
                training = TrainingSet(
                    xp=xp,
                    features=fits.train[subset][rows],
                    labels=labels.astype(np.int32),
                    weights=fits.weights[subset, labelling][rows],
                    patients=fits.patients[subset][rows],
                    seed=int(seeds[subset, labelling]),
                )
                model = self._fit(classifier, training, len(present), candidate)
            places = xp.asarray(model.predict(test)).astype(np.int32)
            predictions.classes[subset, labelling, : len(test)] = present[places]
            if labelling < shape.n_scored:
                scores = predictions.scores[subset * shape.n_scored + labelling, : len(test)]
                _write_scores(xp, spec, model, test, present, places, scores)
            if labelling == 0 and spec.selects_features and len(present) > 1:
                predictions.selected[subset] = (xp.asarray(model.coef_) != 0).any(axis=0)
        return predictions

    def _fit(
        self, classifier: Classifier, training: TrainingSet, n_classes: int, candidate: Any
    ) -> Any:
        spec, rows = classifier.spec, training.features
        if not spec.has_kernel:
            return spec.fit_estimator(self.name, training, estimator=classifier.estimator)
        fit = Fits.of_one(training.xp, rows, training.labels, training.weights, rows, n_classes)
        return spec.fit_estimator(
            self.name, training, **spec.for_one_fit(self.target, fit, **candidate)
        )


@dataclass(frozen=True)
class _OneClass:
    xp: Any

    def predict(self, test: Array) -> Array:
        return self.xp.zeros(len(test))


def _write_scores(
    xp: Any, spec: Spec, model: Any, test: Array, present: Array, places: Array, scores: Array
) -> None:
    """Fill in a score for each test row and class. An absent class gets the lowest.

    An estimator that has no scores is given its predictions, one-hot.
    """
    methods = ("predict_proba", "decision_function")[spec.gives_logits :]
    found = xp.eye(len(present))[places]
    for method in methods:
        if hasattr(model, method):
            given = xp.asarray(getattr(model, method)(test))
            given = xp.stack([-given, given], axis=1) if given.ndim == 1 else given
            if given.shape == found.shape:
                found = given
                break
    if spec.gives_logits:
        logits = xp.full(scores.shape[::-1], ABSENT)
        logits[present] = found.T / 2 if len(present) == 2 else found.T
        scores[:] = scores_from(xp, as_logits(logits))
    else:
        scores[:] = min(0.0, float(found.min()))
        scores[:, present] = found


SKLEARN_ENGINE = EstimatorEngine("sklearn", CPU)
