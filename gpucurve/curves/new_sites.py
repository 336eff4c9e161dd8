"""How a classifier fares at sites that gave it no training patient.

Two things set such sites apart from the pilot's own. The classifier has not seen them, which costs
it a *gap*. And they may be easier or harder than the few that the pilot happens to have, by the
*spread* between sites. A small pilot measures both poorly, so each is weighed against a prior. All
of this is on the arcsine scale.
"""

from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from gpucurve.curves.choice import CANNOT_TELL
from gpucurve.curves.curve import COVERAGE, Outline
from gpucurve.curves.evidence import to_arcsine
from gpucurve.data.counts import Counts
from gpucurve.data.site_counts import HeldOutSites, SiteRecord
from gpucurve.metrics.metric import Metric, class_weights, ratio, standard_error
from gpucurve.sampling.site_splits import FEWEST_COMPARED, FEWEST_SITES

# The means of the exponential priors. The gap's is a share of the way from the forecast to chance:
# this much where the features say nothing of the site, and up to `Metric.site_gap` more.
LEAST_GAP, USUAL_SPREAD = 0.02, 0.06
CANDIDATES = np.linspace(0, 0.8, 161)  # the values of either that are weighed
REACH = NormalDist().inv_cdf((1 + COVERAGE) / 2)
SLIGHT = 0.005  # a gain that is not worth opening another site for
LEAST_CONTRAST = 1.25  # times as many sites, for a comparison to show that more do not help
SITES_HELP, ONLY_PATIENTS_HELP = "more sites help", "the present sites do as well"


@dataclass(frozen=True, kw_only=True)
class SiteScore:
    """What was measured at one site, by models that were trained at the others.

    `value` is None where the metric needs a class that the site lacks.
    """

    site: str
    patients: int
    value: float | None


@dataclass(frozen=True, kw_only=True)
class SiteGain:
    """What drawing `size` training patients from `more_sites`, not `fewer_sites`, gained.

    Attributes
    ----------
    gain, low, high : float
        The improvement in the metric at new sites, with a 90% interval.
    verdict : str
        ``more sites help``, ``the present sites do as well`` or ``cannot tell``.
    """

    classifier: str
    size: float
    fewer_sites: float
    more_sites: float
    gain: float
    low: float
    high: float
    verdict: str


@dataclass(frozen=True, kw_only=True)
class SiteEffect:
    """The gap, the variance of what is known of the mean over new sites, and the spread."""

    gap: float
    variance: float
    spread: float

    def on_mean(self, outline: Outline) -> Outline:
        """Turn an ordinary forecast into one for the mean over new sites."""
        return self._moved(outline, self.variance)

    def on_one_site(self, outline: Outline) -> Outline:
        return self._moved(outline, self.variance + self.spread**2)

    def _moved(self, outline: Outline, variance: float) -> Outline:
        below, above = (
            np.hypot(it, REACH * variance**0.5) for it in (outline.below, outline.above)
        )
        centre = np.minimum(outline.centre + self.gap, to_arcsine(outline.worst))
        contrast = np.hypot(outline.contrast, self.gap / 2)
        return replace(outline, centre=centre, below=below, above=above, contrast=contrast)


def obstacle(sites: SiteRecord | None, metric: Metric) -> str | None:
    """Return the reason, in a sentence, if a study cannot answer for new sites."""
    if sites is None or sites.held_out is None:
        has = f"{len(sites.names)}" if sites else "one, or names none"
        return (
            "The pilot cannot tell what will happen at a new site: that takes patients from "
            f"{FEWEST_SITES} sites, and it has {has}."
        )
    held_out = sites.held_out
    if not all(np.isfinite(metric.loss(it)).all() for it in held_out.arms):
        return (
            f"The pilot cannot tell the {metric.label} at a new site, because no site has the "
            "classes that it takes."
        )
    return None


