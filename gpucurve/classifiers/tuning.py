"""Feature selection and tuning, around any classifier on any engine.

Both see the training subset alone. Where they are combined, features are selected anew in each
inner fold, so that the held-out patients have no say in them.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gpucurve_kernels.fits import Fits, Predictions
from gpucurve_kernels.folds import N_FOLDS, InnerFolds
from gpucurve_kernels.lanes import Array
from gpucurve_kernels.parts import in_parts
from gpucurve_kernels.selection import best_features, narrowed, widened
from gpucurve_kernels.target import Target

TIED = 1e-3  # a candidate must lower the loss by this share to beat a simpler one
PAST_THE_BEST = 1.15  # a path ends at a loss this many times its lowest

Settings = Mapping[str, Any]


class Grid(NamedTuple):
    """The candidates that tuning chooses from, simplest first. With one of each, there is none.

    Attributes
    ----------
    selections : sequence of int or None
        How many features to keep. None keeps them all.
    candidates : sequence of mappings
        A single value for each of the other settings.
    is_path : bool
        Whether the candidates weaken a penalty step by step, so that the rest can be skipped once
        they overfit.
    """

    selections: Sequence[int | None]
    candidates: Sequence[Settings]
    is_path: bool = False

    @property
    def is_tuned(self) -> bool:
        return len(self.selections) * len(self.candidates) > 1


@dataclass(frozen=True)
class Learner:
    """One kind of classifier on one engine. A subclass may know quicker ways to tune it.

    Attributes
    ----------
    predict : callable
        Takes `Fits`, and a candidate's settings as keywords.
    gives_shares : bool
        Whether its scores are probabilities already. If not, their softmax is taken.
    """

    target: Target
    predict: Callable[..., Predictions]
    gives_shares: bool

    def trials(self, fits: Fits) -> Callable[[Settings, Array], Array]:
        """Return a function that fits a candidate, and gives what `InnerFolds.losses` takes.

        It is called with each candidate in order, and with a mask of the fits whose probabilities
        are still wanted.
        """
        xp = self.target.xp

        def chances(candidate: Settings, wanted: Array) -> Array:
            found = xp.ascontiguousarray(self.predict(fits, **candidate).scores.swapaxes(1, 2))
            if not self.gives_shares:
                found = xp.exp(found - found.max(axis=1, keepdims=True))
                found /= found.sum(axis=1, keepdims=True)
            return found[:, 1:] if fits.n_classes == 2 else found

        return chances

    def predict_chosen(
        self, fits: Fits, candidates: Sequence[Settings], chosen: Array
    ) -> Predictions:
        """Predict with each fit's own candidate. `chosen` is (n_subsets, n_labellings)."""
        return _by_choice(self.target, chosen, lambda it: self.predict(fits, **candidates[it]))


def predict(learner: Learner, fits: Fits, grid: Grid, bytes_per_fit: int) -> Predictions:
    """Select, tune, fit and predict. `bytes_per_fit` is the learner's own memory for each fit."""
    if not grid.is_tuned and grid.selections[0] is None:
        return learner.predict(fits, **grid.candidates[0])
    (_, n_rows, n_features), n_classes = fits.train.shape, fits.n_classes
    bytes_per_fit += n_rows * (16 + 8 * n_classes)
    if n_kept := min(grid.selections[-1] or 0, n_features):
        bytes_per_fit += 24 * n_kept * (n_rows + fits.test.shape[1]) + 16 * n_features * n_classes
    bytes_per_fit *= N_FOLDS if grid.is_tuned else 1
    return in_parts(learner.target, fits, bytes_per_fit, lambda it: _predict(learner, it, grid))


def choose(learner: Learner, fits: Fits, grid: Grid) -> tuple[Array, Array]:
    """Return each fit's places in `grid.selections` and in `grid.candidates`.

    The lowest Brier score on the held-out patients wins. Where too few patients or classes can be
    held out, the middle ones are taken.
    """
    xp, shape = learner.target.xp, fits.seeds.shape
    selection = xp.full(shape, (len(grid.selections) - 1) // 2)
    candidate = xp.full(shape, (len(grid.candidates) - 1) // 2)
    if not grid.is_tuned:
        return selection, candidate
    folds, best = InnerFolds(xp, fits), xp.full(shape, np.inf)
    for outer, n_kept in enumerate(grid.selections):
        inner_fits = select(learner.target, folds.fits, n_kept)[0]
        chances = learner.trials(inner_fits)
        wanted, lowest = folds.is_usable, xp.full(shape, np.inf)
        for inner, settings in enumerate(grid.candidates):
            if not wanted.any():
                break
            in_folds = xp.tile(wanted, (1, N_FOLDS)).reshape(inner_fits.seeds.shape)
            losses = folds.losses(chances(settings, in_folds))
            is_best = wanted & (losses < (1 - TIED) * best)
            best = xp.where(is_best, losses, best)
            selection = xp.where(is_best, outer, selection)
            candidate = xp.where(is_best, inner, candidate)
            if grid.is_path:
                lowest = xp.minimum(lowest, losses)
                wanted = wanted & (losses <= PAST_THE_BEST * lowest)
    return selection, candidate


def select(target: Target, fits: Fits, n_kept: int | None) -> tuple[Fits, Array]:
    """Return the fits with only their best features, and those features; None if all are kept."""
    if n_kept is None or n_kept >= fits.train.shape[2]:
        return fits, None
    features = best_features(target, fits, n_kept)
    return narrowed(target.xp, fits, features), features


def _predict(learner: Learner, fits: Fits, grid: Grid) -> Predictions:
    target, xp, fits = learner.target, learner.target.xp, fits.sharing()
    selection, candidate = choose(learner, fits, grid)

    def with_selection(place: int) -> Predictions:
        some, features = select(target, fits, n_kept := grid.selections[place])
        found = learner.predict_chosen(some, grid.candidates, candidate.reshape(some.seeds.shape))
        if features is not None:
            return widened(xp, fits, features, found)
        if n_kept and not found.selected.size:
            return found._replace(selected=xp.ones(fits.train.shape[::2], np.uint8))
        return found

    return _by_choice(target, selection, with_selection)


def _by_choice(target: Target, chosen: Array, predict: Callable[[int], Predictions]) -> Predictions:
    """Call `predict` for each number in `chosen`, and take each fit's answer from its own."""
    first, *others = np.unique(target.to_host(chosen)).tolist()
    whole, where = predict(first), target.xp.where
    n_scored = len(whole.scores) // len(chosen)
    for number in others:
        part, is_own = predict(number), chosen == number
        whole = Predictions(
            where(is_own[..., None], part.classes, whole.classes),
            where(is_own[:, :n_scored].reshape(-1, 1, 1), part.scores, whole.scores),
            where(is_own[:, :1], part.selected, whole.selected),
        )
    return whole
