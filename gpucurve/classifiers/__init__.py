"""The built-in classifiers. To add one, add a module with a subclass of `Spec`, and its kernel."""

from typing import TYPE_CHECKING

from gpucurve.options.kinds import Kinds

if TYPE_CHECKING:
    from gpucurve.classifiers.spec import Spec

DEFAULT_CLASSIFIERS = "svm-rbf,logistic,lasso"
MAX_CLASSES = 64

SPECS: "Kinds[Spec]" = Kinds(
    "classifier", __name__, first=("svm-linear", "svm-rbf", "knn", "c45", "tree", "forest")
)
