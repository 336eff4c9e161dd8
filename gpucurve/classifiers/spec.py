"""What the rest of the package needs to know of a kind of classifier."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, NamedTuple

from gpucurve.classifiers.workload import Cost, Workload
from gpucurve_kernels.fits import Fits, Predictions
from gpucurve_kernels.fitted import Fitted
from gpucurve_kernels.lanes import Array
from gpucurve_kernels.target import Target


class Setting(NamedTuple):
    """A number above 0 and up to `most`. It must be whole if its default is an int.

    A default of None is worked out from the data, and is written as the word `automatic`.
    """

    default: float | None
    most: float
    automatic: str | None = None


@dataclass(frozen=True, kw_only=True)
class TrainingSet:
    """What an estimator is fitted to. The arrays are those of `xp`, and `labels` has no gaps."""

    xp: Any
    features: Array
    labels: Array
    weights: Array
    patients: Array
    seed: int

    @property
    def sample_weight(self) -> Array | None:
        """The weights, or None if they are all 1."""
        return self.weights if (self.weights != 1).any() else None


class Spec(ABC):
    """One kind of classifier: its settings, its kernel, its estimator twins, its cost and its name.

    Attributes
    ----------
    name : str
        As users type it.
    definition : str
        As it is written in a methods paragraph.
    settings : mapping of str to Setting
    fitted_type : type
        What `fit` returns, which a model file is read into.
    libraries : tuple of str
        The engines that have an estimator for it. On any other, its kernel runs.
    fewest_labellings : int
        The fewest labellings that are worth a task of their own, since each task repeats the work
        that they share.
    """

    name: str
    definition: str
    settings: Mapping[str, Setting] = MappingProxyType({})
    fitted_type: Any = None
    libraries: tuple[str, ...] = ("sklearn", "cuml")
    fewest_labellings = 25
    has_kernel = True
    cuml_is_exact = True  # false if cuML's estimator is only similar to the kernel
    settings_for_check = ""  # for the quick check of a GPU against the CPU

    @abstractmethod
    def predict(self, target: Target, fits: Fits, **settings: Any) -> Predictions:
        """Fit every subset under every labelling with the kernel, and predict the test rows."""

    def fit(self, target: Target, fits: Fits, **settings: Any) -> Fitted:
        """Fit one subset under one labelling, and return what it takes to score rows later."""
        return self.fitted_type.fit(target, fits, **settings)

    @abstractmethod
    def cost(self, load: Workload, **settings: Any) -> Cost:
        """Estimate the kernel's time on one core."""

    def extra_bytes(self, load: Workload) -> int:
        """Return the kernel's memory for one subset, beyond the rows and their labels."""
        return 0

    def outgrows_kernel(self, load: Workload) -> str | None:
        """Return the reason, if a job is so large that cuML's estimator is the better choice."""
        return None

    def sklearn(self, training: TrainingSet, **settings: Any) -> Any:
        """Return scikit-learn's version, unfitted."""
        raise NotImplementedError

    def cuml(self, training: TrainingSet, **settings: Any) -> Any:
        """Return cuML's version, unfitted. Its predictions stay on the device."""
        raise NotImplementedError

    def fit_estimator(self, library: str, classifier: "Classifier", training: TrainingSet) -> Any:
        """Return the fitted estimator of one of `libraries`."""
        estimator = getattr(self, library)(training, **classifier.settings)
        return estimator.fit(
            training.features, training.labels, sample_weight=training.sample_weight
        )

    def behaves_as(self, settings: Mapping[str, Any]) -> str | None:
        """Return the kind whose learning curves the forecast's prior may assume for it."""
        return self.name if settings == self.defaults else None

    @property
    def defaults(self) -> dict[str, Any]:
        return {key: setting.default for key, setting in self.settings.items()}

    def written(self, key: str, value: Any) -> str:
        """Return a setting's value as a user would type it."""
        return str(self.settings[key].automatic) if value is None else f"{value:g}"

    def describe(self, settings: Mapping[str, Any]) -> str:
        """Return the definition with its settings, for a methods paragraph."""
        values = (f"{key} = {self.written(key, value)}" for key, value in settings.items())
        return ", ".join([self.definition, *values])


@dataclass(frozen=True)
class Classifier:
    """A kind of classifier with a value for each of its settings, or a user's own estimator."""

    name: str
    spec: Spec
    settings: Mapping[str, Any] = field(default_factory=dict)
    estimator: Any = None

    @property
    def kind(self) -> str:
        return self.spec.name

    def seconds(self, load: Workload, with_estimators: bool = False) -> float:
        """Estimate one core's time for one subset under all its labellings."""
        shared, each_fit = self.spec.cost(load, **self.settings)
        if with_estimators or not self.spec.has_kernel:
            return load.n_labellings * (1e-3 + 50 * each_fit + 5 * shared)
        return shared + load.n_labellings * each_fit

    def n_bytes(self, load: Workload) -> int:
        """Estimate the memory for one subset under all its labellings."""
        n_rows = load.n_train + load.n_test
        for_rows = n_rows * (32 * load.n_features + 10 * load.n_labellings)
        return for_rows + self.spec.extra_bytes(load)

    def n_parts(self, load: Workload, with_estimators: bool) -> int:
        """Return into how many runs of labellings to cut one subset, for workers to share."""
        shortest = 1 if with_estimators else self.spec.fewest_labellings
        by_time = int(self.seconds(load, with_estimators) / 0.01)
        return max(1, min(load.n_labellings // shortest, by_time))
