"""k nearest neighbours, whose votes carry the rows' weights."""

from dataclasses import dataclass
from types import MappingProxyType
from typing import Any

from gpucurve.classifiers import SPECS
from gpucurve.classifiers.spec import Classifier, Setting, Spec, TrainingSet
from gpucurve.classifiers.workload import Cost, Workload
from gpucurve_kernels.fits import Fits, Predictions
from gpucurve_kernels.fitted import Neighbours
from gpucurve_kernels.lanes import Array
from gpucurve_kernels.neighbours import TIED, predict_knn
from gpucurve_kernels.target import Target


@SPECS.add
class NearestNeighbours(Spec):
    name, definition = "knn", "k nearest neighbours"
    settings = MappingProxyType({"k": Setting(3, most=1000)})
    fitted_type = Neighbours

    def predict(self, target: Target, fits: Fits, **settings: Any) -> Predictions:
        return predict_knn(target, fits, **settings)

    def cost(self, load: Workload, **settings: Any) -> Cost:
        return Cost(load.n_distances * (1e-9 + 5e-11 * load.n_features), 2e-8 * load.n_test)

    def sklearn(self, training: TrainingSet, **settings: Any) -> Any:
        from sklearn.neighbors import KNeighborsClassifier

        return KNeighborsClassifier(min(settings["k"], len(training.labels)))

    def cuml(self, training: TrainingSet, **settings: Any) -> Any:
        from cuml.neighbors import KNeighborsClassifier

        # "auto" would switch to another index at two or three features.
        k = min(settings["k"], len(training.labels))
        return KNeighborsClassifier(n_neighbors=k, algorithm="brute", output_type="cupy")

    def fit_estimator(self, library: str, classifier: Classifier, training: TrainingSet) -> Any:
        labels = training.labels
        index = getattr(self, library)(training, **classifier.settings)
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
