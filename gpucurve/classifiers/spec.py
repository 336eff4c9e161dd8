"""What the rest of the package needs to know of a kind of classifier."""

import functools
import itertools
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from types import MappingProxyType
from typing import Any, NamedTuple

from gpucurve.classifiers import tuning
from gpucurve.classifiers.tuning import Grid, Learner, Settings
from gpucurve.classifiers.workload import Cost, Workload, cost_of_selection
from gpucurve_kernels.fits import Fits, Predictions
from gpucurve_kernels.fitted import Fitted, Selected
from gpucurve_kernels.folds import N_FOLDS
from gpucurve_kernels.lanes import Array
from gpucurve_kernels.target import Target


class Setting(NamedTuple):
    """A number from `least` to `most`, or a list of such numbers to tune over.

    It must be whole if `least` is an int. A default of None is worked out from the data, and is
    written as the word `automatic`. Tuning breaks ties towards the simplest model, which has the
    lowest value unless `higher_is_simpler`.
    """

    default: float | None
    least: float
    most: float
    automatic: str | None = None
    higher_is_simpler: bool = False

    @property
    def is_whole(self) -> bool:
        return isinstance(self.least, int)


TINY = 1e-30  # the least value of a setting that need only be positive

SELECT = Setting(None, 1, 1e9, automatic="all")
"""Every classifier takes `select`. It is among a classifier's settings only where it was given."""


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
    """One kind of classifier: its settings, its kernel, its estimators, its cost and its wording.

    Apart from `grid`, `describe` and `behaves_as`, its methods take one candidate of the grid: a
    single value for each setting. `Classifier` adds selection and tuning.

    Attributes
    ----------
    name : str
        As users type it.
    definition : str
        Its name in plain words.
    settings : mapping of str to Setting
    fitted_type : type
        What `fit` returns, which a model file is read into.
    libraries : tuple of str
        The engines that have an estimator for it. On any other, its kernel runs.
    fewest_labellings : int
        The fewest labellings to give one task. Each task repeats the work that labellings share.
    spreads_one_fit : bool
        Whether most of a single fit's work is spread over a GPU, and not left to one warp.
    gives_shares : bool
        Whether its scores are shares that sum to 1, and not decision values or logits.
    gives_logits : bool
        Whether its scores are those of `gpucurve_kernels.logits`.
    selects_features : bool
        Whether it leaves out features by itself. Its estimators then need ``coef_``.
    """

    name: str
    definition: str
    settings: Mapping[str, Setting] = MappingProxyType({})
    fitted_type: Any = None
    libraries: tuple[str, ...] = ("sklearn", "cuml")
    fewest_labellings = 25
    has_kernel, spreads_one_fit = True, False
    gives_shares, gives_logits, selects_features = True, False, False
    cuml_is_exact = True  # false if cuML's estimator is only similar to the kernel
    settings_for_check = ""  # for the quick check of a GPU against the CPU

    @abstractmethod
    def predict(self, target: Target, fits: Fits, **settings: Any) -> Predictions:
        """Fit every subset under every labelling with the kernel, and predict the test rows."""

    def fit(self, target: Target, fits: Fits, **settings: Any) -> Fitted:
        """Fit one subset under one labelling, and return what it takes to score rows later."""
        return self.fitted_type.fit(target, fits, **settings)

    def learner(self, target: Target) -> Learner:
        """Return the kernel in the form that tuning uses."""
        return Learner(target, functools.partial(self.predict, target), self.gives_shares)

    def grid(self, settings: Settings) -> Grid:
        """Return every combination of the settings' values."""
        values = {key: self._simplest_first(key, value) for key, value in settings.items()}
        selections = values.pop("select", [None])
        combinations = itertools.product(*values.values())
        return Grid(selections, [dict(zip(values, it, strict=True)) for it in combinations])

    def for_one_fit(self, target: Target, fits: Fits, **settings: Any) -> Settings:
        """Return a candidate as a user would give it, for one subset under one labelling."""
        return settings

    @abstractmethod
    def cost(self, load: Workload, **settings: Any) -> Cost:
        """Estimate the kernel's time on one core."""

    def cost_of_grid(self, load: Workload, grid: Grid) -> Cost:
        """Estimate the kernel's time to cross-validate the candidates, and to fit those chosen."""
        inner = replace(
            load, n_train=load.n_train * (N_FOLDS - 1) // N_FOLDS + 1, n_test=load.n_train
        )
        total = 5e-8 * load.n_train
        for candidate in grid.candidates:
            shared, final_fit = self.cost(load, **candidate)
            scoring = 1e-8 * load.n_train * load.n_classes
            total += N_FOLDS * (self.cost(inner, **candidate).each_fit + scoring) + final_fit
        return Cost(shared * (1 + len(grid.candidates) / 2), total)

    def extra_bytes(self, load: Workload) -> int:
        """Return the kernel's memory for one subset, beyond the rows and `bytes_per_fit`."""
        return 0

    def bytes_per_fit(self, n_rows: int, n_features: int, n_classes: int) -> int:
        """Return the kernel's memory for each labelling of a subset."""
        return 0

    def may_solve_in_blocks(self, n_rows: int) -> bool:
        """Return whether its kernel may need the block solver, which has a GPU check of its own."""
        return False

    def outgrows_kernel(self, load: Workload) -> str | None:
        """Return the reason, if a job is so large that cuML's estimator is the better choice."""
        return None

    def sklearn(self, training: TrainingSet, **settings: Any) -> Any:
        """Return scikit-learn's version, unfitted."""
        raise NotImplementedError

    def cuml(self, training: TrainingSet, **settings: Any) -> Any:
        """Return cuML's version, unfitted. Its predictions stay on the device."""
        raise NotImplementedError

    def fit_estimator(self, library: str, training: TrainingSet, **settings: Any) -> Any:
        """Return the fitted estimator of one of `libraries`."""
        estimator = getattr(self, library)(training, **settings)
        return estimator.fit(
            training.features, training.labels, sample_weight=training.sample_weight
        )

    def untuned(self, settings: Settings, load: Workload) -> Settings:
        """Return quick, fixed settings to stand in for any that are tuned by default."""
        return settings

    def behaves_as(self, settings: Settings) -> str | None:
        """Return the kind whose learning curves the forecast's prior may assume for it."""
        return self.name if settings == self.defaults else None

    @property
    def defaults(self) -> dict[str, Any]:
        return {key: setting.default for key, setting in self.settings.items()}

    @property
    def all_settings(self) -> dict[str, Setting]:
        return {**self.settings, "select": SELECT}

    def written(self, key: str, value: Any) -> str:
        """Return a setting's value as a user would type it."""
        if isinstance(value, Sequence):
            return "/".join(self.written(key, one) for one in value)
        return str(self.all_settings[key].automatic) if value is None else f"{value:g}"

    def wording(self, **values: str | None) -> str:
        """Return the full definition, given each setting in words; None where it is automatic."""
        return self.definition

    def describe(self, settings: Settings) -> str:
        """Return the definition with its settings, selection and tuning, for a methods section."""
        values = {key: _in_words(value) for key, value in settings.items()}
        n_kept, grid = values.pop("select", None), self.grid(settings)
        clauses = [self.wording(**values)]
        if n_kept:
            where = "each training set and inner fold" if grid.is_tuned else "each training set"
            clauses.append(f"on the {n_kept} features with the highest F statistic in {where}")
        if grid.is_tuned:
            tuned = [
                "the number of features" if key == "select" else key
                for key, value in settings.items()
                if isinstance(value, Sequence) or (grid.is_path and value is None)
            ]
            clauses.append(
                f"{' and '.join(tuned)} chosen within each training set by the lowest Brier score "
                f"in {N_FOLDS}-fold cross-validation split by patient, or the middle value "
                "where too few patients could be held out"
            )
        return "; ".join(clauses)

    def _simplest_first(self, key: str, value: Any) -> list[Any]:
        if not isinstance(value, Sequence):
            return [value]
        return sorted(value, reverse=self.all_settings[key].higher_is_simpler)


