"""Fit the priors to measured tasks."""

import functools
import zlib
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from gpucurve.classifiers import DEFAULT_CLASSIFIERS
from gpucurve.curves.choice import chances_of_leading
from gpucurve.curves.evidence import PilotShape, to_arcsine, weigh
from gpucurve.curves.forecast import centres, laws_by_least_squares, laws_with_prior
from gpucurve.curves.power_law import MIN_SIZES
from gpucurve.curves.prior import Prior
from gpucurve.curves.prior_terms import (
    KINDS,
    POOLED,
    PROBES,
    Observed,
    contexts,
    scale_terms,
    shift_terms,
)

# The ridge penalty of each context, against a total weight of 1 a task. A coefficient that holds
# for only one kind of classifier needs more evidence than one that holds for all.
PENALTIES = np.repeat([0.1, 0.3, 1] + [5] * len(KINDS), 2)
# The scales' penalty is the first over the squared number of real families, or else the second.
SCALE_PENALTY, LEAST_SCALE_PENALTY = 0.3, 0.003
# A pilot's luck is shared by its classifiers, so the differences between them are this much surer.
CONTRAST = 4
# The weight of a whole data set, of a task cut from one, and of a made-up task.
TASK_WEIGHTS = {"tables": (3, 1, 0.5), "images": (6, 1.5, 0.5)}
NEAR_WEIGHT = 0.3  # of the sizes that are not beyond the pilot, for the intervals
BEYOND = (1.2, 25)  # times the pilot
# The shares of the truths that are left beyond the 80% and the 95% quantile: a margin for new data.
TAILS = {-1: (0.18, 0.035), 1: (0.15, 0.04)}
# A new data set can differ more than a few known ones do. Over their number, this widens intervals.
FEW_FAMILIES = 0.2
N_FOLDS, N_REWEIGHTINGS = 5, 1


@dataclass(frozen=True, eq=False)
class Case:
    """One pilot of a task in one metric, as the prior named `way` sees it, and the truth."""

    measured: object
    number: int
    metric: object
    way: str

    @property
    def task(self):
        return self.measured.task

    @property
    def run(self):
        return self.measured.runs[self.number]

    @functools.cached_property
    def names(self):
        return [classifier.name for classifier in self.measured.classifiers]

    @functools.cached_property
    def n_patients(self):
        return self.run.counts.times_tested.shape[1]

    @functools.cached_property
    def seen(self):
        run, classifiers, probes = self.run, self.measured.classifiers, None
        pilot = PilotShape(
            settings=run.settings,
            rows_per_patient=run.rows_per_patient,
            n_features=self.measured.n_features,
            is_pooled=self.task.is_pooled,
        )
        if self.way == "probed":
            counts = run.counts.of_classifiers([*map(self.names.index, PROBES)])
            probes = weigh(counts, self.metric, pilot)
        kinds = [one.spec.behaves_as(one.settings) for one in classifiers]
        return Observed(weigh(run.counts, self.metric, pilot), kinds, probes)

    @functools.cached_property
    def known(self):
        """The sizes at which the truth is known, and the true losses there."""
        sizes, truth = self.measured.sizes, self.measured.truth[self.metric.name]
        is_used = np.isfinite(truth[0]) & (sizes <= BEYOND[1] * self.n_patients)
        return sizes[is_used], truth[:, is_used]

    @functools.cached_property
    def is_beyond(self):
        return self.known[0] >= BEYOND[0] * self.n_patients

    @functools.cached_property
    def weights(self):
        """The weight of one classifier's forecast at each known size."""
        task = self.task
        weights = TASK_WEIGHTS["images" if task.group == "images" else "tables"]
        whole = weights[2 if task.family.startswith("synthetic") else 0 if task.scored else 1]
        shares = np.where(self.is_beyond, 1, NEAR_WEIGHT) / self.is_beyond.sum()
        return shares * whole / len(self.measured.runs) / len(self.names)

    @functools.cached_property
    def regression(self):
        """The inputs, with the true shift as a last column: (n_sizes, n_classifiers, n + 1)."""
        sizes, truth = (it[..., self.is_beyond] for it in self.known)
        terms = np.array([*shift_terms(self.seen).values()])
        inputs = np.einsum("tc,csx->sctx", terms, contexts(self.seen, sizes))
        shifts = (to_arcsine(truth) - self.seen.own.test[:, :1]).T
        return np.dstack([inputs.reshape(*shifts.shape, -1), shifts]).astype(np.float32)

    def laws(self, prior):
        """Where the paper would refuse for too few significant sizes, every size is fitted."""
        if prior.shift:
            return laws_with_prior(self.seen, prior)
        return self._paper_laws

    @functools.cached_property
    def _paper_laws(self):
        fitted = self.run.test.fitted & np.isfinite(self.seen.own.losses)
        return laws_by_least_squares(self.seen.own, fitted | (fitted.sum(1) < MIN_SIZES)[:, None])


