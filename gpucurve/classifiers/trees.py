"""Single decision trees, and the random forest."""

import math
from types import MappingProxyType
from typing import Any

from gpucurve.classifiers import SPECS
from gpucurve.classifiers.spec import Setting, Spec, TrainingSet
from gpucurve.classifiers.tuning import Settings
from gpucurve.classifiers.workload import Cost, Workload
from gpucurve_kernels.fits import Fits, Predictions
from gpucurve_kernels.fitted import Fitted, Trees
from gpucurve_kernels.target import Target
from gpucurve_kernels.trees.bins import N_BINS
from gpucurve_kernels.trees.forest import predict_forest
from gpucurve_kernels.trees.single import predict_c45, predict_tree


class SingleTree(Spec):
    """What the pruned and the unpruned tree share."""

    fitted_type = Trees

    def fit(self, target: Target, fits: Fits, **settings: Any) -> Fitted:
        return Trees.fit_single(target, fits, **settings)


@SPECS.add
class C45(SingleTree):
    name, definition = "c45", "C4.5 decision tree"
    settings = MappingProxyType(
        {
            "min_leaf": Setting(2, 1, 1e6, higher_is_simpler=True),
            "confidence": Setting(0.25, 1e-12, 0.5),
        }
    )
    libraries = ()

    def predict(self, target: Target, fits: Fits, **settings: Any) -> Predictions:
        return predict_c45(target, fits, **settings)

    def cost(self, load: Workload, **settings: Any) -> Cost:
        """On random labels of many rows, C4.5 stops early if there are only two classes."""
        each_level, beyond_two = load.n_train_values * load.depth, math.log2(load.n_classes - 1)
        each_fit = 2e-6 + 1.1e-8 * min(load.n_train, 256) * load.n_features
        each_fit += each_level * (3.8e-10 + 2.5e-10 * load.depth * beyond_two)
        pruning = 6e-9 * load.n_train * load.depth * load.n_features**0.5 * beyond_two
        return Cost(2.3e-9 * each_level, each_fit + pruning * load.random_share)

    def wording(self, **values: str | None) -> str:
        return (
            f"{self.definition} with at least {values['min_leaf']} rows a leaf, pruned at a "
            f"confidence of {values['confidence']}"
        )


@SPECS.add
class EntropyTree(SingleTree):
    name, definition = "tree", "unpruned decision tree"
    fewest_labellings, cuml_is_exact = 12, False

    def predict(self, target: Target, fits: Fits, **settings: Any) -> Predictions:
        return predict_tree(target, fits)

    def cost(self, load: Workload, **settings: Any) -> Cost:
        each_value = 8e-10 * load.depth * math.log2(load.n_classes)
        each_value += 5e-9 if load.n_classes > 2 else 0
        each_fit = 7.4e-9 * load.n_train * load.depth**2 + each_value * load.n_train_values
        return Cost(2.3e-9 * load.n_values, each_fit)

    def wording(self, **values: str | None) -> str:
        return f"{self.definition}, split by information gain"

    def sklearn(self, training: TrainingSet, **settings: Any) -> Any:
        from sklearn.tree import DecisionTreeClassifier

        return DecisionTreeClassifier(criterion="entropy", random_state=training.seed)

    def cuml(self, training: TrainingSet, **settings: Any) -> Any:
        """cuML has no single tree, but a forest of one that sees every row and feature is close."""
        return _cuml_forest(
            training, n_estimators=1, split_criterion="entropy", bootstrap=False, max_features=None
        )


@SPECS.add
class RandomForest(Spec):
    name, definition = "forest", "random forest"
    settings = MappingProxyType({"trees": Setting(100, 1, 10_000)})
    fitted_type = Trees
    fewest_labellings, cuml_is_exact, settings_for_check = 3, False, "trees=40"

    def predict(self, target: Target, fits: Fits, **settings: Any) -> Predictions:
        return predict_forest(target, fits, **settings)

    def fit(self, target: Target, fits: Fits, **settings: Any) -> Fitted:
        return Trees.fit_forest(target, fits, **settings)

    def cost(self, load: Workload, **settings: Any) -> Cost:
        each_feature = 1e-9 * math.log2(load.n_classes) + (8.5e-10 if load.n_classes > 2 else 0)
        each_level = load.n_train * (4.6e-9 + each_feature * load.n_features**0.5)
        each_level += 1e-9 * load.n_test * load.random_share
        return Cost(3e-9 * load.n_values, settings["trees"] * load.depth * each_level)

    def extra_bytes(self, load: Workload) -> int:
        return 8 * N_BINS * load.n_features

    def behaves_as(self, settings: Settings) -> str | None:
        """The number of trees hardly changes the shape of the curve."""
        return None if "select" in settings else self.name

    def wording(self, **values: str | None) -> str:
        return (
            f"{self.definition} of {values['trees']} unpruned Gini trees on bootstrap samples, "
            "each split choosing among the square root of the number of features, "
            f"on up to {N_BINS} bins of each"
        )

    def sklearn(self, training: TrainingSet, **settings: Any) -> Any:
        from sklearn.ensemble import RandomForestClassifier

        return RandomForestClassifier(settings["trees"], random_state=training.seed)

    def cuml(self, training: TrainingSet, **settings: Any) -> Any:
        return _cuml_forest(
            training, n_estimators=settings["trees"], split_criterion="gini", bootstrap=True,
            max_features="sqrt",
        )  # fmt: skip


def _cuml_forest(training: TrainingSet, **shape: Any) -> Any:
    from cuml.ensemble import RandomForestClassifier

    return RandomForestClassifier(
        max_depth=None,
        n_bins=min(N_BINS, len(training.labels)),
        random_state=training.seed,
        output_type="cupy",
        **shape,
    )
