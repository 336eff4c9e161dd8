"""From what a pilot showed to each classifier's forecast at any size."""

import math
from collections.abc import Sequence

import numpy as np

from gpucurve.curves.backtested_range import PILOTS_AHEAD
from gpucurve.curves.curve import Outline
from gpucurve.curves.evidence import Evidence, to_arcsine, to_loss
from gpucurve.curves.power_law import MIN_SIZES, PowerLaw, fit_power_law, nearest_power_laws
from gpucurve.curves.prior import Prior, scale
from gpucurve.curves.prior_terms import Observed, scale_terms
from gpucurve.curves.question import MAX_PATIENTS

# The power law is fitted to the prior's losses at these multiples of the largest measured size.
ANCHORS = np.array([2.0, 3.5, 6.0, 11.0, 20.0])
EARLY_DECAY = 0.7  # the exponent with which a curve leaves chance, below the measured sizes
# The interval reaches chance at this many times fewer patients than were measured.
UNKNOWN_BELOW = 4
# It does so at every size for a pilot within the first of these standard errors of chance, which
# may have no signal at all. At the second, that allowance has faded.
LIKE_NOISE = (1.7, 2.2)

GRID = np.unique(np.geomspace(1, MAX_PATIENTS, 3000).round())

Laws = Sequence[PowerLaw | None]


def laws_with_prior(seen: Observed, prior: Prior) -> list[PowerLaw | None]:
    """Fit a power law to the losses that the prior expects beyond the pilot."""
    anchors = ANCHORS * seen.own.sizes[-1]
    expected = np.minimum(to_loss(prior.expect(seen, anchors)), seen.own.worst[:, None])
    # Dividing by the binomial variance makes this nearly a fit on the arcsine scale.
    return [*nearest_power_laws(anchors, expected, 1 / (expected * (1 - expected) + 0.01))]


def laws_by_least_squares(own: Evidence, fitted: np.ndarray) -> list[PowerLaw | None]:
    """Fit each classifier's significant sizes, if there are three (Eq. 4 of the paper)."""
    return [
        fit_power_law(own.sizes[use], losses[use]) if use.sum() >= MIN_SIZES else None
        for losses, use in zip(own.losses, fitted & np.isfinite(own.losses), strict=True)
    ]


def centres(own: Evidence, laws: Laws, follows_measurements: bool, sizes: np.ndarray) -> np.ndarray:
    """Return the arcsine of each classifier's forecast loss at these sizes."""
    joint = ANCHORS[0] * own.sizes[-1]
    at = np.append(sizes, joint)
    losses = np.array([law.error_at(at) if law else np.zeros(len(at)) for law in laws])
    losses, at_joint = losses[:, :-1], losses[:, -1:]
    if follows_measurements:
        is_inside = sizes < joint
        losses[:, is_inside] = _measured_part(own, joint, at_joint, sizes[is_inside])
    return to_arcsine(np.minimum(losses, own.worst[:, None]))


def outlines(
    seen: Observed, laws: Laws, prior: Prior, grid: np.ndarray = GRID
) -> list[Outline | None]:
    """Put the uncertainty around each curve."""
    own = seen.own
    grid = np.unique(np.concatenate([grid, own.sizes, [ANCHORS[0] * own.sizes[-1]]]))
    centre = centres(own, laws, bool(prior.shift), grid)
    terms = scale_terms(seen, grid, centre)
    below, above, contrast = (scale(it, terms) for it in (prior.below, prior.above, prior.contrast))
    unmeasured = np.clip(np.log(own.sizes[0] / grid) / math.log(UNKNOWN_BELOW), 0, 1)
    may_be_noise = np.interp(seen.clearance_with_probes, LIKE_NOISE, (1, 0))
    unknown = np.maximum(unmeasured, may_be_noise[:, None])
    above = np.maximum(above, unknown * (to_arcsine(own.worst)[:, None] - centre + 0.01))
    return [
        Outline(
            grid=grid,
            centre=centre[place],
            below=below[place],
            above=above[place],
            tails=prior.tails,
            contrast=contrast[place],
            farthest=PILOTS_AHEAD[1] * own.sizes[-1],
            worst=float(own.worst[place]),
        )
        if law
        else None
        for place, law in enumerate(laws)
    ]


def _measured_part(
    own: Evidence, joint: float, at_joint: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    """Follow the measurements, and go on from the last of them to the power law at `joint`.

    A pilot that looks better than the prior believes is not followed below the power law, since the
    curve would then have to rise.
    """
    is_known, worst = np.isfinite(own.losses[0]), own.worst[:, None]
    measured, losses = own.sizes[is_known], _never_rising(own.losses[:, is_known])
    known_sizes, losses = (
        np.append(measured, joint),
        np.hstack([losses.clip(at_joint, worst), at_joint]),
    )
    inside = np.array([np.interp(np.log(sizes), np.log(known_sizes), it) for it in losses])
    # With fewer patients than were measured, it approaches chance at half a patient a class.
    start = min(own.n_classes / 2, measured[0] / 2)
    decay, at_first = ((size / start) ** -EARLY_DECAY for size in (sizes, measured[0]))
    return inside + (worst - losses[:, :1]) * np.clip((decay - at_first) / (1 - at_first), 0, 1)


def _never_rising(losses: np.ndarray) -> np.ndarray:
    """Return, for each row, the nearest sequence that never rises, by least squares.

    Examples
    --------
    >>> _never_rising(np.array([[5.0, 2.0, 4.0, 1.0]])).tolist()
    [[5.0, 3.0, 3.0, 1.0]]
    """
    ends = np.arange(losses.shape[1] + 1)
    sums = np.hstack([np.zeros((len(losses), 1)), np.cumsum(losses, axis=1)])
    means = (sums[:, None] - sums[..., None]) / np.maximum(ends - ends[:, None], 1)
    return np.array([means[:, : at + 1, at + 1 :].max(axis=2).min(axis=1) for at in ends[:-1]]).T
