"""A user's own scikit-learn or cuML estimator, which runs in its own library on any engine."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gpucurve.classifiers.patient_folds import split_by_patient
from gpucurve.classifiers.spec import Spec, TrainingSet
from gpucurve.classifiers.tuning import Settings
from gpucurve.classifiers.workload import Cost, Workload
from gpucurve.errors import InputError
from gpucurve_kernels.fits import Fits, Predictions
from gpucurve_kernels.lanes import Array
from gpucurve_kernels.target import Target

ROWS_TO_COMPARE = 200  # to see whether an estimator predicts its most probable class


class OwnEstimator(Spec):
    """It is not in the table of classifiers, because it cannot be asked for by name."""

    name, definition = "estimator", "an estimator that was supplied by the user"
    has_kernel = False

    def predict(self, target: Target, fits: Fits, **settings: Any) -> Predictions:
        raise NotImplementedError("A user's estimator has no kernel.")

    def cost(self, load: Workload, **settings: Any) -> Cost:
        """Nothing is known of it, so assume that it takes as long as a tree."""
        return Cost(0.0, 5e-9 * load.n_train_values * load.depth)

    def behaves_as(self, settings: Settings) -> None:
        return None

    def fit_estimator(self, library: str, training: TrainingSet, **settings: Any) -> Any:
        """Fit a fresh, seeded copy of ``settings["estimator"]``, with the weights and patients.

        No row is ever given twice, since its copies could fall on both sides of a split that the
        estimator makes for itself. One that takes no weights has its probabilities reweighted or,
        if it does not decide by those, is given fewer of the lighter rows.
        """
        estimator, xp = settings["estimator"], training.xp
        weighs_classes = any(
            key.endswith("class_weight") and value for key, value in _parameters(estimator).items()
        )
        if training.sample_weight is None or weighs_classes:
            return _fitted(estimator, training)
        if keyword := _keyword_for("sample_weight", estimator):
            return _fitted(estimator, training, **{keyword: training.weights})
        if hasattr(estimator, "predict_proba"):
            thinned, factors = _thinned(training, within_classes=True)
            model, some = _fitted(estimator, thinned), thinned.features[:ROWS_TO_COMPARE]
            most_probable = xp.asarray(model.predict_proba(some)).argmax(axis=1)
            if (xp.asarray(model.predict(some)) == most_probable).all():
                return Reweighted(xp, model, factors)
        return _fitted(estimator, _thinned(training, within_classes=False)[0])


@dataclass(frozen=True)
class Reweighted:
    """An estimator that was fitted without class weights, which Bayes' rule applies afterwards."""

    xp: Any
    model: Any
    factors: Array

    def predict_proba(self, test: Array) -> Array:
        odds = self.xp.asarray(self.model.predict_proba(test)) * self.factors
        return odds / odds.sum(axis=1, keepdims=True)

    def predict(self, test: Array) -> Array:
        return self.predict_proba(test).argmax(axis=1)


def library_of(estimator: Any) -> str:
    """Return ``cuml`` if an estimator, or the last step of a pipeline, is cuML's."""
    final = estimator.steps[-1][1] if hasattr(estimator, "steps") else estimator
    packages = {base.__module__.partition(".")[0] for base in type(final).__mro__}
    return "cuml" if "cuml" in packages else "sklearn"


def _parameters(model: Any) -> dict[str, Any]:
    return model.get_params() if hasattr(model, "get_params") else {}


def _fitted(estimator: Any, training: TrainingSet, **options: Array) -> Any:
    from sklearn.base import clone, is_regressor

    model, name = clone(estimator, safe=False), type(estimator).__name__
    if hasattr(model, "__sklearn_tags__") and is_regressor(model):
        raise InputError(f"{name} is a regressor. Give a classifier.")
    for key, value in _parameters(model).items():
        if key.endswith("random_state") and value is None:
            model.set_params(**{key: training.seed})
    patients = training.patients if training.xp is np else training.patients.get()
    split_by_patient(model, _parameters(model), patients)
    if keyword := _keyword_for("groups", model):
        options[keyword] = training.patients
    try:
        model.fit(training.features, training.labels, **options)
        model.predict(training.features[:1])  # kNN, for one, objects to few rows only here
    except ValueError as error:
        raise InputError(
            f"{name} failed on a subset of {len(patients)} rows: {error} "
            "If it needs more rows, give larger `sizes`."
        ) from error
    return model


def _keyword_for(parameter: str, model: Any) -> str | None:
    """Return the keyword of `fit` that takes a value for each row to the final estimator, if any.

    Pipelines and searches over settings pass such keywords on, unless the user has turned on
    scikit-learn's metadata routing.
    """
    from sklearn import get_config
    from sklearn.utils.validation import has_fit_parameter

    if has_fit_parameter(model, parameter):
        return parameter
    if get_config()["enable_metadata_routing"]:
        return None
    if hasattr(model, "steps"):
        name, final = model.steps[-1]
        return (keyword := _keyword_for(parameter, final)) and f"{name}__{keyword}"
    is_search = hasattr(model, "param_grid") or hasattr(model, "param_distributions")
    return _keyword_for(parameter, model.estimator) if is_search else None


def _thinned(training: TrainingSet, within_classes: bool) -> tuple[TrainingSet, Array]:
    """Keep each row with a chance in proportion to its weight.

    With `within_classes`, weights are compared only within a class, so class weights drop no row.
    Also return, for each class, the weight that each of its kept rows stands for.
    """
    xp, labels, weights = training.xp, training.labels, training.weights
    start, kept, factors = np.random.default_rng(training.seed).random(), [], []
    for label in range(int(labels.max()) + 1):
        rows = xp.flatnonzero(labels == label)
        chances = weights[rows] / (weights[rows] if within_classes else weights).max()
        passed = xp.floor(xp.cumsum(chances) + start)  # even steps through the weights
        is_kept = xp.diff(passed, prepend=0) > 0
        kept.append(rows[is_kept] if is_kept.any() else rows[:1])
        factors.append(float(weights[rows].sum()) / len(kept[-1]))
    rows = xp.sort(xp.concatenate(kept))
    thinned = replace(
        training,
        features=training.features[rows],
        labels=labels[rows],
        weights=xp.ones(len(rows)),
        patients=training.patients[rows],
    )
    return thinned, xp.asarray(factors)
