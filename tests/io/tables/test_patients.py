import re
from hashlib import sha256

import numpy as np
import pytest

from gpucurve import InputError
from gpucurve.cli.flags import with_flags

# Twelve numbered patients, whose two rows lie apart.
NUMBERS = np.tile(np.arange(12) * 7 + 100, 2)


@pytest.fixture
def anonymous(pilot):
    return pilot.drop(columns="patient")


@pytest.mark.parametrize(
    "name",
    [
        *("Patient", "PatientID", "patientid", "PATIENT_ID", "Patient No.", "Patient #", "pid"),
        *("subject_id", "Subject", "participant_id", "pat_id", "PtID", "MRN", "USUBJID"),
        *("bcr_patient_barcode", "PatientID_anon", "id_patient", "PatientIDs", "anon_patient"),
        *("id", "ID", "case", "Case Number", "case_id", ""),
    ],
)
def test_the_patient_is_found_under_any_plausible_name(name, anonymous, load):
    anonymous.insert(0, name, NUMBERS)

    dataset = load(anonymous.assign(patient_age=NUMBERS % 50))

    assert list(dataset.patients) == list(map(str, NUMBERS))
    assert dataset.feature_names == ("volume", "größe", "patient_age")


def test_without_a_patient_column_each_row_is_a_patient(anonymous, load):
    dataset = load(
        anonymous.assign(
            patient_age=NUMBERS % 50,
            site_id=[1, 2, 3] * 8,
            case=[0, 1] * 12,
            stage=["T1a", "T1b", "T2", "T2a", "T3", "T4"] * 4,
            id=[sha256(bytes(row)).hexdigest() for row in range(24)],
        )
    )

    assert len(dataset.patient_names) == 24
    assert "No patient column was found" in dataset.notes[0]


@pytest.mark.parametrize(
    ("name", "values", "n_patients"),
    [
        ("slide_id", NUMBERS, 12),
        ("group", NUMBERS, 12),
        ("name", ["Ann", "Bo", "Cy", "Di"] * 6, 4),
        ("Fall", [f"K-{number}" for number in NUMBERS], 12),
        ("Fall", np.sort(NUMBERS), 12),
        ("index", list(range(12)) * 2, 12),
    ],
)
def test_a_doubtful_column_is_asked_about(name, values, n_patients, anonymous, load):
    anonymous[name] = values

    with pytest.raises(InputError, match=f"`patient='{name}'`.*`patient='none'`"):
        load(anonymous)
    assert len(load(anonymous, patient=name).patient_names) == n_patients
    assert len(load(anonymous, patient="none").patient_names) == 24


def test_two_ids_are_two_patients_and_not_a_flag(anonymous, load):
    assert load(anonymous.assign(id=[1, 2] * 12)).patient_names == ("1", "2")


def test_two_patient_columns_must_agree(pilot, load):
    assert len(load(pilot.assign(subject=np.sort(NUMBERS))).patient_names) == 12
    with pytest.raises(InputError, match="any of 'patient', 'subject', and they disagree"):
        load(pilot.assign(subject=NUMBERS))


def test_excluding_the_patient_column_does_not_split_patients(pilot, load):
    assert len(load(pilot, exclude="patient").patient_names) == 12
    assert len(load(pilot, columns="volume").patient_names) == 12


def test_leading_zeros_tell_patients_apart_and_letter_case_does_not(pilot, load):
    dataset = load(pilot.assign(patient=["007", "07", "7", "ab", "AB ", "ab"] * 4))

    assert dataset.patient_names == ("007", "07", "7", "ab")
    assert any("'AB' and 'ab'" in note for note in dataset.notes)


def test_a_blank_patient_is_refused_with_its_line(pilot, load):
    pilot.loc[7, "patient"] = ""

    with pytest.raises(InputError, match="line 9, column 'patient': the patient is missing"):
        load(pilot)


@pytest.mark.parametrize("name", ["patient", "id", "filename", "Bild"])
def test_ids_that_share_a_stem_are_asked_about_with_a_pattern_that_works(name, anonymous, load):
    anonymous[name] = [f"LUNG1-{row // 2:03d}_slice{row % 2}" for row in range(24)]

    with pytest.raises(InputError, match="makes 12 patients of the 24 IDs") as error:
        load(anonymous)

    pattern = re.search("--patient-pattern '(.*?)'", with_flags(str(error.value)))[1]
    assert load(anonymous, patient_pattern=pattern).patient_names[:2] == ("LUNG1-000", "LUNG1-001")
    whole = load(anonymous, patient=name)
    assert len(whole.patient_names) == 24
    assert "begin alike" in whole.notes[0]


def test_a_patterns_first_group_is_the_patient(pilot, load):
    assert load(pilot, patient_pattern=r"P(\d)").patient_names == ("0", "1")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"patient_pattern": "P0."}, "line 22, column 'patient'.*no patient in 'P10'"),
        ({"patient_pattern": "P("}, "not a regular expression"),
        ({"patient_pattern": "P", "patient": "none"}, "needs a column of IDs"),
        ({"patient": "patent"}, "Did you mean 'patient'"),
    ],
)
def test_a_bad_patient_option_is_refused(options, message, pilot, load):
    with pytest.raises(InputError, match=message):
        load(pilot, **options)


def test_tcga_barcodes_are_whole_patients(load, pilot):
    barcodes = [f"TCGA-A{row // 6}-A26{'ABC'[row // 2 % 3]}" for row in range(24)]

    assert len(load(pilot.assign(patient=barcodes)).patient_names) == 12
    with pytest.raises(InputError, match="12 patients of the 24"):
        load(pilot.assign(patient=[f"{it}-0{row % 2}A" for row, it in enumerate(barcodes)]))
