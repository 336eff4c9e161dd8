"""How a study is cut into tasks for a GPU."""

from collections import Counter

import pytest

from gpucurve.classifiers.parsing import parse_classifiers
from gpucurve.engines.tasks import GPU_STACK_SECONDS, make_plan, points_of
from gpucurve.engines.trials import synthetic_pilot
from gpucurve.sampling.pilot import arrange_pilot
from gpucurve.sampling.settings import Settings
from tests.cuda.simulator import SimulatedGpu

PAPERS = "svm-linear,svm-rbf,knn,c45"


@pytest.fixture
def plan(install_gpu):
    def make(shape, classifiers, free_gib=80, **settings):
        install_gpu(SimulatedGpu(free_bytes=int(free_gib * 2**30)))
        points = points_of(Settings(**settings).design(arrange_pilot(synthetic_pilot(*shape), 0)))
        return points, make_plan(points, parse_classifiers(classifiers), "cuda").tasks

    return make


def test_a_short_study_is_one_task_for_its_curves_and_one_for_its_test(plan):
    _, tasks = plan((30, 200, 16), PAPERS, protocol="paper")

    assert [(it.for_signal, it.batches, it.classifiers) for it in tasks] == [
        (for_signal, (0, 300), [0, 1, 2, 3]) for for_signal in (True, False)
    ]


def test_a_long_study_keeps_eight_gpus_busy(plan):
    _, tasks = plan((200, 100, 32), f"{PAPERS},lasso:C=1", protocol="paper")

    seconds = [task.microseconds / 1e6 for task in tasks]
    assert max(seconds) < sum(seconds) / 8
    assert sorted(seconds)[len(seconds) // 2] < 2 * GPU_STACK_SECONDS


@pytest.mark.parametrize("free_gib", [0.1, 80])
@pytest.mark.parametrize("shape", [(12, 1, 3), (30, 200, 16), (150, 50, 8)])
def test_every_fit_is_in_one_task_with_its_own_settings(plan, shape, free_gib):
    classifiers = parse_classifiers(names := "svm-rbf,lasso,boost")
    points, tasks = plan(shape, names, free_gib)
    of_batches = {
        (point.for_signal, point.size_index * point.load.n_batches + repeat): point
        for point in points
        for repeat in range(point.load.n_batches)
    }

    seen = Counter()
    for task in tasks:
        assert task.n_bytes <= free_gib * 2**30 / 4 or len(task.stack.batches) == 1
        for batch in task.stack.batches:
            own = of_batches[task.for_signal, batch]
            for place in task.classifiers:
                seen[place, task.for_signal, batch] += len(task.stack.labellings)
                one = classifiers[place]
                assert own.version_of(one) == points[task.point].version_of(one)
    assert seen == {
        (place, *batch): point.load.n_labellings
        for place in range(3)
        for batch, point in of_batches.items()
    }
