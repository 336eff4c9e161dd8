"""Nobody vanishes without a note, and no note that can be shared names anybody."""

import json

import numpy as np
import pytest

from gpucurve.data.notes import NoteKind
from tests.image_files import Cohort, left_part, noise

SHAPE = 32, 50
WHOLE, HALF = left_part(SHAPE, 50), left_part(SHAPE, 20)


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    cohort = Cohort(tmp_path_factory.mktemp("secret"))
    cases = {
        "plain": {},
        "small roi": {"roi": left_part(SHAPE, 4)},
        "no values": {"image_adc": np.full(SHAPE, np.nan, np.float32)},
        "small lesion": {"mask": left_part(SHAPE, 2)},
        "empty mask": {"mask": 0 * HALF},
        "copied": {"image_adc": noise(*SHAPE, seed=5)},
    }
    for seed, (name, cells) in enumerate(cases.items()):
        usual = {"image_adc": noise(*SHAPE, seed=seed + 10), "mask": HALF, "roi": WHOLE}
        names = {"patient": f"secret {name}", "case": f"secret case {seed}"}
        cohort.add(noise(*SHAPE, seed=seed), **usual | cells | names)
    cohort.rows.append(cohort.rows[0] | {"case": "secret repeat", "roi": cohort.rows[1]["roi"]})
    return cohort.extract("region", region_size=10)


def test_patients_without_rows_are_counted_with_their_reasons(dataset):
    (note,) = (it for it in dataset.notes if it.kind is NoteKind.PATIENTS_LEFT_OUT)

    assert len(dataset.patient_names) == 4
    assert note.shareable == (
        "Of 6 patients, 2 gave no row and were left out: 1 because no region of 10 x 10 pixels is "
        "mostly inside the roi, and 1 because their images have no value in their tissue."
    )
    assert note.endswith("'secret small roi', 'secret no values'.")


def test_a_lost_lesion_and_a_copied_sequence_are_named(dataset):
    assert any(
        "Only unmarked tissue is left of 1 patient ('secret small lesion')" in it
        for it in dataset.notes
    )
    assert any(it.endswith(": 'secret copied (image = adc)'.") for it in dataset.notes)


def test_every_note_has_a_form_without_names_and_so_have_the_settings(dataset):
    shared = [note.shareable for note in dataset.notes]

    assert len(shared) > 8
    assert all(shared)
    assert "secret" not in json.dumps([shared, dataset.settings])
