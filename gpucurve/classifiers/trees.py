"""Single decision trees, and the random forest."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from gpucurve.classifiers import SPECS
from gpucurve.classifiers.spec import Setting, Spec, TrainingSet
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

    def cost(self, load: Workload, **settings: Any) -> Cost:
        return Cost(0.0, 5e-9 * load.n_train * load.tree_depth * load.n_features)


@SPECS.add
class C45(SingleTree):
    name, definition = "c45", "C4.5 decision tree"
    settings = MappingProxyType({"min_leaf": Setting(2, 1e6), "confidence": Setting(0.25, 0.5)})
    libraries = ()

    def predict(self, target: Target, fits: Fits, **settings: Any) -> Predictions:
        return predict_c45(target, fits, **settings)


@SPECS.add
class EntropyTree(SingleTree):
    name, definition = "tree", "unpruned decision tree"
    fewest_labellings, cuml_is_exact = 12, False

    def predict(self, target: Target, fits: Fits, **settings: Any) -> Predictions:
        return predict_tree(target, fits)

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
    settings = MappingProxyType({"trees": Setting(100, most=10_000)})
    fitted_type = Trees
    fewest_labellings, cuml_is_exact, settings_for_check = 3, False, "trees=40"

    def predict(self, target: Target, fits: Fits, **settings: Any) -> Predictions:
        return predict_forest(target, fits, **settings)

    def fit(self, target: Target, fits: Fits, **settings: Any) -> Fitted:
        return Trees.fit_forest(target, fits, **settings)

    def cost(self, load: Workload, **settings: Any) -> Cost:
        each_tree = 6e-9 * load.n_train * load.tree_depth * load.n_features**0.5
        return Cost(0.0, each_tree * settings["trees"])

    def extra_bytes(self, load: Workload) -> int:
        return 8 * N_BINS * load.n_features

    def behaves_as(self, settings: Mapping[str, Any]) -> str:
        return self.name  # the number of trees hardly changes the shape of the curve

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