@dataclass(frozen=True)
class Classifier:
    """A kind of classifier with a value for each of its settings, or a user's own estimator."""

    name: str
    spec: Spec
    settings: Settings = field(default_factory=dict)
    estimator: Any = None

    @property
    def kind(self) -> str:
        return self.spec.name

    @property
    def selects_features(self) -> bool:
        """Whether its `Predictions` say which features it kept."""
        return self.spec.selects_features or "select" in self.settings

    @functools.cached_property
    def grid(self) -> Grid:
        return self.spec.grid(self.settings)

    def predict(self, learner: Learner, fits: Fits) -> Predictions:
        """Select, tune, fit and predict every subset under every labelling."""
        _, n_rows, n_features = fits.train.shape
        n_kept = min(self.grid.selections[-1] or n_features, n_features)
        bytes_per_fit = self.spec.bytes_per_fit(n_rows, n_kept, fits.n_classes)
        return tuning.predict(learner, fits, self.grid, bytes_per_fit)

    def fit(self, target: Target, fits: Fits) -> tuple[Fitted, dict[str, float]]:
        """Fit one subset under one labelling. Return the model and the tuned settings."""
        spec, grid, fits = self.spec, self.grid, fits.sharing()
        places = tuning.choose(spec.learner(target), fits, grid)
        selection, candidate = (target.to_host(place).item() for place in places)
        fits, features = tuning.select(target, fits, n_kept := grid.selections[selection])
        settings = spec.for_one_fit(target, fits, **grid.candidates[candidate])
        fitted = spec.fit(target, fits, **settings)
        if features is not None:
            fitted = Selected(target.to_host(features[0, 0]), fitted)
        used = {**settings, "select": n_kept}
        return fitted, {key: used[key] for key in self.settings if used[key] != self.settings[key]}

    def untuned(self, load: Workload) -> "Classifier":
        return replace(self, settings=self.spec.untuned(self.settings, load))

    def seconds(self, load: Workload, with_estimators: bool = False) -> float:
        """Estimate one core's time for one subset under all its labellings."""
        total, n_sets = 0.0, 1 + N_FOLDS * self.grid.is_tuned
        for n_kept in self.grid.selections:
            if n_kept and n_kept < load.n_features:
                # With features of its own, no fit shares any work with another.
                shared, ranking = cost_of_selection(load, n_kept)
                own = self._cost(replace(load, n_features=n_kept), with_estimators)
                each_fit = own.each_fit + n_sets * ranking + (1 + n_sets) / 2 * own.shared
            else:
                shared, each_fit = self._cost(load, with_estimators)
            total += shared + load.n_labellings * each_fit
        return total

    def _cost(self, load: Workload, with_estimators: bool) -> Cost:
        spec, grid = self.spec, self.grid
        if spec.has_kernel and not with_estimators and grid.is_tuned:
            return spec.cost_of_grid(load, grid)
        shared, each_fit = spec.cost(load, **grid.candidates[-1])
        if spec.has_kernel and not with_estimators:
            return Cost(shared, each_fit)
        n_fits = 1 + N_FOLDS * len(grid.candidates) * grid.is_tuned
        return Cost(0.0, n_fits * (1e-3 + 50 * each_fit + 5 * shared))

    def n_bytes(self, load: Workload) -> int:
        """Estimate the memory for one subset under all its labellings."""
        n_rows = load.n_train + load.n_test
        for_rows = n_rows * (32 * load.n_features + 10 * load.n_labellings)
        per_fit = self.spec.bytes_per_fit(load.n_train, load.n_features, load.n_classes)
        return for_rows + self.spec.extra_bytes(load) + load.n_labellings * per_fit

    def n_parts(self, load: Workload, with_estimators: bool) -> int:
        """Return into how many runs of labellings to cut one subset, for workers to share."""
        shortest = 1 if with_estimators else self.spec.fewest_labellings
        by_time = int(self.seconds(load, with_estimators) / 0.01)
        return max(1, min(load.n_labellings // shortest, by_time))


def _in_words(value: Any) -> str | None:
    if not isinstance(value, Sequence):
        return None if value is None else f"{value:,.12g}"
    *others, last = (f"{one:,.12g}" for one in value)
    return f"{', '.join(others)} or {last}"
