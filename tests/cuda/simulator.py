"""Stand-ins for ``cupy`` and ``numba.cuda``, under which `CudaTarget` runs with no GPU.

Numba's own simulator has no warp shuffles, and takes seconds for a dozen rows. Here each lane is
a greenlet that runs the kernel's Python source until its next `syncwarp` or shuffle.

- Lanes take their turns in an order that is reshuffled at each barrier, and run as far ahead
  of each other as the kernel allows, so a missing `sync` changes the answer.
- Lanes that reach different barriers raise an error, and so does an index past an array's end.
- Device arrays are NumPy arrays of another class, and mixing the two kinds raises an error.
"""

import functools
import random
from types import SimpleNamespace

import greenlet
import numpy as np

from gpucurve_kernels import warp
from gpucurve_kernels.build import Builder
from gpucurve_kernels.cuda import CudaTarget


def _each(value, convert):
    if isinstance(value, list | tuple):
        items = [_each(item, convert) for item in value]
        return value._make(items) if hasattr(value, "_make") else type(value)(items)
    if isinstance(value, dict):
        return {key: _each(item, convert) for key, item in value.items()}
    return convert(value)


def _unwrapped(value):
    if type(value) is np.ndarray and value.ndim:
        raise TypeError("A host array was used where CuPy needs a device array.")
    return value.view(np.ndarray) if isinstance(value, DeviceArray) else value


def on_host(arguments):
    """Return a launch's arguments as NumPy arrays, and refuse any that is one already."""
    return _each(arguments, _unwrapped)


def _wrapped(value):
    return value.view(DeviceArray) if type(value) is np.ndarray else value


def _on_device(function):
    def call(*arguments, **options):
        result = function(*_each(arguments, _unwrapped), **_each(options, _unwrapped))
        return _each(result, _wrapped)

    return call


class DeviceArray(np.ndarray):
    __module__ = "cupy"

    def __array_ufunc__(self, ufunc, method, *inputs, **options):
        return _on_device(getattr(ufunc, method))(*inputs, **options)

    def get(self):
        return np.array(self)


class FakeCupy:
    ndarray = DeviceArray
    fft = SimpleNamespace(fft2=_on_device(np.fft.fft2))
    linalg = SimpleNamespace(eigh=_on_device(np.linalg.eigh))

    def __init__(self, free_bytes):
        self.sent, self.fetched, self.used = [], [], set()
        device = SimpleNamespace(
            id=0, mem_info=(free_bytes, free_bytes), attributes={"MultiProcessorCount": 1}
        )
        self.cuda = SimpleNamespace(
            Device=lambda: device,
            runtime=SimpleNamespace(getDeviceProperties=lambda _: {"name": b"a simulated GPU"}),
        )

    def get_default_memory_pool(self):
        return SimpleNamespace(free_bytes=lambda: 0)

    def asarray(self, value, dtype=None, order=None):
        if isinstance(value, DeviceArray):
            return np.asarray(value, dtype, order).view(DeviceArray)
        self.sent.append(np.shape(value))
        return np.array(value, dtype, order=order or "K").view(DeviceArray)

    def asnumpy(self, array):
        self.fetched.append(array.shape)
        return np.array(array)

    def empty(self, shape, dtype=float):
        """Return memory that nobody has cleared."""
        array = np.empty(shape, dtype)
        array.reshape(-1).view(np.uint8)[:] = 0xFF
        return array.view(DeviceArray)

    def __getattr__(self, name):
        self.used.add(name)
        value = getattr(np, name)
        return _on_device(value) if callable(value) and not isinstance(value, type) else value


def _counter(*bounds):
    numbers = range(*bounds)
    assert not numbers or min(numbers[0], numbers[-1]) >= 0, "A GPU's range cannot be negative."
    return numbers


class FakeCuda:
    def __init__(self):
        self.threadIdx, self.blockIdx, self.gridDim = (SimpleNamespace(x=0) for _ in range(3))
        self.atomic = SimpleNamespace(add=self._add)
        self.libdevice = SimpleNamespace(fast_fdividef=lambda top, bottom: top / bottom)
        self._shared = {}
        self.shared = SimpleNamespace(array=lambda size, kind: self._shared)
        self._random = random.Random(0)

    def syncwarp(self, mask):
        greenlet.getcurrent().parent.switch(("syncwarp", None))

    def syncthreads(self):
        greenlet.getcurrent().parent.switch(("syncthreads", None))

    def shfl_xor_sync(self, mask, value, distance):
        values = greenlet.getcurrent().parent.switch((f"shuffle {distance}", value))
        return values[self.threadIdx.x ^ distance]

    def activemask(self):
        return 1 << self.threadIdx.x

    def ffs(self, word):
        return (int(word) & -int(word)).bit_length()

    def _add(self, array, index, value):
        array[index] += value

    def run_block(self, kernel, arguments, n_lanes):
        def run_lane(_):
            with np.errstate(all="ignore"):  # hashes overflow on purpose
                return kernel(*arguments), None

        lanes = [greenlet.greenlet(run_lane) for _ in range(n_lanes)]
        order, values = list(range(n_lanes)), None
        while not lanes[0].dead:
            stops = {}
            for self.threadIdx.x in order:
                stops[self.threadIdx.x] = lanes[self.threadIdx.x].switch(values)
            if len(barriers := {barrier for barrier, _ in stops.values()}) > 1:
                raise RuntimeError(f"The lanes of {kernel.__name__} have diverged: {barriers}")
            values = {lane: value for lane, (_, value) in stops.items()}
            self._random.shuffle(order)


class SimulatedGpu(CudaTarget):
    """The real target on the stand-ins. With few teams, each has to take several tasks.

    A warp has `lanes` lanes, and a wide team two warps.
    """

    def __init__(self, lanes=4, teams=3, free_bytes=2**30):
        super().__init__(FakeCupy(free_bytes))
        self.lanes, self.wide_lanes, self.long_loop = lanes, 2 * lanes, 10 * lanes
        self.most_teams, self.launched = teams, []
        self.chunk_bytes, self.part_bytes = min(self.chunk_bytes, 2**14), 2**29
        self._cuda = FakeCuda()
        self._build = functools.cache(self._build)

    def _build(self, kernel, lanes):
        names = warp.PRIMITIVES | {"cuda": self._cuda, "LANES": lanes, "WARP": self.lanes}
        names["range"] = _counter
        return Builder(lambda it: it, lambda it: it, names, "simulated").build(kernel)

    def _launch(self, kernel, n_teams, lanes, arguments):
        self.launched.append((kernel.__name__, n_teams))
        cuda, built, arguments = (
            self._cuda,
            self._build(kernel, lanes),
            on_host(arguments),
        )
        cuda.gridDim.x = n_teams
        for cuda.blockIdx.x in reversed(range(n_teams)):
            cuda.run_block(built, arguments, lanes)
