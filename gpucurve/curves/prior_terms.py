"""The terms of the prior's regressions: how a pilot is described to it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gpucurve.curves.evidence import Evidence, to_arcsine

PROBES = ("svm-rbf", "logistic", "lasso")
"""Quick classifiers that run in every study, and tell how hard the task is and how it learns."""

TREES = ("c45", "tree", "forest", "boost")  # which may suddenly find a rule
KINDS = ("svm-linear", "svm-rbf", "knn", "logistic", "lasso", *TREES)
POOLED = "pooled pictures and distance"  # it rests on one cohort, so it may only widen an interval
FEATURES, MOST_CLASSES = (4, 1300), 10  # the prior has seen no others, and does not extrapolate

Terms = Mapping[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Observed:
    """The evidence on a study's classifiers, which of `KINDS` each is, and that on the probes."""

    own: Evidence
    kinds: Sequence[str | None]
    probes: Evidence | None

    @property
    def clearance(self) -> np.ndarray:
        """By how many standard errors each classifier was better than chance."""
        return _room(self.own) / self.own.noise

    @property
    def clearance_with_probes(self) -> np.ndarray:
        """The same, or the probes' mean if that is more: they may find what a classifier missed."""
        return np.maximum(self.clearance, _task(self)[0] / self.own.noise)

    def with_twice_the_patients(self) -> Self:
        """Imagine a pilot twice as large that showed the same."""

        def doubled(it: Evidence) -> Evidence:
            return replace(
                it, sizes=2 * it.sizes, noise=it.noise / 2**0.5, coin_noise=it.coin_noise / 2**0.5
            )

        return replace(self, own=doubled(self.own), probes=self.probes and doubled(self.probes))


def _room(evidence: Evidence) -> np.ndarray:
    return to_arcsine(evidence.worst) - evidence.test[:, 0]


def reach(own: Evidence, sizes: np.ndarray) -> np.ndarray:
    """Return how far sizes lie beyond the largest measured one, from 0 towards 1."""
    return 1 - np.maximum(sizes / own.sizes[-1], 1) ** -0.3


def contexts(seen: Observed, sizes: np.ndarray) -> np.ndarray:
    """Return the factors that each term is multiplied by, (n_classifiers, n_sizes, n_contexts).

    Each comes twice: as it is, and growing with the distance from the pilot.
    """
    own = seen.own
    factors = np.array(
        [
            [1, own.clustering, 10 * noise, *(kind == known for known in KINDS)]
            for kind, noise in zip(seen.kinds, own.noise, strict=True)
        ]
    )
    distances = np.vander(reach(own, sizes), 2, increasing=True)
    return np.einsum("cf,sd->csfd", factors, distances).reshape(len(factors), len(sizes), -1)


def shift_terms(seen: Observed) -> Terms:
    """Describe each classifier's curves, and those of the probes beside them."""
    own, probes = seen.own, seen.probes
    level, one = own.test[:, 0], np.ones(len(own.test))
    own_room, (room, gap, weakness) = _room(own), _task(seen)
    width = 0.1 * np.log(np.clip(own.n_features, *FEATURES) / 30)
    terms = {
        "constant": 0.2 * one,
        "level": level - 0.5,
        "slope": own.test[:, 1],
        "bend": own.test[:, 2],
        "gap": _gap(own),
        "training slope": own.training[:, 1],
        "error less level": own.error[:, 0] - level,
        "near chance": np.maximum(0.15 - room, 0),
        "past chance": np.maximum(-room, 0),
        "near zero": np.maximum(0.3 - level, 0),
        "chance": to_arcsine(own.worst) - np.pi / 4,
        "classes": 0.2 * np.log(min(own.n_classes, MOST_CLASSES) / 2) * one,
        "width": width * one,
        "masks": 0.3 * own.has_masks * own.clustering * one,
        "gap and width": 4 * gap * width,
        "weakness": 0.2 * weakness,
        "weakness and gap": weakness * gap,
        "weakness and width": 2 * weakness * width,
    }
    if probes is not None:
        terms |= {
            "itself near chance": np.maximum(0.1 - own_room, 0),
            "itself past chance": np.maximum(-own_room, 0),
        }
        from_probes = {
            "lead and weakness": 2 * (own_room - room) * weakness,
            "lead and width": 5 * (own_room - room) * width,
        }
        for place, name in enumerate(PROBES):
            from_probes[f"{name} lead"] = level - probes.test[place, 0]
            from_probes[f"{name} slope"] = probes.test[place, 1] * one
            from_probes[f"{name} gap"] = _gap(probes)[place] * one
        # With many rows a patient, a classifier's own curve says more than the probes' do.
        terms |= {name: term * (1 - own.clustering) ** 2 for name, term in from_probes.items()}
    return terms


def scale_terms(seen: Observed, sizes: np.ndarray, centres: np.ndarray) -> Terms:
    """Describe what makes a forecast uncertain. `centres` are the forecasts at these sizes."""
    own, probes, far = seen.own, seen.probes, reach(seen.own, sizes)
    level, noise, worst = own.test[:, :1], own.noise[:, None], to_arcsine(own.worst)[:, None]
    _, gap, weakness = (it[:, None] for it in _task(seen))
    slope = own.test[:, 1:2] if probes is None else probes.test[:, 1].mean()
    terms = {
        "constant": 1.0,
        "noise": np.log(noise / 0.05),
        "noise and distance": np.log(noise / 0.05) * far,
        "noise of a coin": np.log(own.coin_noise / 0.08),
        "distance": far,
        "below the largest size": np.log(np.maximum(own.sizes[-1] / sizes, 1)).clip(None, 3),
        "clustering": own.clustering,
        "clustering and distance": own.clustering * far,
        "above zero": np.log(centres + 0.1),
        "below chance": np.log(np.maximum(worst - centres, 0) + 0.05),
        "expected gain": 5 * np.maximum(level - centres, 0),
        "gap and distance": 3 * gap * far,
        "steepness and distance": -10 * slope * far,
        "classes": np.log(min(own.n_classes, MOST_CLASSES) / 2),
        "classes and clustering": np.log(min(own.n_classes, MOST_CLASSES) / 2) * own.clustering,
        "several classes and distance": 3 * (own.n_classes > 2) * far * (1 - own.clustering),
        "trees and distance": 3 * np.array([[kind in TREES] for kind in seen.kinds]) * far,
        "masks": own.has_masks * own.clustering,
        "width": 0.5 * np.log(np.clip(own.n_features, *FEATURES) / 30),
        "weakness": weakness,
        POOLED: 5 * own.is_pooled * far,
    }
    if probes is not None:
        terms["disagreement"] = 10 * probes.test[:, 0].std() * far * (1 - own.clustering)
        terms["lead"] = (
            5 * (probes.test[:, 0].mean() - level).clip(-0.3, 0.3) * (1 - own.clustering)
        )
    return {name: np.broadcast_to(term, centres.shape) for name, term in terms.items()}


def _task(seen: Observed) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return, for each classifier, three traits of the task: the probes' if there are any.

    They are how far below chance the loss is, how far the test error is above the training error,
    and how weak the signal is beside the noise, from 0 to 1.
    """
    own, probes, one = seen.own, seen.probes, np.ones(len(seen.kinds))
    room, gap = (it(own) if probes is None else it(probes).mean() * one for it in (_room, _gap))
    return room, gap, np.clip(1 - room / (3 * own.noise), 0, 1)


def _gap(evidence: Evidence) -> np.ndarray:
    return evidence.error[:, 0] - evidence.training[:, 0]
