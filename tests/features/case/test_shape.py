import numpy as np
import pytest

from gpucurve.features.case.shape import shape_features
from tests.features.case.lesions import lobed

# From PyRadiomics 3.1.0, which needs Python 3.9.
FLAT = {
    "area_mm2": 653.8,
    "perimeter_mm": 168.1228208,
    "perimeter_to_area_per_mm": 0.2571471715,
    "sphericity": 0.5391389670,
    "diameter_mm": 47.98176737,
    "major_axis_mm": 43.96323325,
    "minor_axis_mm": 28.66192708,
    "elongation": 0.6519522099,
}
SOLID = {
    "volume_mm3": 9700.425,
    "surface_mm2": 3872.387021,
    "surface_to_volume_per_mm": 0.3991976662,
    "sphericity": 0.5680229418,
    "diameter_mm": 57.88454025,
    "major_axis_mm": 40.26990249,
    "minor_axis_mm": 23.87063048,
    "least_axis_mm": 21.13924934,
    "elongation": 0.5927660363,
    "flatness": 0.5249391738,
}


@pytest.mark.parametrize(
    ("shape", "spacing", "expected", "tolerance"),
    # The two programs cut a few kinds of cube into different triangles.
    [((60, 90), (0.8, 0.5), FLAT, 1e-8), ((24, 40, 50), (2.5, 0.9, 0.7), SOLID, 1e-3)],
)
def test_the_measures_are_those_of_pyradiomics(shape, spacing, expected, tolerance):
    found = shape_features(lobed(shape), np.diag(spacing), "mm")

    own = {name: found[f"lesion_{name}"] for name in expected}
    assert own == pytest.approx(expected, rel=tolerance)


def test_a_ball_on_a_sheared_grid_is_still_a_ball():
    steps = np.array([[1.0, 0, 0], [0.6, 0.8, 0], [0, 0, 0.5]])
    places = np.einsum(
        "ab,b...->a...", steps, np.indices((40, 80, 70)) - np.c_[20, 40, 35].T[..., None, None]
    )

    found = shape_features(np.linalg.norm(places, axis=0) < 15, steps, "mm")

    assert found["lesion_volume_mm3"] == pytest.approx(4 / 3 * np.pi * 15**3, rel=0.01)
    assert found["lesion_flatness"] == pytest.approx(1, abs=0.01)


def test_the_solidity_of_a_cross():
    cross = np.kron([[0, 1, 0], [1, 1, 1], [0, 1, 0]], np.ones((100, 100))) > 0

    assert shape_features(cross, np.eye(2), "px")["lesion_solidity"] == pytest.approx(5 / 7, 0.01)


@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (1, 1, 1), (1, 4, 4)])
def test_the_smallest_lesions_have_every_measure(shape):
    found = shape_features(np.ones(shape, bool), np.eye(len(shape)), "px")

    assert np.isfinite([*found.values()]).all()