def cases_of(corpus, metric, way):
    """A study that trains for the plain error informs only that metric's prior."""
    cases = (
        Case(measured, number, metric, way)
        for measured in corpus
        if metric.name in measured.truth
        and (not metric.balances_classes or measured.runs[0].settings.scored_by.balances_classes)
        for number, run in enumerate(measured.runs)
        if not metric.obstacle(run.counts)
    )
    return [it for it in cases if it.is_beyond.any() and (way != "paper" or all(it._paper_laws))]


def fold_of(case):
    return zlib.crc32(f"fold of {case.task.family}".encode()) % N_FOLDS


def fit_prior(cases):
    """The intervals are fitted to forecasts for families that the regression had not seen."""
    if cases[0].way == "paper":
        unshifted = Prior(shift={}, below={}, above={}, contrast={})
        return Prior(shift={}, **_scales(cases, [unshifted] * len(cases)))
    equations, names = _robust_equations(cases), shift_terms(cases[0].seen)

    def shift(without=None):
        solution = _solve(sum(own for fold, own in equations.items() if fold != without))
        return dict(zip(names, solution.reshape(len(names), -1), strict=True))

    held_out = {it: Prior(shift=shift(it), below={}, above={}, contrast={}) for it in equations}
    return Prior(shift=shift(), **_scales(cases, [held_out[fold_of(case)] for case in cases]))


def _robust_equations(cases):
    """Return each fold's normal equations, reweighted so that the fit is nearly to the median."""
    folds, solution = sorted(set(map(fold_of, cases))), None
    for _ in range(1 + N_REWEIGHTINGS):
        equations = {}
        for fold in folds:
            rows = np.vstack([_weighted_rows(it, solution) for it in cases if fold_of(it) == fold])
            equations[fold] = (rows.T @ rows)[:-1].astype(float)
        solution = np.append(_solve(sum(equations.values())), -1).astype(np.float32)
    return equations


def _weighted_rows(case, solution):
    rows, weights = case.regression, case.weights[case.is_beyond]
    if solution is not None:
        weights = weights * 0.06 / np.sqrt(((rows @ solution) ** 2).mean(axis=1) + 0.02**2)
    rows = CONTRAST * rows - (CONTRAST - 1) * rows.mean(axis=1, keepdims=True)
    return (rows * np.sqrt(weights, dtype=np.float32)[:, None, None]).reshape(-1, rows.shape[2])


def _solve(equations):
    penalties = np.resize(PENALTIES, len(equations))
    return np.linalg.solve(equations[:, :-1] + np.diag(penalties), equations[:, -1])


