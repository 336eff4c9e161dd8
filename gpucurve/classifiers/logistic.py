"""Logistic regression with an L2 penalty, and with the lasso's L1 penalty."""

import functools
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import Any

from gpucurve.classifiers import SPECS
from gpucurve.classifiers.spec import Setting, Spec, TrainingSet
from gpucurve.classifiers.tuning import PAST_THE_BEST, Grid, Learner, Settings
from gpucurve.classifiers.workload import Cost, Workload
from gpucurve_kernels.fits import Fits, Predictions
from gpucurve_kernels.fitted import Coefficients, Fitted
from gpucurve_kernels.lanes import Array
from gpucurve_kernels.logistic import regression
from gpucurve_kernels.logistic.solver import solver_for
from gpucurve_kernels.logits import count_logits
from gpucurve_kernels.target import Target

TIGHT = 1e-6  # the libraries' default tolerances leave some predictions unsettled


class Penalised(Spec):
    """What the two penalties share.

    Unless C is given, it is tuned over the `multiples` of `regression.unit_of_c`. Such candidates
    have ``relative=True``, and each fit and inner fold works out the unit from its own rows.
    """

    is_lasso: bool
    multiples: tuple[float, ...]
    penalty: str
    unit: str
    settings = MappingProxyType({"C": Setting(None, 1e-12, 1e6, automatic="tuned")})
    fitted_type = Coefficients
    gives_shares, gives_logits = False, True

    def predict(self, target: Target, fits: Fits, **settings: Any) -> Predictions:
        return self.learner(target).predict_chosen(fits, [settings], 0)

    def fit(self, target: Target, fits: Fits, **settings: Any) -> Fitted:
        return Coefficients.fit(target, fits, settings["C"], self.is_lasso)

    def learner(self, target: Target) -> Learner:
        return AlongThePath(**vars(super().learner(target)), is_lasso=self.is_lasso)

    def grid(self, settings: Settings) -> Grid:
        grid = super().grid(settings)
        if settings["C"] is not None:
            return grid
        return Grid(grid.selections, [{"C": it, "relative": True} for it in self.multiples], True)

    def for_one_fit(self, target: Target, fits: Fits, **settings: Any) -> Settings:
        unit = _unit(target, fits, settings, self.is_lasso)
        return {"C": settings["C"] * float(target.xp.asarray(unit).sum())}

    def untuned(self, settings: Settings, load: Workload) -> Settings:
        return {**settings, "C": settings["C"] or self.usual_c(load)}

    @abstractmethod
    def usual_c(self, load: Workload) -> float:
        """Return a strong penalty for standardised features, which suits a weak signal."""

    def cost_of_grid(self, load: Workload, grid: Grid) -> Cost:
        return self.cost_of_path(load) if grid.is_path else super().cost_of_grid(load, grid)

    @abstractmethod
    def cost_of_path(self, load: Workload) -> Cost:
        """Estimate the time to tune C over `multiples`, and to fit the best."""

    def bytes_per_fit(self, n_rows: int, n_features: int, n_classes: int) -> int:
        return regression.bytes_per_fit(n_rows, n_features, n_classes, self.is_lasso)

    def fit_estimator(self, library: str, training: TrainingSet, **settings: Any) -> Any:
        """cuML scales its penalty by the number of rows, so give it weights that sum to that."""
        mean = float(training.weights.mean())
        training = replace(training, weights=training.weights / mean)
        return super().fit_estimator(library, training, C=settings["C"] * mean)

    def cuml(self, training: TrainingSet, **settings: Any) -> Any:
        from cuml.linear_model import LogisticRegression

        penalty = "l1" if self.is_lasso else "l2"
        return LogisticRegression(
            penalty=penalty, C=settings["C"], tol=TIGHT, max_iter=10_000, output_type="cupy"
        )

    def wording(self, **values: str | None) -> str:
        common = (
            f"logistic regression with {self.penalty} and an unpenalised intercept, multinomial "
            "for more than two classes"
        )
        if values["C"]:
            return f"{common}, with C = {values['C']}"
        return (
            f"{common}, with {len(self.multiples)} values of C from {self.multiples[0]:g} to "
            f"{self.multiples[-1]:,g} times {self.unit}, tried in order until the Brier score was "
            f"{PAST_THE_BEST - 1:.0%} above its lowest"
        )


