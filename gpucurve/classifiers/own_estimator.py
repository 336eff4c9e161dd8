"""A user's own scikit-learn or cuML estimator, which runs in its own library on any engine."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gpucurve.classifiers.spec import Classifier, Spec, TrainingSet
from gpucurve.classifiers.workload import Cost, Workload
from gpucurve.errors import InputError
from gpucurve_kernels.fits import Fits, Predictions
from gpucurve_kernels.lanes import Array
from gpucurve_kernels.target import Target


class OwnEstimator(Spec):
    """It is not in the table of classifiers, because it cannot be asked for by name."""

    name, definition = "estimator", "an estimator that was supplied by the user"
    has_kernel = False

    def predict(self, target: Target, fits: Fits, **settings: Any) -> Predictions:
        raise NotImplementedError("A user's estimator has no kernel.")

    def cost(self, load: Workload, **settings: Any) -> Cost:
        """Nothing is known of it, so assume that it takes as long as a tree."""
        return Cost(0.0, 5e-9 * load.n_train * load.tree_depth * load.n_features)

    def behaves_as(self, settings: Mapping[str, Any]) -> None:
        return None

    def fit_estimator(self, library: str, classifier: Classifier, training: TrainingSet) -> Any:
        """Fit a fresh, seeded copy. If it takes no weights, resample the rows by them."""
        from sklearn.base import clone, is_regressor
        from sklearn.utils.validation import has_fit_parameter

        model = clone(classifier.estimator, safe=False)
        if hasattr(model, "__sklearn_tags__") and is_regressor(model):
            raise InputError(f"{classifier.name} is a regressor. Give a classifier.")
        parameters = model.get_params() if hasattr(model, "get_params") else {}
        for key, value in parameters.items():
            if key.endswith("random_state") and value is None:
                model.set_params(**{key: training.seed})
        weighs_classes = any(it.endswith("class_weight") and parameters[it] for it in parameters)
        weights = None if weighs_classes else training.sample_weight
        features, labels, options = training.features, training.labels, {}
        if weights is not None and has_fit_parameter(model, "sample_weight"):
            options["sample_weight"] = weights
        elif weights is not None:
            rows = _resample(training)
            features, labels = features[rows], labels[rows]
        try:
            model.fit(features, labels, **options)
            model.predict(features[:1])  # kNN, for one, objects to few rows only here
        except ValueError as error:
            raise InputError(
                f"{classifier.name} failed on a subset of {len(features)} rows: {error} "
                "If it needs more rows, give larger `sizes`."
            ) from error
        return model


def library_of(estimator: Any) -> str:
    """Return ``cuml`` if an estimator, or the last step of a pipeline, is cuML's."""
    final = estimator.steps[-1][1] if hasattr(estimator, "steps") else estimator
    packages = {base.__module__.partition(".")[0] for base in type(final).__mro__}
    return "cuml" if "cuml" in packages else "sklearn"


def _resample(training: TrainingSet) -> Array:
    """Draw as many rows as there are, at even steps through their weights, class by class."""
    xp, n_rows = training.xp, len(training.labels)
    order = xp.argsort(training.labels)
    edges = xp.cumsum(training.weights[order])
    steps = (xp.arange(n_rows) + np.random.default_rng(training.seed).random()) / n_rows
    return xp.sort(order[xp.searchsorted(edges, steps * edges[-1])])