def site_effect(record: SiteRecord, metric: Metric, place: int, outline: Outline) -> SiteEffect:
    """Estimate the effect for the classifier at `place`, whose ordinary forecast is `outline`."""
    sites, held_out, audit = record.of_patients, record.held_out, record.site_from_features
    assert held_out
    distinctness = 1 - audit.error / audit.chance if audit else 0.5
    arms = [it.of_classifiers([place]) for it in (held_out.at_new_sites, held_out.at_own_sites)]
    new, own = (metric.loss(arm).item() for arm in arms)
    new_pulls, own_pulls = (metric.influence(arm)[0, 0] for arm in arms)
    shares = metric.shares(arms[1])
    weights, coin = np.bincount(sites, shares), float((shares**2).sum() / 4)
    one_over_sites, level = float((weights**2).sum()), (new + own) / 2
    # As in `weigh`, the terms in `coin` stand for part of one more patient.
    to_angle = 1 / (4 * level * (1 - level) + coin)

    noise = (standard_error(new_pulls - own_pulls, len(sites)) ** 2 + coin**2) * to_angle
    room = max(
        float(to_arcsine(outline.worst) - outline.at(outline.farthest, outline.centre)), 0.05
    )
    # The gap itself varies from site to site, by about as much as its mean.
    gap, gap_squared = _posterior(
        misses=(to_arcsine(new) - to_arcsine(own) - CANDIDATES)[:, None],
        variances=(noise + CANDIDATES**2 * one_over_sites)[:, None],
        usual=(LEAST_GAP + metric.site_gap * distinctness) * room,
    )

    is_scored = weights > 0
    deviations = ratio(np.bincount(sites, new_pulls), weights)[is_scored] * to_angle**0.5
    within = new_pulls - shares * ratio(np.bincount(sites, new_pulls), weights)[sites]
    n_free = max(len(sites) - len(weights), 1)
    by_patient = ((within**2).sum() * len(sites) / n_free + coin**2) / (4 * coin) * to_angle
    luck = by_patient * ratio(np.bincount(sites, shares**2), weights**2)[is_scored]
    # Deviations from the sites' own mean are smaller than those from the true mean.
    variances = (luck + CANDIDATES[:, None] ** 2) * (1 - weights[is_scored]).clip(0.05)
    _, spread_squared = _posterior(deviations[None], variances, USUAL_SPREAD + gap / 2)
    return SiteEffect(
        gap=gap,
        variance=gap_squared - gap**2 + spread_squared * one_over_sites,
        spread=spread_squared**0.5,
    )


def _posterior(misses: np.ndarray, variances: np.ndarray, usual: float) -> tuple[float, float]:
    """Return the mean of `CANDIDATES`, and that of their squares, given some normal errors.

    The arrays are (n_candidates, n_errors), and the prior is exponential with the mean `usual`.
    """
    surprise = (misses**2 / variances + np.log(variances)).sum(axis=1) / 2 + CANDIDATES / usual
    chances = np.exp(surprise.min() - surprise)
    mean, square = (float(np.average(CANDIDATES**power, weights=chances)) for power in (1, 2))
    return mean, square


def site_scores(sites: SiteRecord, counts: Counts, metric: Metric) -> list[SiteScore]:
    """Score one classifier's counts at each site, from the largest site to the smallest."""
    scores, has_class = [], class_weights(counts) > 0
    for place, name in enumerate(sites.names):
        is_there = sites.of_patients == place
        n_classes = np.count_nonzero(has_class[is_there].any(axis=0))
        is_defined = n_classes > 1 or not metric.balances_classes
        loss = metric.loss(counts.of_patients(is_there)).item() if is_defined else np.nan
        value = metric.value(loss) if np.isfinite(loss) else None
        scores.append(SiteScore(site=name, patients=int(is_there.sum()), value=value))
    return sorted(scores, key=lambda score: -score.patients)


def site_gain(
    sites: np.ndarray, held_out: HeldOutSites, metric: Metric, place: int, name: str
) -> SiteGain:
    """Compare a classifier with itself. The test sites and the training sizes are the same."""
    from scipy.special import stdtrit

    arms = held_out.from_fewer_sites, held_out.from_more_sites
    gain = float(np.subtract(*(metric.loss(arm)[place, 0] for arm in arms)))
    pulls = np.subtract(*(metric.influence(arm)[place, 0] for arm in arms))
    by_site = np.bincount(sites, pulls)
    margin = max(
        REACH * float(standard_error(pulls, len(sites))),
        stdtrit(len(by_site) - 1, (1 + COVERAGE) / 2)
        * float(standard_error(by_site, len(by_site))),
    )
    # Finding no gain says little if the training sets were tiny, or hardly differed in their sites.
    is_telling = (
        held_out.compared_size >= FEWEST_COMPARED
        and held_out.more_sites >= LEAST_CONTRAST * held_out.fewer_sites
    )
    verdict = CANNOT_TELL
    if gain - margin > 0 and gain >= SLIGHT:
        verdict = SITES_HELP
    elif gain + margin < 2 * SLIGHT and is_telling:
        verdict = ONLY_PATIENTS_HELP
    return SiteGain(
        classifier=name,
        size=held_out.compared_size,
        fewer_sites=held_out.fewer_sites,
        more_sites=held_out.more_sites,
        gain=gain,
        low=gain - float(margin),
        high=gain + float(margin),
        verdict=verdict,
    )
