"""Small fixed problems that a GPU engine must answer as the CPU does."""

import functools

import numpy as np

from gpucurve.classifiers import SPECS
from gpucurve.classifiers.parsing import parse_classifier
from gpucurve.engines.batch_runner import WHOLE_PILOT, BatchRunner, Engine, Stack
from gpucurve.engines.kernel_engine import CPU_ENGINE, KernelEngine
from gpucurve.engines.trials import synthetic_pilot
from gpucurve.sampling.design import Design
from gpucurve.sampling.pilot import arrange_pilot
from gpucurve.sampling.settings import Settings
from gpucurve_kernels.cuda import CudaTarget
from gpucurve_kernels.svm.blocks import solve_in_blocks
from gpucurve_kernels.target import CPU, Target

FEW_ROWS, TEST_ROWS = 10, 50


def agrees_with_cpu(engine: Engine, kind: str) -> bool:
    """Run one kind of classifier through every step of a batch, here and on the CPU.

    Scratch space that is left unclean shows only when it is used again. So a single team makes all
    the fits, and there are more features than it has lanes.
    """
    spec, target = SPECS[kind], engine.target
    assert isinstance(target, CudaTarget)
    classifier = parse_classifier(f"{kind}:{spec.settings_for_check}")
    # Many rows get wide teams, and another solver for a linear SVM.
    n_features, many_rows = target.lanes + 1, target.long_loop
    stacks = [(2, Stack(False, range(2 * point, 2 * point + 2), range(1))) for point in (0, 1)]
    if has_kernels := isinstance(engine, KernelEngine):
        engine = KernelEngine(engine.name, target.with_teams(1))
        # Kernels have other routines for many classes, and for the labellings after the first.
        stacks.append((3, Stack(True, range(2, 3), range(2))))
    n_different = n_rows = 0.0
    for n_classes, stack in stacks:
        design = _design(many_rows, n_features, n_classes)
        got, expected = (
            BatchRunner(design, one.target).run(stack, [(classifier, one)])[0][1][0]
            for one in (engine, CPU_ENGINE)
        )
        if stack.for_signal:
            n_different += abs(got["mistakes"] - expected["mistakes"]).sum()
            n_rows += expected["mistakes"][0].sum()
        else:
            one_row = WHOLE_PILOT / (many_rows + TEST_ROWS)
            n_different += abs(got["confusion"] - expected["confusion"]).sum() / 2 / one_row
            n_rows += expected["confusion"].sum() / one_row
    return n_different <= (0.01 if has_kernels or spec.cuml_is_exact else 0.25) * n_rows


def blocks_agree_with_cpu(target: CudaTarget) -> bool:
    """Solve an RBF SVM as one is solved whose Gram matrix is too large to hold."""
    pilot = synthetic_pilot(target.long_loop + FEW_ROWS, 1, n_features=3)
    distances = ((pilot.features[:, None] - pilot.features) ** 2).sum(axis=2)
    gram = np.exp(-distances / distances.mean()).astype(np.float32)

    def outputs(on: Target) -> np.ndarray:
        own, limits = on.xp.asarray(gram), on.xp.asarray(2.0 * pilot.labels[None] - 1)
        weights, intercepts = solve_in_blocks(on, lambda i, j: own[i][:, j].copy(), limits)
        return on.to_host(weights @ own + intercepts)

    return bool(np.allclose(outputs(target), outputs(CPU), atol=0.02))


@functools.cache
def _design(many_rows: int, n_features: int, n_classes: int) -> Design:
    dataset = synthetic_pilot(many_rows + TEST_ROWS, 1, n_features, n_classes)
    settings = Settings(repeats=2, permutations=1, rows_per_patient=1)
    return settings.at_sizes([FEW_ROWS, many_rows]).design(arrange_pilot(dataset, seed=0))
