"""The stages of a study: the study itself, and two small ones that its answers need."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from gpucurve.classifiers import Classifier
from gpucurve.curves.prior import PROBES
from gpucurve.dataset import Dataset
from gpucurve.engines.executors import Workers
from gpucurve.engines.measuring import Measurement
from gpucurve.io.journal import Journal
from gpucurve.record import Counts, FewerRows
from gpucurve.sampling.pilot import draw_pilot
from gpucurve.sampling.protocols import Protocol, protocol_for

MOST_PROBE_ROWS = 2_000  # with larger subsets, probes cost much and tell little

Report = Callable[[str, int, int], None]


@dataclass(frozen=True)
class Stages:
    """Runs each stage on one engine, and reports its progress under its name."""

    engine: str
    workers: Workers
    report: Report
    journal: Journal = field(default_factory=Journal)

    def begin(self, design: Protocol, classifiers: Sequence[Classifier]) -> Measurement:
        return Measurement(design, classifiers, self.engine, self.workers, self.journal)

    def measure(self, name: str, design: Protocol, classifiers: Sequence[Classifier]) -> Counts:
        return self.begin(design, classifiers).finish(functools.partial(self.report, name))

    def probes(
        self, design: Protocol, chosen: Sequence[Classifier], counts: Counts
    ) -> Counts | None:
        """Return the default classifiers' counts, which inform every classifier's forecast.

        Where the study lacks one of them, they are run on its subsets with the true labels alone.
        """
        if design.settings.protocol == "paper":
            return None
        built = [(classifier.kind, classifier.settings) for classifier in chosen]
        wanted = [(probe.kind, probe.settings) for probe in PROBES]
        if all(probe in built for probe in wanted):
            return counts.of_true_labels([*map(built.index, wanted)])
        if design.most_rows(design.sizes[-1])[0] > MOST_PROBE_ROWS:
            return None
        plain = protocol_for(design.pilot, replace(design.settings, permutations=0))
        return replace(self, engine="cpu").measure("Probing", plain, PROBES)

    def fewer_rows(
        self, dataset: Dataset, design: Protocol, chosen: Sequence[Classifier]
    ) -> FewerRows | None:
        """Measure a middle size again with about half the rows, if most patients have several."""
        rows, size = int(design.pilot.n_train.mean()) // 2, design.sizes[len(design.sizes) // 2]
        if rows == 0:
            return None
        pilot = draw_pilot(dataset, rows, design.settings.seed)
        settings = replace(design.settings, sizes=(size,), permutations=0, rows_per_patient=rows)
        counts = self.measure("Halving the rows", protocol_for(pilot, settings), chosen)
        return FewerRows(size=size, rows_per_patient=float(pilot.n_train.mean()), counts=counts)
