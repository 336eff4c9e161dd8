"""The questions that a study's counts can answer."""

import contextlib
import functools
from dataclasses import replace
from typing import Any

import numpy as np

from gpucurve.classifiers.parsing import parse_classifier
from gpucurve.curves import choice, new_sites, planning, validation
from gpucurve.curves.backtested_range import HORIZON, PILOTS_AHEAD, cautions
from gpucurve.curves.choice import Crossover
from gpucurve.curves.curve import Curve, Forecast
from gpucurve.curves.metric_curves import MetricCurves
from gpucurve.curves.more_rows import RowGain, row_gain
from gpucurve.curves.planning import ClassCount, Plan, Recruitment
from gpucurve.curves.question import Question
from gpucurve.curves.record import Record
from gpucurve.curves.targets import check_bound, check_target
from gpucurve.curves.validation import Validation
from gpucurve.errors import InputError, suggest
from gpucurve.metrics import METRICS
from gpucurve.metrics.error import error_rate_for
from gpucurve.metrics.metric import Metric, class_weights
from gpucurve.options.checks import one_of, proportion
from gpucurve.report.summary import SiteReport
from gpucurve.report.text.phrases import percent
from gpucurve.sampling.significance import Significance, untested
from gpucurve.study.site_report import site_report


class Answers:
    """The part of a `Study` that answers questions. No method trains anything.

    With `new_site`, every forecast is the mean over sites that give no training patient.
    """

    def __init__(self, record: Record, new_site: bool = False) -> None:
        self.record, self.settings, self.new_site = record, record.settings, new_site
        self._by_metric: dict[str, MetricCurves] = {}

    @functools.cached_property
    def significance(self) -> Significance:
        if self.record.mistakes is None:
            return untested(*self.record.counts.confusion.shape[:2])
        return self.settings.procedure.test(self.record.mistakes, self.settings.scored_by)

    @property
    def signal(self) -> bool | None:
        return self.significance.signal

    @property
    def metrics(self) -> list[str]:
        """The metrics that this study can answer in."""
        return [name for name, it in METRICS.items() if not self._obstacle(it)]

    @property
    def curves(self) -> dict[str, Curve]:
        return self.in_metric(None).curves

    def forecast(
        self,
        classifier: str | None = None,
        at: int | None = None,
        *,
        metric: str | None = None,
        new_site: bool = False,
    ) -> Forecast | None:
        """Return the value expected after training on `at` patients, with a 90% interval.

        With `new_site` it is the mean over sites that give no training patient. It is None where
        the paper protocol found fewer than three significant sizes.
        """
        if new_site:
            return self.for_sites(new=True).forecast(classifier, at, metric=metric)
        name = self._name(classifier, at, metric)
        forecast = self.in_metric(metric).curves[name].forecast(self._size(at)) if name else None
        return forecast and replace(forecast, backtested=not self.cautions(at))

    def cautions(self, at: int | None = None) -> list[str]:
        """Return a sentence for each way in which a forecast is outside the backtested range."""
        return cautions(self.record, self._size(at))

    def best(self, at: int | None = None, *, metric: str | None = None) -> str | None:
        """Return the classifier with the best forecast, or None if none has a forecast."""
        return self.in_metric(metric).best(self._size(at))

    def probability_best(
        self, at: int | None = None, *, metric: str | None = None
    ) -> dict[str, float]:
        """Return each classifier's probability of truly being the best."""
        size, outlines = self._size(at), self.in_metric(metric).outlines
        return choice.probability_best(outlines, size) if outlines else {}

    def crossovers(self, at: int | None = None, *, metric: str | None = None) -> list[Crossover]:
        """Return where one curve overtakes another, up to ten pilots or `at` if that is more."""
        horizon = max(PILOTS_AHEAD[1] * self.record.n_patients, self._size(at))
        outlines, sizes = self.in_metric(metric).outlines, self.settings.sizes or ()
        return choice.crossovers(outlines, range(sizes[0], sizes[-1]), horizon) if outlines else []

    def plan(
        self,
        target: float | None = None,
        classifier: str | None = None,
        *,
        metric: str | None = None,
        assurance: float | None = None,
        dropout: float | None = None,
        bound: float | None = None,
        power: float | None = None,
        at: int | None = None,
        new_site: bool = False,
    ) -> Plan:
        """Return the patients to recruit for a target, or the reason why no number is justified.

        The parameters are the options of `gpucurve forecast`, and each defaults to the study's own.
        """
        scored_by, question = self.question(
            metric, target=target, assurance=assurance, dropout=dropout, bound=bound, power=power,
            at=at,
        )  # fmt: skip
        return self.for_sites(new_site or self.new_site).plan_for(scored_by, question, classifier)

    def plan_for(
        self, scored_by: Metric, question: Question, classifier: str | None = None
    ) -> Plan:
        """Do as `plan` does, for a question that has been put together."""
        if question.target is None:
            raise InputError(f"Give a `target`: the {scored_by.label} to plan for.")
        obstacle, metric = self._obstacle(scored_by), scored_by.name
        name = None if obstacle else self._name(classifier, question.at, metric)
        plan = Plan(
            classifier=name, metric=metric, target=question.target, assurance=question.assurance,
            dropout=question.dropout, bound=question.bound or question.target, power=question.power,
            new_site=self.new_site, classes={}, at=question.at,
        )  # fmt: skip
        if obstacle:
            return replace(plan, reason=obstacle)
        if name is None or not (outline := self.in_metric(metric).outlines.get(name)):
            return replace(plan, reason="Too few training sizes were significant to fit a curve.")
        width, narrower = self.in_metric(metric).widths(name, plan.at)
        plan = replace(
            plan,
            assured=self.assured(name, plan.at, plan.assurance, metric=metric),
            width=width,
            width_with_double_pilot=narrower,
        )
        if doubt := self.doubt(name, metric=metric):
            return replace(plan, reason=doubt)
        sizes = self._plannable_sizes()
        training = planning.first_size(outline, scored_by.value(plan.target), plan.assurance, sizes)
        if training is None:
            reason = (
                f"No number of patients up to {sizes[-1]:,}, which is {HORIZON} times the pilot, "
                f"reaches the target with {percent(plan.assurance)} assurance."
            )
            return replace(plan, reason=reason)
        return self._completed(plan, training)

    def assured(
        self,
        classifier: str | None = None,
        at: int | None = None,
        assurance: float | None = None,
        *,
        metric: str | None = None,
    ) -> float | None:
        """Return the value that training on `at` patients reaches with this probability."""
        found, asked = (
            self.in_metric(metric),
            self.record.question.amended(at=at, assurance=assurance),
        )
        outline = found.outlines.get(self._name(classifier, at, metric) or "")
        return found.metric.value(outline.quantile(asked.at, asked.assurance)) if outline else None

    def doubt(self, classifier: str | None = None, *, metric: str | None = None) -> str | None:
        """Return the reason, if the signal is too weak to justify any sample size."""
        if self.signal is False:
            within = self.record.sites and self.settings.procedure.relabels_within_sites
            return f"The pilot shows no evidence of signal{' within its sites' if within else ''}."
        name = self._name(classifier, None, metric)
        if (
            name
            and self.in_metric(metric).seen.clearance[self.record.names.index(name)]
            < planning.LEAST_CLEARANCE
        ):
            return "The pilot's result is too near to chance, for its size, to rule out luck."
        return None

    def patients_for(
        self, target_error: float, classifier: str | None = None
    ) -> Recruitment | None:
        """Return the range of the training patients with whom a classifier reaches an error.

        It is None if there is no forecast, or if the signal is in doubt. To recruit, use `plan`.
        """
        target, metric = proportion("target_error", target_error), self._error_rate().name
        name = self._name(classifier, None, metric)
        if not (outline := self.in_metric(metric).outlines.get(name or "")):
            return None
        if name is None or self.doubt(name, metric=metric):
            return None
        return planning.recruitment(name, outline, target, self._plannable_sizes())

    def chance_of_reaching(
        self,
        target_error: float,
        at: int | None = None,
        classifier: str | None = None,
        *,
        metric: str | None = None,
    ) -> float | None:
        """Return the probability that training on `at` patients does at least as well as a target.

        The target is an error, unless `metric` names another.
        """
        target = proportion("target_error", target_error)
        found = self.in_metric(metric or self._error_rate().name)
        outline = found.outlines.get(self._name(classifier, at, found.metric.name) or "")
        return outline.chance_of(found.metric.value(target), self._size(at)) if outline else None

    def patients_to_show(
        self,
        bound: float,
        power: float = 0.8,
        at: int | None = None,
        classifier: str | None = None,
        *,
        metric: str | None = None,
    ) -> Validation | None:
        """Return the test patients who show that a model trained on `at` patients beats `bound`.

        It is None if there is no forecast, or if the signal is in doubt.
        """
        scored_by, asked = self.in_metric(metric).metric, Question(bound=bound, power=power)
        name, forecast = (
            self._name(classifier, at, metric),
            self.forecast(classifier, at, metric=metric),
        )
        if name is None or forecast is None or self.doubt(name, metric=metric):
            return None
        spread_at = functools.partial(
            scored_by.test_spread, self.record.counts, self.record.names.index(name)
        )
        loss, *ends = (scored_by.value(it) for it in (forecast.value, forecast.low, forecast.high))
        patients, low, high = (
            validation.patients_needed(spread_at, it, scored_by.value(bound), asked.power)
            for it in (loss, *sorted(ends))
        )
        return Validation(
            classifier=name,
            metric=scored_by.name,
            bound=bound,
            power=asked.power,
            patients=patients,
            low=low,
            high=high,
            rows_worth=spread_at(loss).rows_worth,
            test=validation.name_of_test(spread_at(loss)),
        )

    def more_rows(
        self, classifier: str | None = None, *, metric: str | None = None
    ) -> RowGain | None:
        """Return whether more rows from each patient would help; None if each has just one."""
        name, rows = self._name(classifier, None, metric), self.record.rows
        if (
            name is None
            or rows is None
            or not (curve := self.in_metric(metric).curves[name]).outline
        ):
            return None
        gain = row_gain(rows, self.record.names.index(name), name, curve)
        return gain if np.isfinite(gain.gain) else None

    def sites(
        self, classifier: str | None = None, at: int | None = None, *, metric: str | None = None
    ) -> SiteReport | None:
        """Return how the sites differ, and what to expect at new ones; None with no sites."""
        name, metric = self._name(classifier, at, metric), self.in_metric(metric).metric.name
        return site_report(self.for_sites(new=False), name, self._size(at), metric)

    def for_sites(self, new: bool) -> "Answers":
        """Return the answers for new sites, or else for the pilot's own."""
        return self if new == self.new_site else self._for_other_sites

    @functools.cached_property
    def _for_other_sites(self) -> "Answers":
        return Answers(self.record, not self.new_site)

    def question(self, metric: str | None = None, **changes: Any) -> tuple[Metric, Question]:
        """Return a metric, and the study's own question with some changes, both checked.

        A stored target is dropped if a new one is given, or if it is in another metric.
        """
        if metric is None and changes.get("target_error") is not None:
            metric = self._error_rate().name
        scored_by, stored = self.in_metric(metric).metric, self.record.question
        if scored_by is not self.settings.scored_by:
            stored = replace(stored, target=None, bound=None)
        if changes.get("target_error") is not None:
            stored = replace(stored, target=None)
        question = stored.amended(**changes).in_terms_of(scored_by)
        if question.target != self.record.question.target:
            check_target(question.target, scored_by, class_weights(self.record.counts))
        check_bound(changes.get("bound"), scored_by, class_weights(self.record.counts))
        return scored_by, question

    def _completed(self, plan: Plan, training: int) -> Plan:
        shown = self.patients_to_show(
            plan.bound, plan.power, training, plan.classifier, metric=plan.metric
        )
        test = shown.patients if shown else None
        total = test and planning.with_dropout(training + test, plan.dropout)
        in_pilot = [it.patients for it in self.record.balance]
        by_class = [
            planning.apportioned(it, in_pilot, self.record.n_patients) if it else None
            for it in (training, test, total)
        ]
        return replace(
            plan,
            training=training,
            test=test,
            test_name=shown.test if shown else None,
            total=total,
            forecast=self.forecast(plan.classifier, training, metric=plan.metric),
            classes={
                it.name: ClassCount(*(own and own[place] for own in by_class))  # type: ignore[arg-type]
                for place, it in enumerate(self.record.balance)
            },
        )

    def in_metric(self, metric: str | None) -> MetricCurves:
        """Return the curves in a metric, which are fitted on first use."""
        name = one_of("metric", metric or self.settings.metric, METRICS)
        if name not in self._by_metric:
            if obstacle := self._obstacle(METRICS[name]):
                raise InputError(obstacle)
            self._by_metric[name] = MetricCurves(
                self.record, METRICS[name], self.significance, self.new_site
            )
        return self._by_metric[name]

    def _obstacle(self, metric: Metric) -> str | None:
        obstacle = metric.obstacle(self.record.counts)
        if self.new_site and not obstacle:
            return new_sites.obstacle(self.record.sites, metric)
        return obstacle

    def _error_rate(self) -> Metric:
        return error_rate_for(self.settings.scored_by)

    def _plannable_sizes(self) -> range:
        return range((self.settings.sizes or ())[0], HORIZON * self.record.n_patients + 1)

    def _size(self, at: int | None) -> int:
        return self.record.question.amended(at=at).at

    def _name(self, given: str | None, at: int | None, metric: str | None) -> str | None:
        names = self.record.names
        if given is None:
            return self.best(at, metric=metric)
        if given in names:
            return given
        with contextlib.suppress(InputError):
            if (name := parse_classifier(given).name) in names:
                return name
        raise InputError(f"This study has no classifier {given!r}. {suggest(str(given), names)}")
