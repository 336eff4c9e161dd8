"""The `cpu` and `cuda` engines: all of a stack's fits in a few kernel launches."""

from dataclasses import dataclass

from gpucurve.classifiers.spec import Classifier
from gpucurve.errors import InputError
from gpucurve_kernels.fits import Fits, Predictions
from gpucurve_kernels.target import CPU, Target


@dataclass(frozen=True)
class KernelEngine:
    name: str
    target: Target

    def predict(self, classifier: Classifier, fits: Fits) -> Predictions:
        try:
            return classifier.predict(classifier.spec.learner(self.target), fits)
        except ArithmeticError as error:
            raise InputError(
                f"{error} Or use `engine='sklearn'`, whose solver has more digits."
            ) from error


CPU_ENGINE = KernelEngine("cpu", CPU)
