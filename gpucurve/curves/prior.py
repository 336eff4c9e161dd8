"""What other data sets say about a learning curve beyond its pilot.

A linear model moves a classifier's measured level to its error at a larger size, on the arcsine
scale. A second model gives the variance of what the first gets wrong. The coefficients are in
prior.json, which ``python -m benchmarks.forecast prior`` rebuilds.
"""

import functools
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import resources

import numpy as np

from gpucurve.classifiers import DEFAULT_CLASSIFIERS
from gpucurve.classifiers.parsing import parse_classifiers
from gpucurve.curves.evidence import Evidence, to_arcsine

PROBES = parse_classifiers(DEFAULT_CLASSIFIERS)
KINDS = (*(probe.kind for probe in PROBES), "tree", "forest")
FEATURES, MOST_CLASSES = (4, 1300), 10  # the prior has seen no others, and does not extrapolate

Terms = Mapping[str, np.ndarray]


@dataclass(frozen=True, kw_only=True, eq=False)
class Prior:
    """The coefficients for one way of measuring a pilot, by the names of their terms.

    Attributes
    ----------
    shift : mapping
        For each of `shift_terms`, a coefficient in each of `contexts`. Empty for the paper
        protocol, whose forecast is the paper's.
    spread, contrast : mapping
        Weights of `variance_terms`: for a forecast's error, and for the part of that error which
        the other classifiers do not share.
    """

    shift: Mapping[str, Sequence[float]]
    spread: Mapping[str, float]
    contrast: Mapping[str, float]

    def expect(
        self, own: Evidence, probes: Evidence | None, kinds: Sequence[str | None], sizes: np.ndarray
    ) -> np.ndarray:
        """Return the arcsine of the expected error, (n_classifiers, n_sizes)."""
        shift = sum(
            term[:, None] * self.shift[name] for name, term in shift_terms(own, probes).items()
        )
        return own.test[:, :1] + np.einsum("cx,csx->cs", shift, contexts(own, kinds, sizes))


@functools.cache
def shipped_priors() -> dict[str, Prior]:
    """Return the priors named ``probed``, ``alone`` (without probes) and ``paper``."""
    text = resources.files(__package__).joinpath("prior.json").read_text(encoding="utf-8")
    return {name: Prior(**parts) for name, parts in json.loads(text)["priors"].items()}


def reach(own: Evidence, sizes: np.ndarray) -> np.ndarray:
    """Return how far sizes lie beyond the largest measured one, from 0 towards 1."""
    return 1 - np.maximum(sizes / own.sizes[-1], 1) ** -0.3


def contexts(own: Evidence, kinds: Sequence[str | None], sizes: np.ndarray) -> np.ndarray:
    """Return the factors that each term is multiplied by, (n_classifiers, n_sizes, n_contexts).

    Each comes twice: as it is, and growing with the distance from the pilot.
    """
    factors = np.array(
        [
            [1, own.clustering, 10 * noise, *(kind == known for known in KINDS)]
            for kind, noise in zip(kinds, own.noise, strict=True)
        ]
    )
    distances = np.vander(reach(own, sizes), 2, increasing=True)
    return np.einsum("cf,sd->csfd", factors, distances).reshape(len(kinds), len(sizes), -1)


def shift_terms(own: Evidence, probes: Evidence | None) -> Terms:
    """Describe each classifier's curves, and those of the probes beside them."""
    level, one = own.test[:, 0], np.ones(len(own.test))
    typical = probes or own
    gaps = typical.test[:, 0] - typical.training[:, 0]
    gap, room = gaps if probes is None else gaps.mean(), _room(own, probes)
    weakness = np.clip(1 - room / (3 * own.noise), 0, 1)
    width = 0.1 * np.log(np.clip(own.n_features, *FEATURES) / 30)
    terms = {
        "constant": 0.2 * one,
        "level": level - 0.5,
        "slope": own.test[:, 1],
        "bend": own.test[:, 2],
        "gap": level - own.training[:, 0],
        "training slope": own.training[:, 1],
        "near chance": np.maximum(0.15 - room, 0),
        "past chance": np.maximum(-room, 0),
        "near zero": np.maximum(0.3 - level, 0),
        "chance": (to_arcsine(own.chance) - np.pi / 4) * one,
        "classes": 0.2 * np.log(min(own.n_classes, MOST_CLASSES) / 2) * one,
        "width": width * one,
        "weakness": 0.2 * weakness,
        "weakness and gap": weakness * gap,
        "weakness and width": 2 * weakness * width,
    }
    if probes is not None:
        for probe, test, training in zip(PROBES, probes.test, probes.training, strict=True):
            terms[f"{probe.name} lead"] = level - test[0]
            terms[f"{probe.name} slope"] = test[1] * one
            terms[f"{probe.name} gap"] = (test[0] - training[0]) * one
    return terms


def variance_terms(own: Evidence, probes: Evidence | None, sizes: np.ndarray) -> Terms:
    """Return the sources of a forecast's variance, each (n_classifiers, n_sizes)."""
    far, one_row = reach(own, sizes), 1 - own.clustering
    deviations = {
        "constant": 0.03,
        "noise": own.noise[:, None],
        "noise with few rows": own.coin_noise * one_row**0.5,
        "distance": 0.1 * far,
        "distance with few rows": 0.1 * far * one_row**0.5,
        "overfitting": 0.3 * far * (own.test[:, :1] - own.training[:, :1]),
        "classes": 0.1 * far * np.log(min(own.n_classes, MOST_CLASSES) / 2),
        "steepness": 0.5 * far * (own.test[:, 1:2] if probes is None else probes.test[:, 1].mean()),
    }
    if probes is not None:
        deviations["disagreement"] = 0.5 * far * probes.test[:, 0].std()
        deviations["lead"] = 0.5 * far * (own.test[:, :1] - probes.test[:, 0].mean())
    shape = len(own.noise), len(sizes)
    return {name: np.broadcast_to(term**2, shape) for name, term in deviations.items()}


def doubt(own: Evidence, probes: Evidence | None) -> np.ndarray:
    """Return 1 where the errors are within a standard error of chance, falling to 0 at two.

    One classifier that stands out from the probes needs a further standard error to be believed.
    """
    clearance = np.maximum(_room(own, probes), _room(own, None) - own.noise) / own.noise
    return np.clip(2 - clearance, 0, 1)


def _room(own: Evidence, probes: Evidence | None) -> np.ndarray:
    """Return how far below chance the probes are on average or, with none, each classifier."""
    level = own.test[:, 0] if probes is None else np.full(len(own.test), probes.test[:, 0].mean())
    return to_arcsine(own.chance) - level