def _scales(cases, priors):
    terms, misses, weights, contests = [], [], [], []
    for case, prior in zip(cases, priors, strict=True):
        sizes, truth = case.known
        forecast = centres(case.seen.own, case.laws(prior), bool(prior.shift), sizes)
        named = scale_terms(case.seen, sizes, forecast)
        own = np.stack([*named.values()], axis=-1)
        terms.append(own.reshape(-1, len(named)))
        misses.append((to_arcsine(truth) - forecast).ravel())
        weights.append(np.tile(case.weights, len(truth)))
        contests += _contests(case, forecast, own)
    terms, misses, weights = (np.concatenate(it) for it in (terms, misses, weights))
    n_real = len({case.task.family for case in cases if case.task.scored})
    penalty = max(SCALE_PENALTY / n_real**2, LEAST_SCALE_PENALTY)
    sides = (_fit_side(terms, sign * misses, weights, penalty, TAILS[sign]) for sign in (-1, 1))
    (below, above), tails = zip(*sides, strict=True)
    for side in (below, above):
        side[0] += np.log1p(FEW_FAMILIES / n_real)
    fitted = {"below": below, "above": above, "contrast": _fit_contrast(contests, penalty)}
    named_parts = {part: dict(zip(named, it, strict=True)) for part, it in fitted.items()}
    for part in named_parts.values():
        part[POOLED] = max(part[POOLED], 0)
    return named_parts | {"tails": tails}


def _fit_side(terms, misses, weights, penalty, tails):
    """Return the coefficients of how far the interval reaches on one side, and the tail's shape."""
    weights, levels = weights / weights.sum(), np.array([0.8, 0.95])
    reaches = np.log(levels / (1 - levels)) / np.log(19)

    def loss(coefficients, weights):
        quantiles = np.exp(terms @ coefficients)[:, None] * reaches
        slopes = (misses[:, None] <= quantiles) - levels
        value = weights @ (slopes * (quantiles - misses[:, None])).sum(axis=1)
        gradient = (weights * (slopes * quantiles).sum(axis=1)) @ terms
        return _penalised(value, gradient, coefficients, penalty)

    # The second fit weighs each miss against its own scale, so that sharp forecasts count fully.
    coefficients = _minimised(lambda it: loss(it, weights / 0.08), terms.shape[1])
    relative = weights / np.exp(terms @ coefficients)
    coefficients = _minimised(lambda it: loss(it, relative), terms.shape[1])
    scaled = misses / np.exp(terms @ coefficients)
    near, far = np.quantile(scaled, 1 - np.array(tails), weights=weights, method="inverted_cdf")
    coefficients[0] += np.log(far)
    return coefficients, float(np.log(max(near / far, 0.1)) / np.log(reaches[0]))


def _contests(case, forecast, terms):
    """Yield sets of classifiers as a user might choose them, with who was really best."""
    rng, names = np.random.default_rng(case.number), case.names
    usual = (
        range(len(names))
        if case.way == "paper"
        else map(names.index, DEFAULT_CLASSIFIERS.split(","))
    )
    usual = [*usual]
    for chosen in (usual, rng.permutation(len(names))[: len(usual)]):
        for size in np.flatnonzero(case.is_beyond):
            is_best = case.known[1][chosen, size] <= case.known[1][chosen, size].min()
            own_terms = terms[chosen, size].mean(axis=0)
            yield forecast[chosen, size], own_terms, is_best / is_best.sum(), case.weights[size]


def _fit_contrast(contests, penalty):
    """Fit the scale under which the true winners are most probable."""
    forecasts, terms, winners, weights = (np.array(it) for it in zip(*contests, strict=True))
    weights = weights / weights.sum()

    def surprise(log_scales):
        chances = chances_of_leading(forecasts.T, np.exp(log_scales))
        return -(winners.T * np.log(chances)).sum(axis=0)

    def loss(coefficients):
        log_scales = terms @ coefficients
        slopes = (surprise(log_scales + 1e-4) - surprise(log_scales - 1e-4)) / 2e-4
        return _penalised(
            weights @ surprise(log_scales), (weights * slopes) @ terms, coefficients, penalty
        )

    return _minimised(loss, terms.shape[1])


def _penalised(value, gradient, coefficients, penalty):
    """The first coefficient, the constant, goes free."""
    penalised = np.append(0, coefficients[1:])
    return value + penalty * penalised @ penalised, gradient + 2 * penalty * penalised


def _minimised(loss, n_terms):
    start = np.append(np.log(0.05), np.zeros(n_terms - 1))
    return minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 100}).x
