"""Support vector machines, with one class against one."""

from types import MappingProxyType
from typing import Any

from gpucurve.classifiers import SPECS
from gpucurve.classifiers.spec import Setting, Spec, TrainingSet
from gpucurve.classifiers.workload import Cost, Workload
from gpucurve_kernels.fits import Fits, Predictions
from gpucurve_kernels.fitted import Planes, Support
from gpucurve_kernels.svm.linear import predict_linear
from gpucurve_kernels.svm.pairs import MAX_GRAM_ROWS
from gpucurve_kernels.svm.rbf import MAX_SMO_STEPS, holds_gram, predict_rbf
from gpucurve_kernels.target import Target

PENALTY = Setting(1.0, most=1e6)


class Svm(Spec):
    """What the two kernels share."""

    kernel: str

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
            max_iter=MAX_SMO_STEPS,  # its linear kernel can run for very long on hard labels
            output_type="cupy",
        )

    def extra_bytes(self, load: Workload) -> int:
        n_problems = load.n_labellings * load.n_classes * (load.n_classes - 1) // 2
        for_gram = 4 * load.n_train**2 if self.holds_gram(load, n_problems) else 0
        return 16 * load.n_train * n_problems + for_gram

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
        return Cost(0.0, 3e-8 * load.n_train * min(load.n_features, 30) * (load.n_classes - 1))

    def holds_gram(self, load: Workload, n_problems: int) -> bool:
        return load.n_train <= 3 * load.n_features


@SPECS.add
class GaussianSvm(Svm):
    name, definition, kernel = "svm-rbf", "support vector machine with a Gaussian kernel", "rbf"
    settings = MappingProxyType({"C": PENALTY, "gamma": Setting(None, 1e6, automatic="scale")})
    fitted_type = Support

    def predict(self, target: Target, fits: Fits, **settings: Any) -> Predictions:
        return predict_rbf(target, fits, **settings)

    def cost(self, load: Workload, **settings: Any) -> Cost:
        each_pair = 7e-8 * load.n_train + 1.3e-10 * load.n_distances
        gram = load.n_distances * (8e-10 + 2e-11 * load.n_features)
        return Cost(gram, each_pair * (load.n_classes - 1))

    def outgrows_kernel(self, load: Workload) -> str | None:
        is_too_large = load.n_train > MAX_GRAM_ROWS
        return f"more than {MAX_GRAM_ROWS:,} training rows" if is_too_large else None
