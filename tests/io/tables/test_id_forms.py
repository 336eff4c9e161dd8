from hashlib import sha256

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpucurve.io.tables.categories import categorise
from gpucurve.io.tables.frame import Texts
from gpucurve.io.tables.id_forms import order_if_regular

NUMBERS = st.sampled_from(["", "0", "1", "01", "9", "10", "11", "007", "100", "1" * 20])
FORMS = st.sampled_from(["{0}", "P-{0}", "p{0}", "{0}_{1}", "{0} {1}", "-{0}", "P{0}a{1}", "P{0}-"])


@given(st.lists(FORMS, min_size=1, max_size=2), st.lists(st.tuples(NUMBERS, NUMBERS), min_size=1))
def test_regular_ids_are_grouped_as_they_would_be_one_by_one(forms, numbers):
    ids = [forms[row % len(forms)].format(*own) for row, own in enumerate(numbers)]

    quick, slow = (categorise(Texts.of(it), are_ids=True) for it in (ids, [*ids, "NA"]))

    assert quick.respelled == slow.respelled
    ours, theirs = ([(*it.names, None)[code] for code in it.codes] for it in (quick, slow))
    assert ours == theirs[:-1]


@pytest.mark.parametrize(
    ("ids", "order"),
    [
        (["10", "9", "0"], [2, 1, 0]),
        (["PAT-9", "PAT-10"], [1, 0]),
        (["b07", "b01"], [1, 0]),
        (["e41f7213", "4b2bac3c"], [1, 0]),
    ],
)
def test_the_usual_forms_are_recognised(ids, order):
    assert order_if_regular(ids).tolist() == order


@pytest.mark.parametrize("salt", range(4))
def test_hashes_that_start_alike_by_chance_are_different_patients(salt, load):
    ids = [sha256(f"{salt} {row}".encode()).hexdigest()[:8] for row in range(600)]
    values = np.random.default_rng(salt).normal(size=600)
    rows = (f"{it},{values[row]},{row % 2}\n" for row, it in enumerate(ids))

    assert len(load("".join(["patient,x,label\n", *rows])).patient_names) == 600
