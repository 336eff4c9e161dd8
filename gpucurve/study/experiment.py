"""Make all the fits of a study: the main experiment, and the small ones that its answers need."""

import hashlib
import importlib
import json
import platform
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

import gpucurve
from gpucurve.classifiers.identity import identify
from gpucurve.classifiers.parsing import parse_classifiers
from gpucurve.classifiers.spec import Classifier
from gpucurve.curves.prior_terms import PROBES
from gpucurve.curves.question import Question
from gpucurve.curves.record import ClassifierRecord, EngineUse, Record
from gpucurve.curves.targets import check_bound, check_target
from gpucurve.data.counts import Counts, RowComparison
from gpucurve.data.dataset import Dataset
from gpucurve.engines.measurement import Measurement
from gpucurve.engines.tasks import seconds_for
from gpucurve.errors import InputError
from gpucurve.features.origin import Origin
from gpucurve.parallel.runtime import Runtime
from gpucurve.report.text.announcement import announcement
from gpucurve.sampling.design import Design
from gpucurve.sampling.pilot import arrange_pilot
from gpucurve.sampling.settings import Settings
from gpucurve.study.pairing import roster_of
from gpucurve.study.site_experiment import measure_sites, site_designs

MOST_PROBE_ROWS = 2_000  # with larger subsets, probes cost much and tell little
MORE_ROWS = 1.5  # the cohort must have this many times the study's rows to measure forward
MOST_LISTED_FEATURES = 20
LIBRARIES = {"cpu": "numba", "cuda": "cupy", "sklearn": "sklearn", "cuml": "cuml"}


