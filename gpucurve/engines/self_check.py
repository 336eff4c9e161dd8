"""A small fixed study that a GPU engine must answer as the CPU does."""

import functools

import numpy as np

from gpucurve.classifiers import SPECS
from gpucurve.classifiers.parsing import parse_classifier
from gpucurve.data.dataset import Dataset
from gpucurve.engines.batch_runner import WHOLE_PILOT, BatchRunner, Engine, Stack
from gpucurve.engines.kernel_engine import CPU_ENGINE, KernelEngine
from gpucurve.sampling.design import Design
from gpucurve.sampling.pilot import arrange_pilot
from gpucurve.sampling.settings import Settings

N_ROWS = 90
ONE_ROW = WHOLE_PILOT / N_ROWS
SIZES = (10, 40)  # a linear SVM has one solver for few rows, and another for many


def agrees_with_cpu(engine: Engine, kind: str) -> bool:
    """Run one kind of classifier through every step of a batch, here and on the CPU."""
    spec = SPECS[kind]
    classifier = parse_classifier(f"{kind}:{spec.settings_for_check}")
    similar = not (spec.cuml_is_exact or isinstance(engine, KernelEngine))
    n_different = n_rows = 0.0
    # Kernels have other routines for many classes, and for the labellings after the first.
    stacks = [(2, Stack(False, range(2 * point, 2 * point + 2), range(1))) for point in (0, 1)]
    stacks += [(3, Stack(True, range(2, 3), range(2)))] if isinstance(engine, KernelEngine) else []
    for n_classes, stack in stacks:
        got, expected = (
            BatchRunner(_design(n_classes), one.target).run(stack, [(classifier, one)])[0][1][0]
            for one in (engine, CPU_ENGINE)
        )
        if stack.for_signal:
            n_different += abs(got["mistakes"] - expected["mistakes"]).sum()
            n_rows += expected["mistakes"][0].sum()
        else:
            n_different += abs(got["confusion"] - expected["confusion"]).sum() / 2 / ONE_ROW
            n_rows += expected["confusion"].sum() / ONE_ROW
    return n_different <= (0.25 if similar else 0.01) * n_rows


@functools.cache
def _design(n_classes: int) -> Design:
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
    return settings.design(arrange_pilot(dataset, seed=0))
