"""A small fixed study that a GPU engine must answer as the CPU does."""

import functools

import numpy as np

from gpucurve.classifiers import SPECS
from gpucurve.classifiers.parsing import parse_classifier
from gpucurve.data.dataset import Dataset
from gpucurve.engines.batch_runner import BatchRunner, Engine
from gpucurve.engines.kernel_engine import CPU_ENGINE, KernelEngine
from gpucurve.sampling.design import Design, design_for
from gpucurve.sampling.pilot import draw_pilot
from gpucurve.sampling.settings import Settings

N_ROWS = 90
SIZES = (10, 40)  # a linear SVM has one solver for few rows, and another for many


def agrees_with_cpu(engine: Engine, kind: str) -> bool:
    """Run one kind of classifier through every step of a batch, here and on the CPU."""
    spec = SPECS[kind]
    classifier = parse_classifier(f"{kind}:{spec.settings_for_check}")
    similar = not (spec.cuml_is_exact or isinstance(engine, KernelEngine))
    n_different = n_answers = 0
    # Kernels have other routines for many classes, and for the labellings after the first.
    further = [(3, SIZES[1], range(1), range(2))] * isinstance(engine, KernelEngine)
    for n_classes, size, repeats, sets in [
        (2, size, range(2), range(1)) for size in SIZES
    ] + further:
        got, expected = (
            BatchRunner(_study(n_classes), one.target).run(
                size, repeats, sets, [(classifier, one)]
            )[0]
            for one in (engine, CPU_ENGINE)
        )
        n_different += np.abs(got.called - expected.called).sum() / 2
        n_different += np.abs(got.missed - expected.missed)[:, 1:].sum()
        n_answers += expected.tested.sum()
    return n_different <= (0.25 if similar else 0.01) * n_answers


@functools.cache
def _study(n_classes: int) -> Design:
    rng = np.random.default_rng(0)
    labels = np.arange(N_ROWS) % n_classes
    dataset = Dataset(
        features=rng.normal(size=(N_ROWS, 3)) + labels[:, None] * [3.0, 1.0, 0.0],
        feature_names=("strong", "weak", "noise"),
        labels=labels,
        class_names=tuple(map(str, range(n_classes))),
        patient_index=np.arange(N_ROWS),
        patient_names=tuple(map(str, range(N_ROWS))),
        weights=np.ones(N_ROWS),
    )
    settings = Settings(repeats=2, permutations=1, rows_per_patient=1).at_sizes(SIZES)
    return design_for(draw_pilot(dataset, 1, seed=0), settings)
