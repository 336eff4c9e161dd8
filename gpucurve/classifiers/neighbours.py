"""k nearest neighbours, whose votes carry the rows' weights."""

from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import Any

from gpucurve.classifiers import SPECS
from gpucurve.classifiers.spec import Setting, Spec, TrainingSet
from gpucurve.classifiers.tuning import Grid
from gpucurve.classifiers.workload import Cost, Workload
from gpucurve_kernels.fits import Fits, Predictions
from gpucurve_kernels.fitted import Neighbours
from gpucurve_kernels.lanes import Array
from gpucurve_kernels.neighbours import TIED, predict_knn
from gpucurve_kernels.target import Target


@SPECS.add
class NearestNeighbours(Spec):
    name, definition = "knn", "k nearest neighbours"
    settings = MappingProxyType({"k": Setting(3, 1, 1000, higher_is_simpler=True)})
    fitted_type = Neighbours
    spreads_one_fit = True

    def predict(self, target: Target, fits: Fits, **settings: Any) -> Predictions:
        return predict_knn(target, fits, **settings)

    def cost(self, load: Workload, **settings: Any) -> Cost:
        each_row = 1.2e-7 + load.n_train * (9e-10 + 3.5e-11 * load.n_features)
        votes = load.n_test * (1.2e-9 * min(settings["k"], load.n_train) + 5e-10 * load.n_classes)
        return Cost(6.5e-10 * load.n_values + each_row * load.n_test, votes)

    def cost_of_grid(self, load: Workload, grid: Grid) -> Cost:
        """Each candidate searches anew, and its folds together predict each training row once."""
        both = replace(load, n_test=load.n_train + load.n_test)
        shared, votes = map(
            sum, zip(*(self.cost(both, **it) for it in grid.candidates), strict=True)
        )
        scoring = 5e-8 + 1e-8 * load.n_classes * len(grid.candidates)
        return Cost(shared, votes + scoring * load.n_train)

    def sklearn(self, training: TrainingSet, **settings: Any) -> Any:
        from sklearn.neighbors import KNeighborsClassifier

        return KNeighborsClassifier(min(settings["k"], len(training.labels)))

    def cuml(self, training: TrainingSet, **settings: Any) -> Any:
        from cuml.neighbors import KNeighborsClassifier

        # "auto" would switch to another index at two or three features.
        k = min(settings["k"], len(training.labels))
        return KNeighborsClassifier(n_neighbors=k, algorithm="brute", output_type="cupy")

    def wording(self, **values: str | None) -> str:
        return f"{self.definition} by Euclidean distance, with k = {values['k']}"

    def fit_estimator(self, library: str, training: TrainingSet, **settings: Any) -> Any:
        labels = training.labels
        index = getattr(self, library)(training, **settings)
        ballots = training.xp.eye(int(labels.max()) + 1)[labels] * training.weights[:, None]
        return WeightedVote(index.fit(training.features, labels), ballots)


@dataclass(frozen=True)
class WeightedVote:
    """The libraries' kNN estimators take no weights, so they only find the neighbours."""

    index: Any
    ballots: Array

    def predict_proba(self, test: Array) -> Array:
        votes = self.ballots[self.index.kneighbors(test, return_distance=False)].sum(axis=1)
        return votes / votes.sum(axis=1, keepdims=True)

    def predict(self, test: Array) -> Array:
        shares = self.predict_proba(test)
        return (shares * TIED >= shares.max(axis=1, keepdims=True)).argmax(axis=1)
