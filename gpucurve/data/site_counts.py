"""What a study measures of its pilot's hospitals, or other sites."""

from dataclasses import dataclass

import numpy as np

from gpucurve.data.counts import Counts


@dataclass(frozen=True, kw_only=True)
class Predictability:
    """The balanced error of a prediction for held-out patients, and what guessing would give."""

    error: float
    chance: float


@dataclass(frozen=True, kw_only=True, eq=False)
class HeldOutSites:
    """Counts at one size each. Every patient is tested in all of them.

    Attributes
    ----------
    at_new_sites, at_own_sites : Counts
        With `size` training patients: from the other sites alone, and from all the sites.
    from_fewer_sites, from_more_sites : Counts
        At new sites, with `compared_size` training patients from `fewer_sites` and from
        `more_sites` sites. Those three numbers are means over the repeats.
    """

    size: int
    compared_size: float
    fewer_sites: float
    more_sites: float
    at_new_sites: Counts
    at_own_sites: Counts
    from_fewer_sites: Counts
    from_more_sites: Counts

    @property
    def arms(self) -> list[Counts]:
        return [it for it in vars(self).values() if isinstance(it, Counts)]


@dataclass(frozen=True, kw_only=True, eq=False)
class SiteRecord:
    """The sites of a pilot that has two or more.

    Attributes
    ----------
    of_patients : int, (n_patients,)
        Each patient's place in `names`.
    label_from_site : Predictability
    site_from_features : Predictability or None
        None unless two sites have enough patients to learn them from.
    held_out : HeldOutSites or None
        None with fewer than three sites.
    """

    names: list[str]
    of_patients: np.ndarray
    label_from_site: Predictability
    site_from_features: Predictability | None
    held_out: HeldOutSites | None
