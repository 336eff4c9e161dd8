import numpy as np
import pandas as pd
import pytest

from gpucurve.demos.phantoms import PHANTOMS, write_cohort_files
from tests.study.pilots import table


@pytest.fixture(scope="session")
def pilot(tmp_path_factory):
    """A table of 12 patients with 20 rows each."""
    X, y = table(240)
    path = tmp_path_factory.mktemp("pilot") / "pilot.csv"
    frame = pd.DataFrame(X, columns=list("abcd")).assign(label=y, patient=np.arange(240) // 20)
    frame.to_csv(path, index=False)
    return path


@pytest.fixture(scope="session")
def manifest(tmp_path_factory):
    return write_cohort_files(PHANTOMS["histology"], tmp_path_factory.mktemp("slides"), seed=0)
