"""The `cpu` and `cuda` engines: all of a stack's fits in a few kernel launches."""

from collections.abc import Callable
from dataclasses import dataclass

from gpucurve.classifiers import Classifier
from gpucurve.errors import InputError
from gpucurve_kernels.fits import Answers, Fits
from gpucurve_kernels.neighbours import predict_knn
from gpucurve_kernels.svm.linear import predict_linear
from gpucurve_kernels.svm.rbf import predict_rbf
from gpucurve_kernels.target import CPU, Target
from gpucurve_kernels.trees.forest import predict_forest
from gpucurve_kernels.trees.single import predict_c45, predict_tree

PREDICTORS: dict[str, Callable[..., Answers]] = {
    "svm-linear": predict_linear,
    "svm-rbf": predict_rbf,
    "knn": predict_knn,
    "c45": predict_c45,
    "tree": predict_tree,
    "forest": predict_forest,
}


@dataclass(frozen=True)
class KernelEngine:
    name: str
    target: Target

    def predict(self, classifier: Classifier, fits: Fits) -> Answers:
        try:
            return PREDICTORS[classifier.kind](self.target, fits, **classifier.settings)
        except ArithmeticError as error:
            raise InputError(
                f"{error} Or use engine 'sklearn', whose solver has more digits."
            ) from error


CPU_ENGINE = KernelEngine("cpu", CPU)
