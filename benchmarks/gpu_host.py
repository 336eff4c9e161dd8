"""The host's share of a GPU study of 61,200 fits: its time, launches and waits, and their warps.

    python -m benchmarks.gpu_host

The time that the host spends waiting for the GPU is left out, as if the kernels took none. With no
GPU, NumPy and the CPU's kernels stand in behind the same host code. The counts are then still
those of an H100, but the time lacks all that CuPy and the driver would add.
"""

import time
from collections import defaultdict
from unittest import mock

from gpucurve.classifiers.parsing import parse_classifiers
from gpucurve.engines.comparison import pixel_study, timed
from gpucurve.parallel import devices
from gpucurve_kernels.cuda import CudaTarget
from gpucurve_kernels.cuda_arguments import flatten
from gpucurve_kernels.target import CPU
from tests.cuda import simulator
from tests.cuda.compiling import as_on_device

CLASSIFIERS = "svm-linear,svm-rbf,knn,c45"


class Tally:
    """What has been launched, and the time that is not the host's."""

    def __init__(self):
        self.warps, self.kernel_seconds = defaultdict(list), defaultdict(list)
        self.n_waits, self.left_out, self._depth = 0, 0.0, 0

    def leaving_out(self, function):
        def call(*arguments, **options):
            began, self._depth = time.perf_counter(), self._depth + 1
            try:
                return function(*arguments, **options)
            finally:
                self._depth -= 1
                self.left_out += 0 if self._depth else time.perf_counter() - began

        return call


class StandIn(CudaTarget):
    def __init__(self, tally):
        super().__init__(simulator.FakeCupy(80 * 2**30))
        self.most_teams *= 132
        self.tally = tally

    def _launch(self, kernel, n_teams, lanes, arguments):
        arguments = self.tally.leaving_out(simulator.on_host)(arguments)
        flatten(self.tally.leaving_out(as_on_device)(arguments), [])
        began = time.perf_counter()
        self.tally.leaving_out(CPU.launch)(kernel, 1, *arguments)
        self.tally.kernel_seconds[kernel.__name__].append(time.perf_counter() - began)


def watch(target, tally, wait):
    launch, to_host = target._launch, target.to_host

    def counted_launch(kernel, n_teams, lanes, arguments):
        tally.warps[kernel.__name__].append(n_teams * lanes // 32)
        launch(kernel, n_teams, lanes, arguments)

    def counted_wait(array):
        tally.n_waits += 1
        tally.leaving_out(wait)()
        return to_host(array)

    return mock.patch.multiple(target, _launch=counted_launch, to_host=counted_wait)


def main():
    tally, design, classifiers = Tally(), pixel_study(50, 50), parse_classifiers(CLASSIFIERS)
    try:
        target = devices.cuda_target()
        wait, warm_up = target.xp.cuda.Device().synchronize, design
    except devices.Unavailable:
        target, wait, warm_up = StandIn(tally), int, pixel_study(1, 1)
        mock.patch.multiple(devices, _find_cuda=lambda: target, _outcome=lambda *_: None).start()
        stand_in = simulator._on_device
        simulator._on_device = lambda function: tally.leaving_out(stand_in(function))
        for name in ("__getitem__", "__setitem__", "argsort", "astype", "copy", "take"):
            method = getattr(simulator.DeviceArray, name)
            setattr(simulator.DeviceArray, name, tally.leaving_out(method))
    timed(warm_up, classifiers, "cuda")
    tally.__init__()
    with watch(target, tally, wait):
        timing = timed(design, classifiers, "cuda")
    n_launches = sum(map(len, tally.warps.values()))
    print(f"{target.describe()}: {timing.n_fits:,} fits, {n_launches} launches of our kernels,")
    print(f"{tally.n_waits} waits, and {timing.seconds - tally.left_out:.3f} s of the host's time.")
    for name, warps in tally.warps.items():
        shares = ", ".join(f"{it / timing.seconds:.1%}" for it in tally.kernel_seconds[name])
        print(f"{name}: {warps} warps" + (f"; {shares} of the CPU's time" if shares else ""))


if __name__ == "__main__":
    main()
