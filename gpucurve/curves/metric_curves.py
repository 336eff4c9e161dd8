"""A study's curves in one metric."""

import functools

from gpucurve.curves.curve import Curve, Outline, forecast_of
from gpucurve.curves.evidence import PilotShape, weigh
from gpucurve.curves.forecast import laws_by_least_squares, laws_with_prior, outlines
from gpucurve.curves.new_sites import SiteEffect, site_effect
from gpucurve.curves.prior import shipped_priors
from gpucurve.curves.prior_terms import Observed
from gpucurve.curves.record import Record
from gpucurve.features.origin import Origin
from gpucurve.metrics.error import error_rate_for
from gpucurve.metrics.metric import Metric
from gpucurve.sampling.significance import Significance


class MetricCurves:
    """Each classifier's measurements and forecast, which with `new_site` is for new sites.

    Attributes
    ----------
    curves : dict of str to Curve
    outlines : dict of str to Outline
        Of the classifiers that have a forecast.
    """

    def __init__(
        self, record: Record, metric: Metric, test: Significance, new_site: bool = False
    ) -> None:
        self._sites, self._is_for_new_sites = record.sites, new_site
        counts, settings, self.metric = record.counts, record.settings, metric
        pilot = PilotShape(
            settings=settings,
            rows_per_patient=record.rows_per_patient,
            n_features=record.n_features,
            is_pooled=Origin.of(record.source).has_pooled_pictures,
        )
        own = weigh(counts, metric, pilot)
        probes = weigh(record.probes, metric, pilot) if record.probes else None
        self.seen = Observed(own, [one.behaves_as for one in record.classifiers], probes)
        priors = shipped_priors()[metric.prior]
        if settings.procedure.uses_prior:
            self._prior = priors["probed" if probes else "alone"]
            self._laws = laws_with_prior(self.seen, self._prior)
        else:
            self._prior, self._laws = priors["paper"], laws_by_least_squares(own, test.fitted)

        error_rate, found = error_rate_for(settings.scored_by), self._outlines(self.seen)
        errors, training_errors = error_rate.loss(counts), error_rate.of_confusion(counts.training)
        self.outlines = {name: it for name, it in zip(record.names, found, strict=True) if it}
        self.curves = {
            name: Curve(
                metric=metric,
                sizes=own.sizes,
                measured=metric.value(own.losses[place]),
                mean_error=errors[place],
                training_error=training_errors[place],
                p_value=test.p_values[place],
                fitted=test.fitted[place],
                power_law=self._laws[place],
                outline=found[place],
            )
            for place, name in enumerate(record.names)
        }

    def best(self, size: int) -> str | None:
        """Return the classifier with the best forecast, or None if none has a forecast."""
        centres = {name: float(it.at(size, it.centre)) for name, it in self.outlines.items()}
        return min(centres, key=centres.__getitem__, default=None)

    def widths(self, name: str, size: int) -> tuple[float, float]:
        """Return the width of a 90% interval, and what a like pilot twice as large would give."""
        doubled = self._doubled[[*self.curves].index(name)]
        assert doubled
        now, then = (forecast_of(it, self.metric, size) for it in (self.outlines[name], doubled))
        return now.high - now.low, min(then.high - then.low, now.high - now.low)

    @functools.cached_property
    def _doubled(self) -> list[Outline | None]:
        return self._outlines(self.seen.with_twice_the_patients())

    @functools.cached_property
    def site_effects(self) -> dict[int, SiteEffect]:
        """For each classifier that has a forecast, by its place."""
        assert self._sites
        return {
            place: site_effect(self._sites, self.metric, place, outline)
            for place, outline in enumerate(outlines(self.seen, self._laws, self._prior))
            if outline
        }

    def _outlines(self, seen: Observed) -> list[Outline | None]:
        found = outlines(seen, self._laws, self._prior)
        if not self._is_for_new_sites:
            return found
        return [it and self.site_effects[place].on_mean(it) for place, it in enumerate(found)]
