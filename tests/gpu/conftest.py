import pytest

from gpucurve.parallel import devices as targets


@pytest.fixture(scope="session", autouse=True)
def real_gpu():
    try:
        return targets.cuda_target()
    except targets.Unavailable as problem:
        pytest.skip(str(problem))
