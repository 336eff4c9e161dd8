import numpy as np
import pandas as pd
import pytest

import gpucurve
from gpucurve import InputError
from gpucurve.data.notes import NoteKind
from gpucurve.io.tables.sources import dataset_from_arrays
from gpucurve.sampling.pilot import draw_patients
from gpucurve.sampling.thinning import thinned
from tests.pilots import table

SITES = [3] * 8 + [1] * 8 + [2] * 8


@pytest.mark.parametrize(
    "name",
    ["site", "SITE_ID", "Centre", "center_code", "Hospital", "InstitutionName", "study_site"],
)
def test_the_site_is_found_by_its_name_and_is_never_a_feature(name, pilot, load):
    pilot[name] = SITES

    dataset, without = load(pilot, columns=f"*,{name}"), load(pilot, site="none")

    assert dataset.sites.tolist() == [*map(str, SITES)]
    assert dataset.feature_names == without.feature_names == ("volume", "größe")
    assert (without.sites, without.site_names) == (None, ())


@pytest.mark.parametrize(
    ("name", "values"),
    [
        *((name, SITES) for name in ("tumour_site", "biopsy_site", "primary_site", "center_x")),
        ("site", ["Left breast", "right breast", "Lymph node"] * 8),
        ("site", ["left", "right"] * 12),
        ("center", np.linspace(0.1, 0.9, 24)),
        ("hospital_id", np.arange(24) * 7),
    ],
)
def test_anatomy_and_measurements_are_not_sites(name, values, pilot, load):
    assert load(pilot.assign(**{name: values})).sites is None


@pytest.mark.parametrize(
    ("name", "n_rows"), [("Clinic Number", 4), ("hospital_id", 2), ("site", 1)]
)
def test_a_column_that_may_be_the_patients_is_not_taken_for_the_sites(name, n_rows, load):
    X, y = table(48)
    frame = pd.DataFrame(X).add_prefix("x").assign(label=y, **{name: np.arange(48) // n_rows * 7})

    with pytest.raises(InputError, match=f"`patient='{name}'`.*`site='{name}'`"):
        load(frame)
    as_patients = load(frame, patient=name)
    assert (len(as_patients.patient_names), as_patients.sites) == (48 // n_rows, None)
    assert len(load(frame, site=name).site_names) == 48 // n_rows


@pytest.mark.parametrize(("name", "n_sites"), [("hospital_id", 12), ("site", 30)])
def test_many_hospitals_are_sites_beside_a_column_of_patients(name, n_sites, load):
    X, y = table(48)
    roles = {"label": y, "patient": np.arange(48), name: np.arange(48) % n_sites}

    assert len(load(pd.DataFrame(X).add_prefix("x").assign(**roles)).site_names) == n_sites


def test_any_column_can_be_named_and_two_must_agree(pilot, load):
    assert load(pilot.assign(ort=SITES), site="ort").site_names == ("1", "2", "3")
    assert load(pilot.assign(site=SITES, hospital=np.multiply(SITES, 2))).site_names[0] == "1"
    with pytest.raises(InputError, match=r"any of 'site', 'hospital'.*`site='none'`"):
        load(pilot.assign(site=SITES, hospital=[1] * 12 + [2] * 12))


def test_every_patient_has_one_site(pilot, load):
    dataset = load(pilot.assign(site=["B", "A", "", "B", "", "NA", *"A" * 18]))

    assert dataset.sites[:7].tolist() == ["A", "A", "B", "B", "unknown", "unknown", "A"]
    _, moved, blank = (it.shareable for it in dataset.notes if it.kind is NoteKind.SITES)
    assert moved.endswith("commonest one: 1.")
    assert "1 patient with none" in blank
    assert load(pilot.assign(site="")).sites is None


def test_sites_that_each_number_their_own_patients_are_refused(pilot, load):
    with pytest.raises(InputError, match="12 of the 12 patients are at more than one site"):
        load(pilot.assign(site=["A", "B"] * 12))


def test_sites_are_given_with_arrays_and_datasets(pilot):
    X, y = table(24)

    for data in ((X, y), (dataset_from_arrays(X, y),)):
        assert gpucurve.embed(*data, sites=np.array(SITES)).dataset.sites[0] == "3"
        with pytest.raises(InputError, match=r"sites has the shape \(2,\)"):
            gpucurve.embed(*data, sites=[1, 2])
    frame = pilot.assign(ort=SITES)
    for sites in ("ort", frame.ort):
        assert gpucurve.embed(frame, sites=sites).dataset.feature_names == ("volume", "größe")


def test_rows_keep_their_sites_when_some_are_drawn(monkeypatch):
    monkeypatch.setattr("gpucurve.sampling.thinning.MOST_HELD_VALUES", 2**12)
    patients = np.arange(2400) // 200
    dataset = dataset_from_arrays(*table(2400), patients, sites=patients // 4)

    for drawn in (thinned(dataset, 5, 0), draw_patients(dataset, 6, np.random.default_rng(0))):
        assert len(drawn.labels) < 2400
        np.testing.assert_array_equal(drawn.site_index, drawn.patient_index // 4)
