"""The options that name classifiers."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from gpucurve.classifiers import DEFAULT_CLASSIFIERS, SPECS
from gpucurve.errors import InputError, listing
from gpucurve.options.fields import Options, option

if TYPE_CHECKING:
    from gpucurve.classifiers.spec import Classifier


def _several(name: str, wanted: Any) -> tuple["Classifier", ...]:
    from gpucurve.classifiers.parsing import parse_classifiers

    return parse_classifiers(wanted)


def _one_that_can_be_saved(name: str, wanted: Any) -> "Classifier":
    from gpucurve.classifiers.parsing import parse_classifier

    if (classifier := parse_classifier(wanted)).spec.fitted_type is None:
        raise InputError(
            f"{classifier.name} could be saved only by pickling it. Choose from {listing(SPECS)}."
        )
    return classifier


@dataclass(frozen=True, kw_only=True)
class ClassifiersToStudy(Options):
    title = "classifiers"

    classifiers: tuple["Classifier", ...] | None = option(
        None,
        "The classifiers to compare, or all. Settings follow a colon, as in knn:k=7:select=10, and "
        "several values, as in svm-rbf:C=0.3/1/10, are tuned. In Python, also "
        "scikit-learn estimators, and mappings from names to those. The default is "
        f"{DEFAULT_CLASSIFIERS}, and for the paper protocol the paper's four.",
        choices=SPECS,
        check=_several,
    )

    def or_else(self, default: str) -> tuple["Classifier", ...]:
        return self.classifiers or _several("classifiers", default)


@dataclass(frozen=True, kw_only=True)
class ClassifierToTrain(Options):
    title = "training"

    classifier: "Classifier | None" = option(
        None,
        "The classifier, with any settings, as in svm-rbf:C=10. The default is boost for pixels "
        "that masks label, and otherwise svm-rbf.",
        choices=SPECS,
        check=_one_that_can_be_saved,
    )

    def or_else(self, default: str) -> "Classifier":
        return self.classifier or _one_that_can_be_saved("classifier", default)
