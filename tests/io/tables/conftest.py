import numpy as np
import pandas as pd
import pytest

from gpucurve.api.inputs import read_input
from gpucurve.api.options import INPUT
from gpucurve.options.fields import Keywords


@pytest.fixture
def pilot():
    """Twelve patients with two rows each, and features that overlap between the classes."""
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "patient": [f"P{row // 2:02d}" for row in range(24)],
            "volume": rng.uniform(900, 20_000, 24).round(2),
            "größe": rng.normal(size=24),
            "label": ["benign", "malignant", "malignant"] * 8,
        }
    )


@pytest.fixture
def save(tmp_path):
    def save(content, name="pilot.csv"):
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(index=False, lineterminator="\n")
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def load(save):
    def load(content, **options):
        return read_input(save(content), None, None, Keywords(options, INPUT), None, 0).dataset

    return load
