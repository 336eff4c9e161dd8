"""Support vector machines, with one class against one."""

import math
from types import MappingProxyType
from typing import Any

from gpucurve.classifiers import SPECS
from gpucurve.classifiers.spec import TINY, Setting, Spec, TrainingSet
from gpucurve.classifiers.workload import Cost, Workload
from gpucurve_kernels.fits import Fits, Predictions
from gpucurve_kernels.fitted import Planes, Support
from gpucurve_kernels.svm.linear import predict_linear, smo_budget
from gpucurve_kernels.svm.pairs import MAX_GRAM_ROWS
from gpucurve_kernels.svm.rbf import MAX_SMO_STEPS, SMALL_GRAM_ROWS, holds_gram, predict_rbf
from gpucurve_kernels.target import Target

PENALTY = Setting(1.0, TINY, 1e6)


class Svm(Spec):
    """What the linear and the Gaussian SVM share."""

    kernel: str
    gives_shares = False

    def sklearn(self, training: TrainingSet, **settings: Any) -> Any:
        from sklearn.svm import SVC

        gamma = settings.get("gamma") or "scale"
        return SVC(kernel=self.kernel, C=settings["C"], gamma=gamma, random_state=training.seed)

    def cuml(self, training: TrainingSet, **settings: Any) -> Any:
        from cuml.svm import SVC

        # cuML's "scale" divides by zero on constant data, and differs from pair to pair of classes.
        spread = training.features.shape[1] * float(training.features.var())
        return SVC(
            C=settings["C"],
            kernel=self.kernel,
            gamma=settings.get("gamma") or (1 / spread if spread else 1.0),
            decision_function_shape="ovo",
            # In MiB. By default each fit, however small, would take 1,024.
            cache_size=min(max(8 * len(training.labels) ** 2 / 2**20, 16), 1024),
            max_iter=MAX_SMO_STEPS,  # its linear kernel can run for very long on hard labels
            output_type="cupy",
        )

    def extra_bytes(self, load: Workload) -> int:
        n_problems = load.n_labellings * load.n_pairs
        return 4 * load.n_train**2 if self.holds_gram(load, n_problems) else 0

    def bytes_per_fit(self, n_rows: int, n_features: int, n_classes: int) -> int:
        return 8 * n_rows * n_classes * (n_classes - 1)

    def wording(self, **values: str | None) -> str:
        text = f"{self.definition}, one class against one, with C = {values['C']}"
        if "gamma" not in values:
            return text
        gamma = values["gamma"] or "1 / (the number of features x their variance)"
        return f"{text} and gamma = {gamma}"

    def holds_gram(self, load: Workload, n_problems: int) -> bool:
        return holds_gram(load.n_train, n_problems)


@SPECS.add
class LinearSvm(Svm):
    name, definition, kernel = "svm-linear", "linear support vector machine", "linear"
    settings = MappingProxyType({"C": PENALTY})
    fitted_type = Planes
    fewest_labellings = 12

    def predict(self, target: Target, fits: Fits, **settings: Any) -> Predictions:
        return predict_linear(target, fits, **settings)

    def cost(self, load: Workload, **settings: Any) -> Cost:
        n_rows, n_features, n_classes = load.n_train, load.n_features, load.n_classes
        solving = interior_point = 1.5e-10 * n_rows * n_classes * (n_features + 4) ** 2
        if smo_budget(n_rows, n_features, n_classes):
            steps = n_rows * math.sqrt(n_rows * n_classes / n_features)
            solving = steps * n_rows * (1.1e-9 + 5.6e-9 * load.random_share)
            solving += 1.3e-10 * load.n_train_values * load.n_pairs
            # Near two rows for each feature, random labels stop being separable and SMO slows.
            excess = min(max(2 * n_rows / n_classes / n_features - 1.7, 0), 1)
            solving += excess * interior_point * load.random_share
        voting = load.n_test * (2.5e-8 * n_classes + 8.4e-9 * load.n_pairs)
        return Cost(3.9e-9 * load.n_train_values, solving + voting)

    def holds_gram(self, load: Workload, n_problems: int) -> bool:
        return smo_budget(load.n_train, load.n_features, load.n_classes) > 0


@SPECS.add
class GaussianSvm(Svm):
    name, definition, kernel = "svm-rbf", "support vector machine with a Gaussian kernel", "rbf"
    settings = MappingProxyType(
        {"C": PENALTY, "gamma": Setting(None, TINY, 1e6, automatic="scale")}
    )
    fitted_type = Support
    spreads_one_fit = True

    def predict(self, target: Target, fits: Fits, **settings: Any) -> Predictions:
        return predict_rbf(target, fits, **settings)

    def cost(self, load: Workload, **settings: Any) -> Cost:
        gram = 2.6e-9 * load.n_values + load.n_distances * (5.6e-10 + 8.1e-12 * load.n_features)
        each_pair = 3.7e-8 * load.n_train + 1.5e-11 * load.n_distances
        each_pair *= (2 / load.n_classes) ** 0.15  # fewer of the rows take part
        return Cost(gram, load.n_pairs * each_pair + 1.1e-10 * load.n_train**2 * load.random_share)

    def may_solve_in_blocks(self, n_rows: int) -> bool:
        return n_rows >= SMALL_GRAM_ROWS

    def outgrows_kernel(self, load: Workload) -> str | None:
        is_too_large = load.n_train > MAX_GRAM_ROWS
        return f"more than {MAX_GRAM_ROWS:,} training rows" if is_too_large else None
