import numpy as np
import pandas as pd
import pytest

import gpucurve
from tests.pilots import table

MARKUP = '</script><img src=x onerror="document.title=1"><b>$\\x$ & 病'


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    """A study's folder, in which a column, a class and the patients have markup for names."""
    X, y = table(40, shift=2)
    frame = pd.DataFrame(X, columns=["a", "b" + MARKUP, "c", "d"]).assign(
        label=np.array(["benign", MARKUP])[y], patient=[f"{it}{MARKUP}" for it in range(40)]
    )
    frame[MARKUP], frame["a"] = 1, frame["c"]
    folder = tmp_path_factory.mktemp("study")
    gpucurve.run(frame, target_error=0.03, output=folder)
    return folder
