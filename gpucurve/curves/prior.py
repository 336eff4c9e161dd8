"""What other data sets say about a learning curve beyond its pilot.

A linear model moves a classifier's measured level to its loss at a larger size, on the arcsine
scale. Log-linear models give the scales of what the first gets wrong. The coefficients are in
prior.json, which ``python -m benchmarks.forecast prior`` rebuilds.
"""

import functools
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import resources

import numpy as np

from gpucurve.curves.prior_terms import Observed, Terms, contexts, shift_terms

Coefficients = Mapping[str, float]


@dataclass(frozen=True, kw_only=True, eq=False)
class Prior:
    """The coefficients for one metric and one way of measuring a pilot, by their terms' names.

    Attributes
    ----------
    shift : mapping
        For each of `shift_terms`, a coefficient in each of `contexts`. It is empty for a protocol
        that fits its power law without a prior.
    below, above : mapping
        The coefficients of `scale_terms`, for a true loss below and above the forecast.
    contrast : mapping
        The same, for the differences between classifiers.
    tails : two floats
        The shapes of the lower and the upper tail, as `Outline` takes them.
    """

    shift: Mapping[str, list[float]]
    below: Coefficients
    above: Coefficients
    contrast: Coefficients
    tails: Sequence[float] = (1.0, 1.0)

    def expect(self, seen: Observed, sizes: np.ndarray) -> np.ndarray:
        """Return the arcsine of the expected loss, (n_classifiers, n_sizes)."""
        shift = sum(term[:, None] * self.shift[name] for name, term in shift_terms(seen).items())
        return seen.own.test[:, :1] + np.einsum("cx,csx->cs", shift, contexts(seen, sizes))


def scale(coefficients: Coefficients, terms: Terms) -> np.ndarray:
    return np.exp(sum(coefficient * terms[name] for name, coefficient in coefficients.items()))


@functools.cache
def shipped_priors() -> dict[str, dict[str, Prior]]:
    """Return the priors by metric and then by way: ``probed``, ``alone`` or ``paper``."""
    text = resources.files(__package__).joinpath("prior.json").read_text(encoding="utf-8")
    return {
        metric: {way: Prior(**parts) for way, parts in ways.items()}
        for metric, ways in json.loads(text)["priors"].items()
    }
