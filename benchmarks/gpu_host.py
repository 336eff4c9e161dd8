"""The host's share of a GPU study of 61,200 fits: its launches, warps, waits and time.

    python -m benchmarks.gpu_host

The time that the host spends waiting for the GPU is left out, as if the kernels took none. With no
GPU, NumPy and the CPU's kernels stand in behind the same host code, which takes about 10 GB. The
counts are then those of an H100, and there is no time to report.
"""

import time
from collections import defaultdict
from unittest import mock

from gpucurve.classifiers.parsing import parse_classifiers
from gpucurve.engines.comparison import pixel_study, timed
from gpucurve.parallel import devices
from gpucurve_kernels.cuda import CudaTarget
from gpucurve_kernels.target import CPU
from tests.cuda.simulator import FakeCupy, on_host

CLASSIFIERS = "svm-linear,svm-rbf,knn,c45"


class StandIn(CudaTarget):
    def __init__(self):
        super().__init__(FakeCupy(80 * 2**30))
        self.most_teams *= 132

    def _launch(self, kernel, n_teams, lanes, arguments):
        CPU.launch(kernel, 1, *on_host(arguments))


def watched(target, wait, *study):
    """Return a study's timing, each launch's warps and seconds, and the seconds of each wait."""
    launches, waits, launch, to_host = defaultdict(list), [], target._launch, target.to_host

    def counted_launch(kernel, n_teams, lanes, arguments):
        began = time.perf_counter()
        launch(kernel, n_teams, lanes, arguments)
        launches[kernel.__name__].append((n_teams * lanes // 32, time.perf_counter() - began))

    def counted_wait(array):
        began = time.perf_counter()
        wait()
        waits.append(time.perf_counter() - began)
        return to_host(array)

    with mock.patch.multiple(target, _launch=counted_launch, to_host=counted_wait):
        return timed(*study, "cuda"), launches, waits


def main():
    design, classifiers = pixel_study(50, 50), parse_classifiers(CLASSIFIERS)
    try:
        target, is_real = devices.cuda_target(), True
    except devices.Unavailable:
        target, is_real = StandIn(), False
        mock.patch.multiple(devices, _find_cuda=lambda: target, _outcome=lambda *_: None).start()
    timed(design if is_real else pixel_study(1, 1), classifiers, "cuda")
    wait = target.xp.cuda.Device().synchronize if is_real else lambda: None
    timing, launches, waits = watched(target, wait, design, classifiers)
    n_launches = sum(map(len, launches.values()))
    print(f"{target.describe()}: {timing.n_fits:,} fits, {n_launches} launches, {len(waits)} waits")
    if is_real:
        print(f"The host's share is {timing.seconds - sum(waits):.3f} s of {timing.seconds:.3f} s.")
    for name, own in launches.items():
        warps, seconds = min(own)
        share = "" if is_real else f", in {seconds / timing.seconds:.1%} of the CPU's time"
        print(f"{name}: {len(own)} launches, the smallest on {warps:,} warps{share}")


if __name__ == "__main__":
    main()
