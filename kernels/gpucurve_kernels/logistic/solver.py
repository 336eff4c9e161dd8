"""Solve all the logistic regressions of a stack together.

Each minimises ``sum(weight * log loss) + penalty / C``. The penalty is half the sum of the squared
coefficients or, for the lasso, the sum of their absolute values. The intercept is not penalised.

In each round one matrix product gives all the fits' gradients, a kernel chooses each fit's
direction, and another kernel moves along it. A fit that is solved is left alone, so its answer does
not depend on the others.
"""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from gpucurve_kernels.fits import Fits
from gpucurve_kernels.lanes import Array, Scalar, float32
from gpucurve_kernels.logistic import lasso
from gpucurve_kernels.logistic.basis import Basis, own_features, principal_components
from gpucurve_kernels.logistic.line_search import step_many_logits, step_one_logit
from gpucurve_kernels.logistic.ridge import ridge_directions
from gpucurve_kernels.logistic.state import (
    CHANCES,
    CHANGES,
    COEFFICIENTS,
    DIRECTION,
    GRADIENT,
    LAST_SIZE,
    LOGITS,
    PENALTY,
    RESIDUALS,
    WEIGHT,
    State,
)
from gpucurve_kernels.logits import ABSENT, as_logits, class_logits, class_totals
from gpucurve_kernels.target import Target

# Few fits need more than 50 rounds. Those that need these have almost no penalty and classes that
# can be separated, so that their coefficients creep outwards while their predictions stay the same.
MOST_ROUNDS = 2000


class Solver(ABC):
    """The fits of a stack. Each `solve` starts from the last solution, at first the intercepts."""

    def __init__(self, target: Target, fits: Fits, basis: Basis) -> None:
        xp, n_fits, max_train = target.xp, fits.n_fits, fits.labels.shape[2]
        self._target, self._basis, self._max_train = target, basis, max_train
        totals = class_totals(target, fits)
        self._n_present = (totals > 0).sum(axis=2)
        self._starts = as_logits(class_logits(xp, totals)[..., None]).reshape(n_fits, -1)
        n_logits, (_, n_columns, n_rows) = self._starts.shape[1], basis.columns.shape
        self._state = state = State(
            labels=xp.zeros((n_fits, n_rows), np.uint8),
            weights=target.zeros((n_fits, n_rows), np.float32),
            rows=target.zeros((4, n_fits, n_logits, n_rows), np.float32),
            columns=target.zeros((4, n_fits, n_logits, n_columns), np.float32),
            numbers=xp.zeros((n_fits, LAST_SIZE + 1), np.float32),
            is_unsolved=xp.ones(n_fits, np.uint8),
        )
        # The whole objective is divided by the mean weight, to stay within the range of a float32.
        self._scale = fits.n_train[:, None] / totals.sum(axis=2)
        state.labels[:, :max_train] = fits.labels.reshape(n_fits, -1)
        weights = state.weights.reshape(*fits.seeds.shape, n_rows)[..., :max_train]
        xp.multiply(fits.weights, self._scale[..., None], out=weights, casting="same_kind")
        state.numbers[:, WEIGHT] = fits.n_train.repeat(fits.seeds.shape[1])
        state.rows[LOGITS] = self._starts[..., None]
        state.columns[COEFFICIENTS, :, :, 0] = self._starts
        self._n_teams, space = target.scratch(n_fits, rows=(np.float32, 3, n_rows))
        self._step: tuple[Any, ...] = (step_one_logit, self._n_teams, state)
        if n_logits > 1:
            self._step = (step_many_logits, self._n_teams, state, space["rows"])
        self._n_rows = n_rows
        target.launch(*self._step, loop=n_rows)

    def solve(self, C: Array, tolerance: float, wanted: Array = True) -> None:
        """Solve the `wanted` fits. It and `C` are (n_subsets, n_labellings), or one for all."""
        xp, state = self._target.xp, self._state
        state.numbers[:, PENALTY] = (self._scale / C).reshape(-1)
        state.numbers[:, LAST_SIZE] = 0
        state.is_unsolved[:] = ((self._n_present > 1) & wanted).reshape(-1)
        residuals, gradient = map(self._by_subset, (state.rows[RESIDUALS], state.columns[GRADIENT]))
        rows = self._basis.columns.swapaxes(1, 2)
        for _ in range(MOST_ROUNDS):
            xp.matmul(residuals, rows, out=gradient)
            if not self._choose_directions(float32(tolerance)):
                break
            self._target.launch(*self._step, loop=self._n_rows)

    def chances(self) -> Array:
        """Return the training rows' probabilities, (n_fits, n_logits, max_train)."""
        return self._state.rows[CHANCES, :, :, : self._max_train]

    def coefficients(self) -> tuple[Array, Array]:
        """Return the coefficients and the intercepts.

        They are (n_subsets, n_labellings * n_logits, n_features), and the same with 1 feature.
        """
        found = self._basis.of_features(self._by_subset(self._state.columns[COEFFICIENTS]))
        intercepts = self._intercepts().reshape(len(found), -1, 1)
        return found, intercepts - found @ self._basis.centre.swapaxes(1, 2)

    @abstractmethod
    def _choose_directions(self, tolerance: Scalar) -> bool:
        """Set each unsolved fit's direction and changes. Return whether any is still unsolved."""

    def _any_is_unsolved(self) -> bool:
        return bool(np.count_nonzero(self._target.to_host(self._state.is_unsolved)))

    def _intercepts(self) -> Array:
        return self._state.columns[COEFFICIENTS, :, :, 0]

    def _by_subset(self, plane: Array) -> Array:
        return plane.reshape(len(self._scale), -1, plane.shape[2])


