"""Fit the priors to measured tasks."""

import functools
import zlib
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize

from benchmarks.forecast.corpus import Measured, Run
from gpucurve.classifiers import SPECS
from gpucurve.classifiers.parsing import parse_classifier
from gpucurve.curves.evidence import to_arcsine, weigh
from gpucurve.curves.forecast import COVERAGE, REACH, paper_laws
from gpucurve.curves.power_law import MIN_SIZES
from gpucurve.curves.prior import (
    KINDS,
    PROBES,
    Prior,
    contexts,
    shift_terms,
    variance_terms,
)

# The ridge penalty of each context, against a total weight of 1 a task. A coefficient that holds
# for only one kind of classifier needs more evidence than one that holds for all.
PENALTIES = np.repeat([0.1, 0.3, 1] + [10] * len(KINDS), 2)
# A pilot's luck is shared by its classifiers, so the differences between them are this much surer.
CONTRAST = 3
SCORED_WEIGHT = 3  # a whole data set has more pilots than one cut from it
SYNTHETIC_TABLE_WEIGHT = 0.5
N_FOLDS = 5


@dataclass(frozen=True, eq=False)
class Case:
    """One pilot of a task, as the prior named `way` sees it, and the truth beyond it."""

    task: Measured
    run: Run
    way: str

    @functools.cached_property
    def own(self):
        return self._weigh(self.run.counts)

    @functools.cached_property
    def probes(self):
        counts = self.run.counts.of_true_labels([*range(len(PROBES))])
        return self._weigh(counts) if self.way == "probed" else None

    def _weigh(self, counts):
        return weigh(counts, self.run.settings, self.run.rows_per_patient, self.task.n_features)

    @functools.cached_property
    def kinds(self):
        return [
            (one := parse_classifier(name)).spec.behaves_as(one.settings)
            if name.partition(":")[0] in SPECS
            else None
            for name in self.task.classifiers
        ]

    @functools.cached_property
    def test(self):
        """The test of significance. Where the paper would refuse, every size is fitted."""
        test = self.run.settings.procedure.test(self.run.counts, self.run.settings.scored_by)
        return replace(test, fitted=test.fitted | (test.fitted.sum(axis=1) < MIN_SIZES)[:, None])

    @functools.cached_property
    def paper_forecasts(self):
        laws = paper_laws(self.own, self.test.fitted)
        return to_arcsine(np.array([law.error_at(self.beyond()[0]) for law in laws]))

    @functools.cached_property
    def truth(self):
        return to_arcsine(self.beyond()[1])

    @functools.cached_property
    def variances(self):
        terms = variance_terms(self.own, self.probes, self.beyond()[0])
        return np.reshape([*terms.values()], (len(terms), -1))

    @property
    def n_patients(self):
        return self.run.counts.times_tested.shape[1]

    @property
    def weight(self):
        """The weight of each of its forecasts."""
        task = self.task
        is_made_up = task.family.startswith("synthetic") and task.group == "tables"
        whole = SCORED_WEIGHT if task.scored else SYNTHETIC_TABLE_WEIGHT if is_made_up else 1
        return whole / len(task.pilots) / self.truth.size

    def beyond(self, least=1.2, most=25):
        """Return the sizes within these multiples of the pilot, and the true errors at them."""
        ratios = self.task.sizes / self.n_patients
        chosen = (least <= ratios) & (ratios <= most)
        return self.task.sizes[chosen], self.task.truth[: len(self.own.errors), chosen]

    @functools.cached_property
    def design(self):
        """The regression's inputs, (n_classifiers, n_sizes, n_coefficients)."""
        terms = np.array([*shift_terms(self.own, self.probes).values()])
        factors = contexts(self.own, self.kinds, self.beyond()[0])
        return np.einsum("tc,csx->cstx", terms, factors).reshape(*factors.shape[:2], -1)


def cases_of(tasks, way):
    protocol = "paper" if way == "paper" else "resampled"
    return [
        Case(task, runs[protocol], way)
        for task in tasks
        for runs in task.pilots
        if protocol in runs
    ]


