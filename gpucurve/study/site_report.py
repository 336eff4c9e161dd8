"""Gather what a study can say of its sites, and of new ones."""

from typing import TYPE_CHECKING

import numpy as np

from gpucurve.curves import new_sites
from gpucurve.curves.curve import forecast_of
from gpucurve.report.summary import AtNewSites, SiteReport

if TYPE_CHECKING:
    from gpucurve.study.answers import Answers


def site_report(study: "Answers", name: str | None, at: int, metric: str) -> SiteReport | None:
    """`study` answers for the pilot's own sites. The result is None unless it has two or more."""
    if (sites := study.record.sites) is None:
        return None
    reason = new_sites.obstacle(sites, study.in_metric(metric).metric)
    has_curve = name in study.in_metric(metric).outlines
    return SiteReport(
        patients=dict(zip(sites.names, np.bincount(sites.of_patients).tolist(), strict=True)),
        label_from_site=sites.label_from_site,
        site_from_features=sites.site_from_features,
        new=_at_new_sites(study, name, at, metric) if name and has_curve and not reason else None,
        reason=reason,
    )


def _at_new_sites(study: "Answers", name: str, at: int, metric: str) -> AtNewSites:
    sites, place, found = (
        study.record.sites,
        study.record.names.index(name),
        study.in_metric(metric),
    )
    forecast = study.forecast(name, at, metric=metric, new_site=True)
    assert sites
    assert sites.held_out
    assert forecast
    held_out, scored_by = sites.held_out, found.metric
    new, own = (it.of_classifiers([place]) for it in (held_out.at_new_sites, held_out.at_own_sites))
    one_site = forecast_of(
        found.site_effects[place].on_one_site(found.outlines[name]), scored_by, at
    )
    return AtNewSites(
        classifier=name,
        size=held_out.size,
        measured=scored_by.value(scored_by.loss(new).item()),
        measured_at_own_sites=scored_by.value(scored_by.loss(own).item()),
        scores=new_sites.site_scores(sites, new, scored_by),
        forecast=forecast,
        single_site=[one_site.low, one_site.high],
        another_site=new_sites.site_gain(sites.of_patients, held_out, scored_by, place, name),
    )
