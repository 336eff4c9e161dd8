"""Make all the fits of a study: the main experiment, and two small ones that its answers need."""

import hashlib
import importlib
import platform
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

import gpucurve
from gpucurve.classifiers.identity import identify
from gpucurve.classifiers.spec import Classifier
from gpucurve.curves.prior import PROBES
from gpucurve.curves.question import Question
from gpucurve.curves.record import ClassifierRecord, EngineUse, Record
from gpucurve.data.counts import Counts, FewerRows
from gpucurve.data.dataset import Dataset
from gpucurve.engines.measurement import Measurement
from gpucurve.engines.tasks import Plan
from gpucurve.features.origin import Origin
from gpucurve.parallel.runtime import Runtime
from gpucurve.report.text.announcement import announcement
from gpucurve.sampling.design import design_for
from gpucurve.sampling.pilot import draw_pilot
from gpucurve.sampling.settings import Settings
from gpucurve.sampling.size_limits import check_size

MOST_PROBE_ROWS = 2_000  # with larger subsets, probes cost much and tell little
LIBRARIES = {"cpu": "numba", "cuda": "cupy", "sklearn": "sklearn", "cuml": "cuml"}


class Experiment:
    """A study that has been checked and designed, but not yet run.

    Attributes
    ----------
    fingerprint : str
        A hash of the rows, the classifiers and the settings, which together decide the counts.
    """

    def __init__(
        self, dataset: Dataset, classifiers: Sequence[Classifier], settings: Settings
    ) -> None:
        self.dataset, self.classifiers = dataset, classifiers
        self.pilot = pilot = draw_pilot(dataset, settings.rows_per_patient, settings.seed)
        check_size(pilot, settings, len(classifiers))
        self.design = design_for(pilot, settings)
        self.settings = settings.at_sizes(self.design.sizes)
        digest = hashlib.sha256(repr((identify(classifiers).digest, self.settings)).encode())
        for array in (pilot.features, pilot.labels, pilot.patients, pilot.test_weights):
            digest.update(np.ascontiguousarray(array).data)
        self.fingerprint = digest.hexdigest()

    def conduct(
        self, runtime: Runtime, question: Question, announce: Callable[[str], None] | None = None
    ) -> Record:
        dataset, pilot = self.dataset, self.pilot
        if not runtime.workers.is_local:
            runtime.progress("Waiting for a worker", 0, 1)
        training = Measurement(self.design, self.classifiers, runtime)
        if announce:
            announce(announcement(dataset, training, runtime.workers.n_threads))
        counts = training.finish("Training")
        ran = Counter(name for row in training.plan.engines for name in row)
        return Record(
            settings=self.settings,
            question=question,
            counts=counts,
            probes=self._probes(runtime, counts),
            fewer_rows=self._fewer_rows(runtime),
            classifiers=[self._described(at, training.plan) for at in range(len(self.classifiers))],
            engine=runtime.engine if runtime.engine in ran else ran.most_common(1)[0][0],
            class_names=list(pilot.class_names),
            n_patients=pilot.n_patients,
            n_rows=Origin.of(dataset.settings).n_source_rows or len(dataset.labels),
            n_features=len(dataset.feature_names),
            rows_per_patient=float(pilot.n_train.mean()),
            balance=dataset.balance(),
            source=dict(dataset.settings),
            versions=runtime.workers.call(_versions, ["numpy", *(LIBRARIES[it] for it in ran)]),
            notes=list(dataset.notes),
            fingerprint=self.fingerprint,
        )

    def _probes(self, runtime: Runtime, counts: Counts) -> Counts | None:
        """Return the counts of the probes, which inform every classifier's forecast.

        Where the study lacks one of them, they are run on its subsets with the true labels alone.
        """
        if not self.settings.procedure.uses_prior:
            return None
        built = [(classifier.kind, classifier.settings) for classifier in self.classifiers]
        wanted = [(probe.kind, probe.settings) for probe in PROBES]
        if all(probe in built for probe in wanted):
            return counts.of_true_labels([*map(built.index, wanted)])
        if self.design.most_rows(self.design.sizes[-1])[0] > MOST_PROBE_ROWS:
            return None
        design = design_for(self.pilot, self.settings.at_sizes(self.design.sizes, permutations=0))
        return Measurement(design, PROBES, replace(runtime, engine="cpu")).finish("Probing")

    def _fewer_rows(self, runtime: Runtime) -> FewerRows | None:
        """Measure a middle size again with about half the rows, if most patients have several."""
        sizes = self.design.sizes
        n_rows, size = int(self.pilot.n_train.mean()) // 2, sizes[len(sizes) // 2]
        if n_rows == 0:
            return None
        pilot = draw_pilot(self.dataset, n_rows, self.settings.seed)
        settings = self.settings.at_sizes([size], permutations=0, rows_per_patient=n_rows)
        measurement = Measurement(design_for(pilot, settings), self.classifiers, runtime)
        counts = measurement.finish("Halving the rows")
        return FewerRows(size=size, rows_per_patient=float(pilot.n_train.mean()), counts=counts)

    def _described(self, place: int, plan: Plan) -> ClassifierRecord:
        classifier, sizes_of = self.classifiers[place], dict[tuple[str, str], list[int]]()
        uses = zip(plan.engines[place], plan.reasons[place], strict=True)
        for use, size in zip(uses, self.design.sizes, strict=True):
            sizes_of.setdefault(use, []).append(size)
        return ClassifierRecord(
            name=classifier.name,
            kind=classifier.kind,
            settings=dict(classifier.settings),
            behaves_as=classifier.spec.behaves_as(classifier.settings),
            engines=[
                EngineUse(engine=engine, reason=reason, sizes=sizes)
                for (engine, reason), sizes in sizes_of.items()
            ],
        )


def _versions(libraries: Sequence[str]) -> dict[str, str]:
    versions = {"gpucurve": gpucurve.__version__, "Python": platform.python_version()}
    for name in libraries:
        with suppress(ImportError, AttributeError):
            versions[name] = importlib.import_module(name).__version__
    return versions