class Trainer:
    """Fits one prior to all the families of tasks, or to all but one."""

    def __init__(self, cases):
        self.cases, self.is_paper = cases, cases[0].way == "paper"
        self.families = sorted({case.task.family for case in cases})
        if not self.is_paper:
            self.equations = {name: self._equations(name) for name in self.families}

    def prior(self, without=None):
        """The intervals come from forecasts for families that the regression had not seen."""
        families = [name for name in self.families if name != without]
        cases = [case for case in self.cases if case.task.family != without]
        if self.is_paper:
            return Prior(shift={}, **_variances(cases, [it.paper_forecasts for it in cases]))
        solutions = [
            self._solve([name for name in families if _fold(name) != fold])
            for fold in range(N_FOLDS)
        ]
        forecasts = [
            case.own.test[:, :1] + case.design @ solutions[_fold(case.task.family)]
            for case in cases
        ]
        names = shift_terms(cases[0].own, cases[0].probes)
        shift = dict(zip(names, self._solve(families).reshape(len(names), -1), strict=True))
        return Prior(shift=shift, **_variances(cases, forecasts))

    def _equations(self, family):
        """Return a family's share of the normal equations, with the right side as a last column."""
        rows = []
        for case in self.cases:
            if case.task.family == family:
                both = np.dstack([case.design, case.truth - case.own.test[:, :1]])
                both += (CONTRAST - 1) * (both - both.mean(axis=0))
                rows.append(both.reshape(case.truth.size, -1) * case.weight**0.5)
        rows = np.vstack(rows)
        return rows[:, :-1].T @ rows

    def _solve(self, families):
        equations = sum(self.equations[name] for name in families)
        penalties = np.resize(PENALTIES, len(equations))
        return np.linalg.solve(equations[:, :-1] + np.diag(penalties), equations[:, -1])


def _fold(family):
    return zlib.crc32(family.encode()) % N_FOLDS


def _variances(cases, forecasts):
    misses = [case.truth - forecast for case, forecast in zip(cases, forecasts, strict=True)]
    own_misses = [(miss - miss.mean(axis=0)) / (1 - 1 / len(miss)) ** 0.5 for miss in misses]
    terms = np.hstack([case.variances for case in cases]).T
    weights = np.repeat([case.weight for case in cases], [miss.size for miss in misses])
    names = variance_terms(cases[0].own, cases[0].probes, cases[0].own.sizes)
    spread, contrast = (
        _fit_scale(terms, np.concatenate(found, axis=None), weights)
        for found in (misses, own_misses)
    )
    contrast *= _stretch_for_ranks(cases, forecasts, contrast) ** 2
    return {
        "spread": dict(zip(names, spread, strict=True)),
        "contrast": dict(zip(names, contrast, strict=True)),
    }


def _stretch_for_ranks(cases, forecasts, contrast):
    """Return the factor on that scale under which it best tells whether the leader stays ahead."""
    margins, weights = [], []
    for case, forecast in zip(cases, forecasts, strict=True):
        scale = np.sqrt(2 * (contrast @ case.variances).reshape(forecast.shape).mean(axis=0))
        order = forecast.argsort(axis=0)
        said, found = (np.take_along_axis(it, order, 0) for it in (forecast, case.truth))
        margins.append((said[1:] - said[0]) / scale * np.sign(found[1:] - found[0]))
        weights.append(np.full(margins[-1].size, case.weight))
    margins, weights = np.concatenate(margins, axis=None), np.concatenate(weights)
    stretches = np.geomspace(0.5, 4, 43)
    return stretches[(np.logaddexp(0, -margins / stretches[:, None]) @ weights).argmin()]


def _fit_scale(terms, misses, weights):
    """Fit a logistic's squared scale by maximum likelihood, then stretch it to the coverage."""
    misses, weights = abs(misses), weights / weights.sum()

    def loss(coefficients):
        variance = terms @ coefficients
        scaled = misses / np.sqrt(variance)
        value = weights @ (np.log(variance) / 2 + scaled + 2 * np.log1p(np.exp(-scaled)))
        return value, (weights * (1 - scaled * np.tanh(scaled / 2)) / (2 * variance)) @ terms

    start, bounds = np.full(terms.shape[1], 0.05), [(1e-4, None)] * terms.shape[1]
    coefficients = minimize(loss, start, jac=True, bounds=bounds).x
    scaled = misses / np.sqrt(terms @ coefficients)
    edge = np.quantile(scaled, COVERAGE, weights=weights, method="inverted_cdf")
    return coefficients * (edge / REACH) ** 2