class Experiment:
    """A study that has been checked and designed, but not yet run.

    Attributes
    ----------
    fingerprint : str
        A hash of the rows, the classifiers and the settings, which together decide the counts.
    """

    def __init__(
        self,
        dataset: Dataset,
        classifiers: Sequence[Classifier],
        settings: Settings,
        question: Question,
    ) -> None:
        self.dataset, self.classifiers = dataset, classifiers
        self.pilot = pilot = arrange_pilot(dataset, settings.seed)
        if refusal := settings.scored_by.refusal(pilot.has_masks):
            raise InputError(refusal)
        self.question = question.in_terms_of(settings.scored_by)
        check_target(self.question.target, settings.scored_by, pilot.totals)
        check_bound(self.question.bound, settings.scored_by, pilot.totals)
        self.design = settings.design(pilot)
        self.settings = self.design.settings
        digest = hashlib.sha256(repr((identify(classifiers).digest, self.settings)).encode())
        for array in (pilot.features, pilot.labels, pilot.patients, pilot.weights):
            digest.update(np.ascontiguousarray(array).data)
        if pilot.sites is not None:
            digest.update(repr((pilot.sites.tolist(), pilot.site_names)).encode())
        self.fingerprint = digest.hexdigest()

    def conduct(self, runtime: Runtime, announce: Callable[[str], None] | None = None) -> Record:
        dataset, pilot = self.dataset, self.pilot
        if not runtime.workers.is_local:
            runtime.progress("Waiting for a worker", 0, 1)
        training = Measurement("Training", self.design, self.classifiers, runtime)
        if announce:
            afterwards = self.seconds_afterwards(runtime.engine)
            announce(announcement(dataset, training, afterwards, runtime.workers.n_threads))
        totals = training.finish()
        counts, selected = totals.counts(), totals.selected()
        ran = Counter(name for row in training.plan.engines for name in row)
        return Record(
            settings=self.settings,
            question=self.question,
            counts=counts,
            mistakes=totals.mistakes(),
            probes=self._probes(runtime, counts),
            rows=self._compare_rows(runtime),
            sites=measure_sites(dataset, self.design, self.classifiers, runtime),
            roster=roster_of(pilot.patient_names, dataset.has_patient_ids),
            classifiers=[
                self._described(place, training, own) for place, own in enumerate(selected)
            ],
            engine=runtime.engine if runtime.engine in ran else ran.most_common(1)[0][0],
            class_names=list(pilot.class_names),
            n_fits=training.n_fits,
            n_patients=pilot.n_patients,
            n_rows=Origin.of(dataset.settings).n_source_rows or len(dataset.labels),
            n_features=len(dataset.feature_names),
            rows_per_patient=self.design.rows_per_patient,
            balance=dataset.balance(),
            source=dict(dataset.settings),
            versions=runtime.workers.call(_versions, ["numpy", *(LIBRARIES[it] for it in ran)]),
            notes=dataset.notes,
            fingerprint=self.fingerprint,
        )

    def seconds_afterwards(self, engine: str) -> float:
        """Estimate one core's time for the stages that follow the main one."""
        designs = [*site_designs(self.design), self._varying_rows()]
        probing = seconds_for(replace(self.design, signal=None), self._probes_to_run(), "cpu")
        return probing + sum(seconds_for(it, self.classifiers, engine) for it in designs if it)

    def _probes_to_run(self) -> list[Classifier]:
        """Return the probes that the study lacks, if its forecast would gain from them."""
        is_small = self.design.curve.n_rows[0].max() <= MOST_PROBE_ROWS
        if not (self.settings.procedure.uses_prior and is_small):
            return []
        built = [(classifier.kind, classifier.settings) for classifier in self.classifiers]
        return [it for it in parse_classifiers(PROBES) if (it.kind, it.settings) not in built]

    def _probes(self, runtime: Runtime, counts: Counts) -> Counts | None:
        """Return the counts of the probes, which inform every classifier's forecast.

        Where the study lacks one of them, they are run on its subsets with the true labels alone.
        """
        if missing := self._probes_to_run():
            design = replace(self.design, signal=None)
            found = Measurement("Probing", design, missing, runtime.on_kernels)
            counts = Counts.joined([counts, found.finish().counts()])
        built = [(it.kind, it.settings) for it in (*self.classifiers, *missing)]
        probes = [(it.kind, it.settings) for it in parse_classifiers(PROBES)]
        if not (self.settings.procedure.uses_prior and all(it in built for it in probes)):
            return None
        return counts.of_classifiers([*map(built.index, probes)])

    def _varying_rows(self) -> Design | None:
        """Return one size with twice the rows, or with half if the cohort has too few for that."""
        design, n_rows = self.design, self.settings.rows_per_patient
        fewer, more = design.curve.train_quotas[0], self.pilot.quotas(2 * n_rows)
        if more.sum() < MORE_ROWS * fewer.sum():
            fewer = self.pilot.quotas(max(int(design.rows_per_patient) // 2, 1))
            if design.rows_per_patient < 2:
                return None
        # Doubling this size stays within the measured ones.
        point = max(int(np.searchsorted(design.sizes, design.sizes[-1] / 2, "right")) - 1, 0)
        batches = design.curve.first_repeats(max(design.curve.n_repeats // 2, 1))
        both = replace(batches.at_points([point, point]), train_quotas=np.array([fewer, more]))
        return replace(design, curve=both, signal=None)

    def _compare_rows(self, runtime: Runtime) -> RowComparison | None:
        if not (compared := self._varying_rows()):
            return None
        fewer, more = compared.curve.train_quotas
        counts = (
            Measurement("Varying the rows", compared, self.classifiers, runtime).finish().counts()
        )
        return RowComparison(
            size=int(compared.curve.n_training[0, 0]),
            fewer_rows=float(fewer.sum(axis=1).mean()),
            more_rows=float(more.sum(axis=1).mean()),
            with_fewer=counts.at_sizes(slice(0, 1)),
            with_more=counts.at_sizes(slice(1, 2)),
        )

    def _described(
        self, place: int, training: Measurement, selected: np.ndarray
    ) -> ClassifierRecord:
        classifier, plan = self.classifiers[place], training.plan
        sizes_of: dict[tuple[str, str], set[int]] = {}
        for *use, point in zip(
            plan.engines[place], plan.reasons[place], training.points, strict=True
        ):
            sizes_of.setdefault((use[0], use[1]), set()).add(self.design.sizes[point.size_index])
        commonest = np.argsort(-selected, kind="stable")[:MOST_LISTED_FEATURES]
        return ClassifierRecord(
            name=classifier.name,
            kind=classifier.kind,
            settings=json.loads(json.dumps(dict(classifier.settings))),
            behaves_as=classifier.spec.behaves_as(classifier.settings),
            engines=[
                EngineUse(engine=engine, reason=reason, sizes=sorted(sizes))
                for (engine, reason), sizes in sizes_of.items()
            ],
            selected={
                self.dataset.feature_names[it]: float(selected[it])
                for it in commonest
                if selected[it]
            },
        )


def _versions(libraries: Sequence[str]) -> dict[str, str]:
    versions = {"gpucurve": gpucurve.__version__, "Python": platform.python_version()}
    for name in libraries:
        with suppress(ImportError, AttributeError):
            versions[name] = importlib.import_module(name).__version__
    return versions
