"""The host's share of a GPU study of 61,200 fits: its launches, warps, waits and time.

    python -m benchmarks.gpu_host

The time that the host spends waiting for the GPU is left out, as if the kernels took none. With no
GPU, NumPy and the CPU's kernels stand in behind the same host code, on Linux with 10 GB. The
counts are then those of an H100. The time is then only of gpucurve's own Python, since the clock
stops in each kernel and array step, and so it lacks CuPy's time to start them.
"""

import ctypes
import time
from collections import defaultdict
from types import SimpleNamespace
from unittest import mock

import numpy as np

from gpucurve.classifiers.parsing import parse_classifiers
from gpucurve.engines.comparison import pixel_study, timed
from gpucurve.parallel import devices
from gpucurve_kernels.cuda import CudaTarget
from gpucurve_kernels.cuda_arguments import flatten
from gpucurve_kernels.target import CPU
from tests.cuda.simulator import DeviceArray, FakeCupy, on_host

CLASSIFIERS = "svm-linear,svm-rbf,knn,c45"


# As CuPy's pool does. These are glibc's M_TRIM_THRESHOLD, M_MMAP_MAX and M_ARENA_MAX.
KEEP_FREED_MEMORY = {-1: -1, -4: 0, -8: 1}
ARRAY_METHODS = (
    *("__array_ufunc__", "__getitem__", "__setitem__"),
    *("argmax", "argsort", "astype", "copy", "cumsum", "fill", "repeat", "reshape", "take"),
)


class DeviceClock:
    """Counts the steps that a device would make, and their seconds on the stand-in."""

    n_steps, seconds, _is_running = 0, 0.0, False

    def around(self, step):
        def clocked(*arguments, **options):
            if self._is_running:
                return step(*arguments, **options)
            self._is_running, began = True, time.perf_counter()
            try:
                return step(*arguments, **options)
            finally:
                self._is_running, self.n_steps = False, self.n_steps + 1
                self.seconds += time.perf_counter() - began

        return clocked if callable(step) and not isinstance(step, type) else step


class StandIn(CudaTarget):
    def __init__(self, clock):
        super().__init__(FakeCupy(80 * 2**30))
        self.most_teams *= 132
        for setting, value in KEEP_FREED_MEMORY.items():
            ctypes.CDLL(None).mallopt(setting, value)
        self._run = clock.around(lambda kernel, given: CPU.launch(kernel, 1, *on_host(given)))
        DeviceArray.data = SimpleNamespace(ptr=0)
        for name in ARRAY_METHODS:
            setattr(DeviceArray, name, clock.around(getattr(DeviceArray, name)))
        for name in filter(str.islower, np.__all__):
            setattr(self.xp, name, clock.around(getattr(self.xp, name)))

    def _launch(self, kernel, n_teams, lanes, arguments):
        flatten(arguments, [])
        self._run(kernel, arguments)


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
    clock = DeviceClock()
    try:
        target, is_real = devices.cuda_target(), True
    except devices.Unavailable:
        target, is_real = StandIn(clock), False
        mock.patch.multiple(devices, _find_cuda=lambda: target, _outcome=lambda *_: None).start()
    timed(design if is_real else pixel_study(1, 1), classifiers, "cuda")
    wait = target.xp.cuda.Device().synchronize if is_real else lambda: None
    clock.n_steps = clock.seconds = 0
    timing, launches, waits = watched(target, wait, design, classifiers)
    n_launches = sum(map(len, launches.values()))
    print(f"{target.describe()}: {timing.n_fits:,} fits, {n_launches} launches, {len(waits)} waits")
    if is_real:
        print(f"The host's share is {timing.seconds - sum(waits):.3f} s of {timing.seconds:.3f} s.")
    else:
        own = timing.seconds - clock.seconds
        print(f"gpucurve's Python takes {own:.3f} s, around {clock.n_steps:,} steps on arrays.")
    for name, own in launches.items():
        warps, seconds = min(own)
        share = "" if is_real else f", in {seconds / timing.seconds:.1%} of the CPU's time"
        print(f"{name}: {len(own)} launches, the smallest on {warps:,} warps{share}")


if __name__ == "__main__":
    main()
