import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gpucurve
from tests.models import naive
from tests.models.tables import CLOUDY, RAINING, RESTAURANT


def test_the_textbook_values():
    assert gpucurve.entropy([8, 1]) == pytest.approx(0.503, abs=5e-4)
    assert gpucurve.entropy([4, 5]) == pytest.approx(0.991, abs=5e-4)
    assert gpucurve.entropy([[0.24, 0.01], [0.25, 0.5]]) == pytest.approx(1.56, abs=5e-3)
    assert gpucurve.joint_entropy(CLOUDY, RAINING) == pytest.approx(1.56, abs=5e-3)
    assert gpucurve.conditional_entropy(CLOUDY, RAINING) == pytest.approx(0.75, abs=5e-3)
    assert gpucurve.information_gain(CLOUDY, RAINING) == pytest.approx(0.25, abs=5e-3)
    wait = RESTAURANT.WillWait
    assert gpucurve.information_gain(wait, RESTAURANT.Type) == pytest.approx(0, abs=1e-12)
    assert gpucurve.information_gain(wait, RESTAURANT.Pat) == pytest.approx(0.541, abs=5e-4)


@given(st.lists(st.tuples(st.integers(0, 3), st.sampled_from(["a", "None", 1, None])), min_size=1))
def test_gain_equals_its_definition_and_is_symmetric(rows):
    labels, values = zip(*rows, strict=True)

    gain = gpucurve.information_gain(labels, values)

    assert gain == pytest.approx(naive.gain(values, labels, repr, naive.entropy), abs=1e-9)
    assert gain == pytest.approx(gpucurve.information_gain(values, labels), abs=1e-9)


def test_none_and_nan_are_one_missing_value():
    assert gpucurve.information_gain([0, 1, 1], [None, np.nan, float("nan")]) == 0


@pytest.mark.parametrize("counts", [[1, -1], [np.nan], ["yes", "no"]])
def test_what_is_not_counts_is_refused(counts):
    with pytest.raises(gpucurve.InputError):
        gpucurve.entropy(counts)


def test_columns_of_different_lengths_are_refused():
    with pytest.raises(gpucurve.InputError, match=r"\(3,\).*\(2,\)"):
        gpucurve.information_gain([0, 1, 1], [0, 1])
