"""Gradient-boosted trees."""

from types import MappingProxyType
from typing import Any

from gpucurve.classifiers import SPECS
from gpucurve.classifiers.spec import TINY, Setting, Spec, TrainingSet
from gpucurve.classifiers.workload import Cost, Workload
from gpucurve_kernels.fits import Fits, Predictions
from gpucurve_kernels.fitted import BoostedTrees, Fitted
from gpucurve_kernels.logits import count_logits
from gpucurve_kernels.target import Target
from gpucurve_kernels.trees.bins import N_BINS
from gpucurve_kernels.trees.boosted_tree import Rules, automatic_min_leaf
from gpucurve_kernels.trees.boosting import predict_boost
from gpucurve_kernels.trees.histograms import FEWEST_IN_GROUP


@SPECS.add
class Boost(Spec):
    name, definition = "boost", "gradient-boosted trees"
    settings = MappingProxyType(
        {
            "trees": Setting(100, 1, 10_000),
            "rate": Setting(0.1, TINY, 1),
            "leaves": Setting(31, 2, 256),
            "min_leaf": Setting(None, 1, 1e6, automatic="auto", higher_is_simpler=True),
        }
    )
    fitted_type = BoostedTrees
    libraries = ("sklearn",)
    gives_shares, gives_logits = False, True
    fewest_labellings, settings_for_check = 3, "trees=5"

    def predict(self, target: Target, fits: Fits, **settings: Any) -> Predictions:
        return predict_boost(target, fits, _rules(**settings))

    def fit(self, target: Target, fits: Fits, **settings: Any) -> Fitted:
        return BoostedTrees.fit(target, fits, _rules(**settings))

    def cost(self, load: Workload, **settings: Any) -> Cost:
        min_leaf = settings["min_leaf"] or automatic_min_leaf(load.n_train)
        n_leaves = min(settings["leaves"], load.n_train // min_leaf)
        width = -(-load.n_features // FEWEST_IN_GROUP) * FEWEST_IN_GROUP
        n_cells = n_leaves * min(load.n_train, N_BINS) * width
        each_tree = load.n_train * (3e-8 + 1e-9 * width)
        each_tree += n_cells * (1.3e-10 + 3.8e-11 * load.random_share)
        n_trees = settings["trees"] * count_logits(load.n_classes)
        return Cost(2.9e-9 * load.n_train_values * load.depth, n_trees * each_tree)

    def extra_bytes(self, load: Workload) -> int:
        return 8 * N_BINS * load.n_features

    def sklearn(self, training: TrainingSet, **settings: Any) -> Any:
        from sklearn.ensemble import HistGradientBoostingClassifier

        return HistGradientBoostingClassifier(
            max_iter=settings["trees"],
            learning_rate=settings["rate"],
            max_leaf_nodes=settings["leaves"],
            min_samples_leaf=settings["min_leaf"] or automatic_min_leaf(len(training.labels)),
            early_stopping=False,
            random_state=training.seed,
        )

    def wording(self, **values: str | None) -> str:
        rows = (
            f"{values['min_leaf']} rows" if values["min_leaf"] else "a tenth of the rows (2 to 20)"
        )
        return (
            f"{self.definition} with the log loss, on up to {N_BINS} bins of each feature: "
            f"{values['trees']} rounds at a learning rate of {values['rate']}, with up to "
            f"{values['leaves']} leaves a tree and at least {rows} in a leaf"
        )


def _rules(trees: int, rate: float, leaves: int, min_leaf: int | None) -> Rules:
    return Rules(trees, float(rate), leaves, min_leaf or 0)