class RidgeSolver(Solver):
    """With an L2 penalty."""

    def __init__(self, target: Target, fits: Fits) -> None:
        super().__init__(target, fits, basis := fits.once(principal_components, target))
        self._factors = (basis.scales**2).astype(np.float32)
        self._direction = self._by_subset(self._state.columns[DIRECTION])
        self._changes = self._by_subset(self._state.rows[CHANGES])
        if fits.n_classes > 2:
            # Where two classes are present, the model is the one with a single logit. A softmax
            # would split each coefficient between two logits, which halves its penalty.
            self._scale *= 1 + (self._n_present == 2)

    def _choose_directions(self, tolerance: Scalar) -> bool:
        target, state = self._target, self._state
        target.launch(ridge_directions, self._n_teams, state, self._factors, tolerance)
        if is_unsolved := self._any_is_unsolved():
            target.xp.matmul(self._direction, self._basis.columns, out=self._changes)
        return is_unsolved


class LassoSolver(Solver):
    """With an L1 penalty."""

    def __init__(self, target: Target, fits: Fits) -> None:
        super().__init__(target, fits, basis := fits.once(own_features, target))
        n_logits, (_, n_columns, n_rows) = self._starts.shape[1], basis.columns.shape
        self._n_lasso_teams, arrays = target.scratch(
            fits.n_fits,
            members=(np.uint32, 2, n_logits * n_columns),
            values=(np.float32, lasso.SEARCH + 1, n_logits * n_columns),
            weighted=(np.float32, n_logits, n_rows),
            moves=(np.float32, 2, n_logits + 1, n_rows),
        )
        self._factors, self._space = basis.scales.astype(np.float32), lasso.Space(**arrays)

    def _choose_directions(self, tolerance: Scalar) -> bool:
        self._target.launch(
            lasso.lasso_directions, self._n_lasso_teams,
            self._state, self._factors, tolerance, self._basis.columns, self._space,
            loop=self._n_rows,
        )  # fmt: skip
        return self._any_is_unsolved()

    def _intercepts(self) -> Array:
        """At the optimum, the odds between two classes that use no feature are their weights'.

        Making that exact lets classes of equal weight tie, where the solver's error would choose.
        """
        xp, starts, intercepts = self._target.xp, self._starts, super()._intercepts()
        if starts.shape[1] == 1:
            return intercepts
        is_plain = ~self._state.columns[COEFFICIENTS, :, :, 1:].any(axis=2) & (starts > ABSENT)
        shifts = ((intercepts - starts) * is_plain).sum(axis=1, keepdims=True)
        shifts /= xp.maximum(is_plain.sum(axis=1, keepdims=True), 1)
        return xp.where(is_plain, starts + shifts, intercepts)


def solver_for(target: Target, fits: Fits, is_lasso: bool) -> Solver:
    return (LassoSolver if is_lasso else RidgeSolver)(target, fits)
