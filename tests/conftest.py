import locale
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

from gpucurve.parallel import devices
from gpucurve.sampling.settings import Settings
from tests.pilots import table

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of public cohorts and tables, which is kept outside the repository."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not on this machine")
    return folder


@pytest.fixture(autouse=True)
def _keep_the_locale():
    """Writing DICOM with SimpleITK, as some tests do, leaves the process in the C locale."""
    before = locale.setlocale(locale.LC_ALL)
    yield
    locale.setlocale(locale.LC_ALL, before)


@pytest.fixture(scope="session")
def pilot(tmp_path_factory):
    """A table of 12 patients with 20 rows each."""
    import pandas as pd

    X, y = table(240)
    path = tmp_path_factory.mktemp("pilot") / "pilot.csv"
    frame = pd.DataFrame(X, columns=list("abcd")).assign(label=y, patient=np.arange(240) // 20)
    frame.to_csv(path, index=False)
    return path


@pytest.fixture(scope="session")
def manifest(tmp_path_factory):
    from gpucurve.demos.phantoms import PHANTOMS, write_cohort_files

    return write_cohort_files(PHANTOMS["histology"], tmp_path_factory.mktemp("slides"), seed=0)


@pytest.fixture
def cohort(tmp_path):
    """An empty folder of images, with its manifest."""
    from tests.image_files import Cohort

    return Cohort(tmp_path)


@pytest.fixture
def install_gpu(monkeypatch):
    """A function that makes a target this machine's GPU. By default it goes unchecked."""

    def install(target, check=False):
        monkeypatch.setattr(devices, "_find_cuda", lambda: target)
        monkeypatch.setattr(devices, "gpu_is_installed", lambda: not isinstance(target, str))
        if not check:
            monkeypatch.setattr(devices, "_outcome", lambda *_: None)
        return target

    return install


@pytest.fixture
def simulated_gpu(install_gpu):
    from tests.cuda.simulator import SimulatedGpu

    return install_gpu(SimulatedGpu())


@pytest.fixture
def few_repeats(monkeypatch):
    """Make the default study quick, for commands that must run as they are written."""
    field = Settings.__dataclass_fields__["repeats"]
    monkeypatch.setattr(field, "metadata", {"option": replace(field.metadata["option"], default=4)})
