import pytest

from gpucurve.engines import targets
from tests.cuda.simulator import SimulatedGpu


@pytest.fixture
def install_gpu(monkeypatch):
    """A function that makes a target this machine's GPU. By default it goes unchecked."""

    def install(target, check=False):
        monkeypatch.setattr(targets, "_find_cuda", lambda: target)
        if not check:
            monkeypatch.setattr(targets, "_outcome", lambda *_: None)
        return target

    return install


@pytest.fixture
def simulated_gpu(install_gpu):
    return install_gpu(SimulatedGpu())
