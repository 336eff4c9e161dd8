"""The `sklearn` and `cuml` engines: the same fits, one estimator at a time."""

import importlib
import itertools
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpucurve.classifiers import OWN, Classifier
from gpucurve.engines.executors import SERIAL_BLAS, loaded_libraries, raise_if_cancelled
from gpucurve.errors import InputError
from gpucurve_kernels.fits import Answers, Fits
from gpucurve_kernels.lanes import Array
from gpucurve_kernels.neighbours import TIED
from gpucurve_kernels.target import CPU, Target


@dataclass(frozen=True)
class EstimatorEngine:
    """`make` builds a built-in classifier's estimator, given the training rows and a seed."""

    name: str
    target: Target
    make: Callable[[Classifier, Array, int], Any]

    def predict(self, classifier: Classifier, fits: Fits) -> Answers:
        importlib.import_module("sklearn.svm")  # loads its BLAS and OpenMP, so they can be limited
        # OpenMP's limit is each thread's own, so unlike that of BLAS it can simply be put back.
        with SERIAL_BLAS, ExitStack() as limits:
            for library in loaded_libraries("openmp"):
                limits.callback(library.set_num_threads, library.num_threads)
                library.set_num_threads(1)
            return self._predict(classifier, fits)

    def _predict(self, classifier: Classifier, fits: Fits) -> Answers:
        xp, to_host = self.target.xp, self.target.to_host
        n_train, n_test, seeds = map(to_host, (fits.n_train, fits.n_test, fits.seeds))
        answers = fits.blank_answers(xp)
        for subset, labelling in itertools.product(*map(range, fits.answer_shape[:2])):
            raise_if_cancelled()
            rows, test = slice(n_train[subset]), fits.test[subset, : n_test[subset]]
            # Some estimators insist on classes numbered without gaps, and most on two or more.
            present, labels = xp.unique(fits.labels[subset, labelling, rows], return_inverse=True)
            model = _OneClass(xp)
            if len(present) > 1:
                model = self._fit(
                    classifier,
                    fits.train[subset, rows],
                    labels.astype(np.int32),
                    fits.weights[subset, labelling, rows],
                    int(seeds[subset, labelling]),
                )
            places = xp.asarray(model.predict(test)).astype(np.int32)
            answers.classes[subset, labelling, : len(test)] = present[places]
            if labelling == 0:
                scores = _scores(xp, model, test, xp.eye(len(present))[places])
                answers.scores[subset, : len(test)] = min(0.0, float(scores.min()))
                answers.scores[subset, : len(test)][:, present] = scores
        return answers

    def _fit(
        self, classifier: Classifier, train: Array, labels: Array, weights: Array, seed: int
    ) -> Any:
        xp = self.target.xp
        if classifier.kind == OWN:
            return _fit_own(xp, classifier, train, labels, weights, seed)
        model = self.make(classifier, train, seed)
        if classifier.kind == "knn":
            ballots = xp.eye(int(labels.max()) + 1)[labels] * weights[:, None]
            return _WeightedNeighbours(model.fit(train, labels), ballots)
        return model.fit(train, labels, sample_weight=_uneven(weights))


@dataclass(frozen=True)
class _OneClass:
    xp: Any

    def predict(self, test: Array) -> Array:
        return self.xp.zeros(len(test))


@dataclass(frozen=True)
class _WeightedNeighbours:
    """kNN estimators take no weights, so let each neighbour cast its own as a ballot."""

    model: Any
    ballots: Array

    def predict_proba(self, test: Array) -> Array:
        votes = self.ballots[self.model.kneighbors(test, return_distance=False)].sum(axis=1)
        return votes / votes.sum(axis=1, keepdims=True)

    def predict(self, test: Array) -> Array:
        shares = self.predict_proba(test)
        return (shares * TIED >= shares.max(axis=1, keepdims=True)).argmax(axis=1)


def _scores(xp: Any, model: Any, test: Array, predicted: Array) -> Array:
    """Return a score for each row and class, or the one-hot predictions if there is no better."""
    for method in ("predict_proba", "decision_function"):
        if hasattr(model, method):
            scores = xp.asarray(getattr(model, method)(test))
            scores = xp.stack([-scores, scores], axis=1) if scores.ndim == 1 else scores
            if scores.shape == predicted.shape:
                return scores
    return predicted


def make_sklearn(classifier: Classifier, train: Array, seed: int) -> Any:
    """Return scikit-learn's version of a built-in classifier."""
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.svm import SVC
    from sklearn.tree import DecisionTreeClassifier

    settings = classifier.settings
    match classifier.kind:
        case "svm-linear":
            return SVC(kernel="linear", C=settings["C"], random_state=seed)
        case "svm-rbf":
            return SVC(C=settings["C"], gamma=settings["gamma"] or "scale", random_state=seed)
        case "knn":
            return KNeighborsClassifier(min(settings["k"], len(train)))
        case "tree":
            return DecisionTreeClassifier(criterion="entropy", random_state=seed)
        case _:
            return RandomForestClassifier(settings["trees"], random_state=seed)


SKLEARN_ENGINE = EstimatorEngine("sklearn", CPU, make_sklearn)


def _uneven(weights: Array) -> Array | None:
    return weights if (weights != 1).any() else None


def _fit_own(
    xp: Any,
    classifier: Classifier,
    train: Array,
    labels: Array,
    weights: Array,
    seed: int,
) -> Any:
    """Fit a fresh, seeded copy of a user's estimator. If it takes no weights, resample by them."""
    from sklearn.base import clone, is_regressor
    from sklearn.utils.validation import has_fit_parameter

    model = clone(classifier.estimator, safe=False)
    if hasattr(model, "__sklearn_tags__") and is_regressor(model):
        raise InputError(f"{classifier.name} is a regressor. Give a classifier.")
    parameters = model.get_params() if hasattr(model, "get_params") else {}
    for key, value in parameters.items():
        if key.endswith("random_state") and value is None:
            model.set_params(**{key: seed})
    if any(key.endswith("class_weight") and value for key, value in parameters.items()):
        weights = xp.ones_like(weights)  # it weighs the classes itself; twice would overdo it
    options = {}
    if _uneven(weights) is not None and has_fit_parameter(model, "sample_weight"):
        options["sample_weight"] = weights
    elif _uneven(weights) is not None:
        rows = _resample(xp, labels, weights, seed)
        train, labels = train[rows], labels[rows]
    try:
        model.fit(train, labels, **options)
        model.predict(train[:1])  # kNN, for one, objects to few rows only here
    except ValueError as error:
        raise InputError(
            f"{classifier.name} failed on a subset of {len(train)} rows: {error} "
            "If it needs more rows, give larger sizes."
        ) from error
    return model


def _resample(xp: Any, labels: Array, weights: Array, seed: int) -> Array:
    """Draw as many rows as there are, at even steps through their weights, class by class."""
    order = xp.argsort(labels)
    edges = xp.cumsum(weights[order])
    steps = (xp.arange(len(labels)) + np.random.default_rng(seed).random()) / len(labels)
    return xp.sort(order[xp.searchsorted(edges, steps * edges[-1])])
