"""cuML's versions of the built-in classifiers, with the settings that make them ours."""

import functools
from importlib.util import find_spec
from typing import Any

from gpucurve.classifiers import Classifier
from gpucurve.engines.estimators import EstimatorEngine
from gpucurve.engines.targets import INSTALL, Unavailable, cuda_target
from gpucurve_kernels.lanes import Array
from gpucurve_kernels.svm.rbf import MAX_SMO_STEPS
from gpucurve_kernels.trees.bins import N_BINS


def cuml_engine() -> EstimatorEngine:
    """Return the engine, or raise `Unavailable`. cuML itself is imported at the first fit."""
    if not _installed():
        raise Unavailable(f"It needs cuml. {INSTALL.format(extra='cuml')}")
    return EstimatorEngine("cuml", cuda_target(), make_cuml)


@functools.cache
def _installed() -> bool:
    return find_spec("cuml") is not None


def make_cuml(classifier: Classifier, train: Array, seed: int) -> Any:
    """Return an estimator whose answers stay on the device."""
    from cuml.ensemble import RandomForestClassifier
    from cuml.neighbors import KNeighborsClassifier
    from cuml.svm import SVC

    settings, (n_rows, n_features) = classifier.settings, train.shape
    if classifier.kind == "knn":
        # "auto" would switch to another index at two or three features.
        k = min(settings["k"], n_rows)
        return KNeighborsClassifier(n_neighbors=k, algorithm="brute", output_type="cupy")
    if classifier.kind.startswith("svm"):
        # cuML's "scale" divides by zero on constant data, and differs from pair to pair of classes.
        variance = float(train.var())
        return SVC(
            C=settings["C"],
            kernel=classifier.kind.removeprefix("svm-"),
            gamma=settings.get("gamma") or (1 / (n_features * variance) if variance else 1.0),
            decision_function_shape="ovo",
            max_iter=MAX_SMO_STEPS,  # its linear kernel can run for very long on hard labels
            output_type="cupy",
        )
    # cuML has no single tree, but a forest of one that sees every row and feature is close.
    forest = classifier.kind == "forest"
    return RandomForestClassifier(
        n_estimators=settings["trees"] if forest else 1,
        split_criterion="gini" if forest else "entropy",
        bootstrap=forest,
        max_features="sqrt" if forest else None,
        max_depth=None,
        n_bins=min(N_BINS, n_rows),
        random_state=seed,
        output_type="cupy",
    )