@SPECS.add
class Logistic(Penalised):
    name, definition, is_lasso = "logistic", "logistic regression", False
    multiples = (0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000, 3000)
    penalty, unit = "an L2 penalty", "the reciprocal of the features' total variance"
    spreads_one_fit = True

    def usual_c(self, load: Workload) -> float:
        return 3 / load.n_features

    def cost(self, load: Workload, **settings: Any) -> Cost:
        each_column = 2e-10 * load.n_features + load.n_train * (4.4e-9 - 3.2e-9 * load.random_share)
        each_logit = 2.7e-6 + load.rank * each_column
        basis = 8e-10 * load.n_values + load.rank * (4e-11 * load.n_train_values + 7e-8 * load.rank)
        return Cost(basis, count_logits(load.n_classes) * each_logit)

    def cost_of_path(self, load: Workload) -> Cost:
        each_row = 3.7e-7 - 2.9e-7 * load.random_share + 5.5e-9 * load.rank
        each_fit = 8.3e-6 + count_logits(load.n_classes) * (1.5e-5 + load.n_train * each_row)
        return Cost(2.1e-9 * load.n_values + 1.3e-7 * load.rank**2, each_fit)

    def sklearn(self, training: TrainingSet, **settings: Any) -> Any:
        from sklearn.linear_model import LogisticRegression

        return LogisticRegression(alpha=1 / settings["C"], tol=TIGHT, max_iter=10_000)


@SPECS.add
class Lasso(Penalised):
    name, definition, is_lasso = "lasso", "logistic regression with the lasso", True
    multiples = (1.5, 2, 3, 4.5, 7, 10, 16, 27, 50, 100)
    penalty, unit = "an L1 (lasso) penalty", "the largest that keeps no feature"
    selects_features = True

    def usual_c(self, load: Workload) -> float:
        """A feature is kept once it is about one standard error from having no effect."""
        return 2 / load.n_train**0.5

    def cost(self, load: Workload, **settings: Any) -> Cost:
        n_logits, n_rows, rank = count_logits(load.n_classes), load.n_train, load.rank
        # Under random labels, a penalty that nears the gradient's spread keeps few features.
        variance = n_rows * (load.n_classes - 1) / load.n_classes**2
        activity = 1 - load.random_share * max(1 - settings["C"] ** 2 * variance / 10, 0)
        if_random = 6e-10 * rank**1.5 * n_logits**0.5 * (n_rows + 100)
        solving = 1.1e-8 * n_logits * n_rows * rank + if_random * load.random_share
        each_fit = n_logits * (1e-6 + 3e-8 * load.n_features) + activity * solving
        return Cost(4e-6 + 4e-9 * load.n_train_values, each_fit)

    def cost_of_path(self, load: Workload) -> Cost:
        n_logits, n_rows, rank = count_logits(load.n_classes), load.n_train, load.rank
        always = n_logits * (2.7e-7 * n_rows * rank**0.5 + 1.9e-7 * load.n_features)
        if_true = 3.4e-5 + n_logits * rank * (1.4e-6 + 3.4e-8 * n_rows)
        if_true *= max(load.n_classes / 3, 1) ** 0.35
        if_random = 1.2e-5 + 1.2e-8 * n_rows * rank * load.n_classes
        each_fit = always + if_true + (if_random - if_true) * load.random_share
        return Cost(1.6e-8 * load.n_train_values, each_fit)

    def sklearn(self, training: TrainingSet, **settings: Any) -> Any:
        from sklearn.linear_model import LogisticRegression

        return LogisticRegression(
            alpha=1 / settings["C"], l1_ratio=1, solver="saga", tol=1e-4, max_iter=100_000,
            random_state=training.seed,
        )  # fmt: skip


@dataclass(frozen=True)
class AlongThePath(Learner):
    """Starts each C from the solution for the last, and gives each fit its own C at once."""

    is_lasso: bool

    def trials(self, fits: Fits) -> Callable[[Settings, Array], Array]:
        target = self.target
        solver = solver_for(target, fits, self.is_lasso)
        unit = functools.cache(lambda: regression.unit_of_c(target, fits, self.is_lasso))

        def chances(candidate: Settings, wanted: Array) -> Array:
            C = candidate["C"] * (unit() if "relative" in candidate else 1)
            solver.solve(C, regression.TOLERANCE_IN_FOLDS, wanted)
            return solver.chances()

        return chances

    def predict_chosen(
        self, fits: Fits, candidates: Sequence[Settings], chosen: Array
    ) -> Predictions:
        target, fits = self.target, fits.sharing()
        values = [candidate["C"] for candidate in candidates]
        C = values[0] if len(values) == 1 else target.xp.asarray(values, float)[chosen]
        C = C * _unit(target, fits, candidates[0], self.is_lasso)
        return regression.predict_logistic(target, fits, C, self.is_lasso)


def _unit(target: Target, fits: Fits, candidate: Settings, is_lasso: bool) -> Array:
    return regression.unit_of_c(target, fits, is_lasso) if "relative" in candidate else 1.0
