"""Rough costs of fits, for sizing stacks, choosing an engine and telling the time remaining."""

import math
from dataclasses import dataclass

from gpucurve.classifiers import OWN, Classifier
from gpucurve_kernels.svm.rbf import holds_gram


@dataclass(frozen=True, kw_only=True)
class Workload:
    """The shape of `n_batches` batches. The numbers of rows are those of the largest."""

    n_train: int
    n_test: int
    n_features: int
    n_classes: int
    n_labellings: int
    n_batches: int = 1

    def seconds_a_batch(self, classifier: Classifier, estimators: bool = False) -> float:
        """Return one core's time to within a small factor, with our kernels or with estimators."""
        n, d, others = self.n_train, self.n_features, self.n_classes - 1
        pairs, depth, shared = n * (n + self.n_test), math.log2(n + 1) * others**0.5, 0.0
        match classifier.kind:
            case "svm-linear":
                fit = 3e-8 * n * min(d, 30) * others
            case "svm-rbf":
                shared, fit = pairs * (8e-10 + 2e-11 * d), (7e-8 * n + 1.3e-10 * pairs) * others
            case "knn":
                shared, fit = pairs * (1e-9 + 5e-11 * d), 2e-8 * self.n_test
            case "forest":
                fit = 6e-9 * n * depth * d**0.5 * classifier.settings["trees"]
            case _:
                fit = 5e-9 * n * depth * d
        if estimators or classifier.kind == OWN:
            return self.n_labellings * (1e-3 + 50 * fit + 5 * shared)
        return shared + self.n_labellings * fit

    def parts(self, classifier: Classifier, estimators: bool) -> int:
        """Return into how many runs of labellings to cut a lone batch, for workers to share.

        With our kernels each run repeats the shared work, such as a Gram matrix, so runs are long.
        """
        shortest = (
            1
            if estimators
            else {"forest": 3, "tree": 12, "svm-linear": 12}.get(classifier.kind, 25)
        )
        by_time = int(self.seconds_a_batch(classifier, estimators) / 0.01)
        return max(1, min(self.n_labellings // shortest, by_time))

    def bytes_a_batch(self, classifier: Classifier) -> int:
        """Return the memory that grows with the number of batches in a stack."""
        n_rows = self.n_train + self.n_test
        total = 32 * n_rows * self.n_features + 10 * n_rows * self.n_labellings
        if classifier.kind.startswith("svm"):
            n_pairs = self.n_classes * (self.n_classes - 1) // 2
            total += 16 * self.n_train * self.n_labellings * n_pairs
            is_whole = holds_gram(self.n_train, self.n_labellings * n_pairs)
            if is_whole if classifier.kind == "svm-rbf" else self.n_train <= 3 * self.n_features:
                total += 4 * self.n_train**2
        return total + (2048 * self.n_features if classifier.kind == "forest" else 0)
