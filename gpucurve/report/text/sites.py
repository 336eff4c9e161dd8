"""What is said of a pilot's sites, and of new ones."""

from gpucurve.curves.choice import CANNOT_TELL
from gpucurve.curves.new_sites import ONLY_PATIENTS_HELP, SITES_HELP
from gpucurve.data.site_counts import Predictability
from gpucurve.report.summary import AtNewSites, SiteReport, Summary
from gpucurve.report.text.phrases import gained, with_interval
from gpucurve.report.text.tables import Cells
from gpucurve.sampling.site_splits import FEWEST_COMPARED


def scope(summary: Summary) -> str:
    """Say which sites the answer holds for."""
    if summary.sites is None:
        return "The forecast is not for a new site or scanner."
    own = f"The forecast is for the pilot's {len(summary.sites.patients):,} sites."
    if (new := summary.sites.new) is None:
        return f"{own} {summary.sites.reason}" if summary.sites.reason else own
    low, high = map(summary.scored_by.written, new.single_site)
    at_one = f"At any single one, expect {low} to {high}."
    if new.size < FEWEST_COMPARED:
        at_one += (
            " That is little more than a guess: with the largest site held out, only "
            f"{new.size} patients were trained on."
        )
    if summary.new_site:
        return f"The forecast is the mean over sites that give no training patient. {at_one}"
    return f"{own} At new sites it is {with_interval(new.forecast)} on average. {at_one}"


def site_advice(summary: Summary) -> list[str]:
    if not (summary.sites and (new := summary.sites.new)):
        return []
    metric, gain = summary.scored_by, new.another_site
    verdict = {
        SITES_HELP: "Another site is worth more than as many patients from the present ones",
        ONLY_PATIENTS_HELP: "Patients from the present sites are worth as much as another site's",
        CANNOT_TELL: "The pilot cannot tell whether to add a site or only patients",
    }[gain.verdict]
    size, more, fewer = round(gain.size), round(gain.more_sites, 1), round(gain.fewer_sites, 1)
    sentences = [
        f"With {new.size:,} training patients, {new.classifier} had {metric.with_article} of "
        f"{metric.written(new.measured)} at sites that it had not seen, and "
        f"{metric.written(new.measured_at_own_sites)} when it was trained at all the sites."
    ]
    if more > fewer:
        sentences.append(
            f"{verdict}: drawing about {size:,} training patients from {more:g} sites, and not "
            f"from {fewer:g}, {gained(metric, gain)} at new sites."
        )
    return sentences


def site_audit(sites: SiteReport | None) -> list[str]:
    if sites is None:
        return []
    sentences = [f"The site alone predicts the label {_how_well(sites.label_from_site)}."]
    if sites.site_from_features:
        sentences.append(f"The features predict the site {_how_well(sites.site_from_features)}.")
    return [" ".join(sentences)]


def site_cells(summary: Summary, new: AtNewSites) -> Cells:
    metric = summary.scored_by
    rows = [
        [it.site, f"{it.patients:,}", "-" if it.value is None else metric.written(it.value)]
        for it in new.scores
    ]
    return Cells(["Site", "Patients", f"Its {metric.label}"], rows)


def site_methods(summary: Summary) -> list[str]:
    if (sites := summary.sites) is None:
        return []
    sentences = [f"The patients came from {len(sites.patients):,} sites."]
    if summary.signal is not None and summary.settings.procedure.relabels_within_sites:
        sentences.append("The random labellings exchanged labels within each site.")
    if new := sites.new:
        sentences.append(
            f"Each site was also held out in turn, with {new.size:,} training patients from the "
            "others. The loss of performance and its variation between sites were shrunk towards "
            f"a prior and added to the forecast, which for {summary.at:,} training patients gave "
            f"{with_interval(new.forecast)} as the mean over new sites."
        )
    return sentences


def _how_well(found: Predictability) -> str:
    if round(found.error, 2) >= round(found.chance, 2):
        return "no better than chance"
    return f"with a balanced error of {found.error:.0%}, where chance is {found.chance:.0%}"
