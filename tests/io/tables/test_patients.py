import ast
import uuid
from hashlib import sha256

import numpy as np
import pandas as pd
import pytest

from gpucurve import InputError
from gpucurve.cli.flags import KEYWORD
from tests.pilots import look_alikes, table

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
        *("patient_anon", "subject_hash"),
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
        ("Pt", NUMBERS, 12),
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
    with pytest.raises(InputError, match=r"'subject' repeats.*`patient='subject'`"):
        load(pilot.assign(subject=NUMBERS))


def test_excluding_the_patient_column_does_not_split_patients(pilot, load):
    assert len(load(pilot, exclude="patient").patient_names) == 12
    assert len(load(pilot, columns="volume").patient_names) == 12


@pytest.mark.parametrize("options", [{}, {"patient": "patient"}])
def test_the_spellings_of_an_id_are_one_patient(options, pilot, load):
    ids = ["001", "1", "P-1", "p01", "P 1", "ab", "AB ", "1-11", "11-1", "1_11", "-1", "1.0"]

    dataset = load(pilot.assign(patient=ids * 2), **options)

    first = [dataset.patient_index.tolist().index(it) for it in dataset.patient_index[:12]]
    assert first == [0, 0, 2, 2, 2, 5, 5, 7, 8, 7, 10, 0]
    assert dataset.notes[0].shareable.endswith("how they are written were joined.")


def test_ids_keep_their_zeros_in_a_column_that_was_parsed_as_numbers(anonymous, load):
    ids = ["100", "007"] * 12

    assert load(anonymous.assign(wer=ids), patient="wer").patient_names == ("007", "100")


def test_a_blank_patient_is_refused_with_its_line(pilot, load):
    pilot.loc[7, "patient"] = ""

    with pytest.raises(InputError, match="line 9, column 'patient': the patient is missing"):
        load(pilot)


def offered(error):
    """Return the options of a message that join the rows, and those that keep them apart."""
    return [
        {name: ast.literal_eval(value) for name, value in KEYWORD.findall(part)}
        for part in str(error.value).split("If every")
    ]


NAMES = [
    "Smith",
    "Jones",
    "Li",
    "Garcia",
    "Okafor",
    "Novak",
    "Sato",
    "Khan",
    "Berg",
    "Rossi",
    "Dubois",
    "Kim",
]
SHARING = [
    *(
        "LUNG1-{n:03}_slice{k}",
        "{n}.{k}",
        "{name}_{side}",
        "{name}{k}",
        "{name} ({k})",
        "K{n}{side}",
    ),
    *("{when}_{m}", "{when}_{n:03}", "{m}_2019030{k}", "{name}_2019030{k}", "{hash}_{side}"),
    *("van_der_{name}_{side}", "{name}/{k}.png", "/home/ann/data2/{name}/IMG_{row}.png"),
    *("train/benign/patient{n:02}_{k}.png", r"D:\data\{name}\{k}.png", "case{m}_p{k}.png"),
    *("201{k}/benign/case{m}.png", "S{m}_{row}", "sub-{n:02}_ses-{k}", "{when}_{name}"),
]


def spelled(form, row):
    n, k = row // 2 + 1, row % 2 + 1
    words = {"name": NAMES[n - 1], "side": "LR"[k - 1], "when": ["pre", "post"][k - 1]}
    return form.format(n=n, k=k, m=n + 100, row=row + 500, hash=hashed(n), **words)


def hashed(number, length=12):
    return sha256(bytes(number)).hexdigest()[:length]


@pytest.mark.parametrize("form", SHARING)
@pytest.mark.parametrize("name", ["patient", "id", "filename"])
def test_ids_that_share_a_part_are_asked_about_with_options_that_work(name, form, anonymous, load):
    anonymous[name] = [spelled(form, row) for row in range(24)]

    with pytest.raises(InputError, match="makes 12 patients of the 24 IDs") as error:
        load(anonymous)

    joining, apart = offered(error)
    joined = load(anonymous, **joining).patient_index
    assert len(set(joined)) == 12
    np.testing.assert_array_equal(joined[::2], joined[1::2])
    assert len(load(anonymous, **apart).patient_names) == 24


@pytest.mark.parametrize(
    "ids",
    [
        *([hashed(row, length) for row in range(24)] for length in (6, 8, 32)),
        [str(uuid.UUID(hashed(row, 32))) for row in range(24)],
        [f"{group}{number:02}" for group in ("HC", "PD") for number in range(1, 13)],
        [f"{site}_{number:03}" for site in "ABC" for number in range(1, 9)],
        [f"0{site}-{number:03}" for site in "1234" for number in range(1, 7)],
        [f"{split}/img{number}.png" for split in ("train", "test") for number in range(12)],
        [
            f"{first} {last}{end}"
            for first, last in zip("ABCDEF" * 2, NAMES, strict=True)
            for end in ("", "son")
        ],
        [f"K{number}_{30 + number % 7}" for number in range(100, 124)],
        [f"LIDC-IDRI-{number:04}" for number in range(24)],
    ],
)
def test_ids_that_only_look_related_are_taken_as_they_are(ids, pilot, load):
    assert len(load(pilot.assign(patient=ids)).patient_names) == 24


def test_a_part_that_is_the_site_is_not_the_patient(pilot, load):
    pilot["patient"] = [f"{site:02}-{number:03}" for site in range(8) for number in range(3)]

    with pytest.raises(InputError, match="makes 8 patients"):
        load(pilot)
    assert len(load(pilot.assign(centre=np.arange(24) // 3)).patient_names) == 24


@pytest.mark.parametrize("cells", ["hashes", "surnames", "numbers"])
def test_a_column_under_any_name_is_asked_about_if_its_rows_are_alike(cells, load):
    rng = np.random.default_rng(0)
    patients = rng.permutation(np.arange(120) // 4)
    ids = {
        "hashes": hashed,
        "surnames": lambda it: NAMES[it % 12] + "s" * (it // 12),
        "numbers": int,
    }
    frame = pd.DataFrame(rng.normal(size=(120, 8)), columns=[*"abcdefgh"])
    alike = frame * 0.4 + rng.normal(size=(30, 8))[patients]
    roles = {"wer": [*map(ids[cells], patients)], "label": patients % 2}

    with pytest.raises(InputError, match="'wer' repeats as patients would") as error:
        load(alike.assign(**roles))
    assert len(load(alike.assign(**roles), **offered(error)[0]).patient_names) == 30
    if cells != "hashes":
        assert len(load(frame.assign(**roles)).patient_names) == 120


def test_naming_the_column_settles_its_parts_unless_their_rows_are_alike(load):
    X, y, patients = look_alikes(12, 4, seed=0)
    ids = [f"{NAMES[it]}_{'LLRR'[row % 4]}" for row, it in enumerate(patients)]
    frame = pd.DataFrame(X).add_prefix("x").assign(wer=ids, label=y)
    unlike = frame.assign(**pd.DataFrame(table(48, 5)[0]).add_prefix("x"))

    with pytest.raises(InputError, match="Their features are alike too") as error:
        load(frame, patient="wer")
    assert [len(load(frame, **it).patient_names) for it in offered(error)] == [12, 24]
    assert len(load(unlike, patient="wer").patient_names) == 24


def test_a_table_that_is_sorted_by_age_has_no_patient_column(load):
    X, y = table(200)
    ages = np.sort(np.random.default_rng(0).integers(40, 80, 200))

    assert load(pd.DataFrame(X).assign(age=ages, label=y)).feature_names[-1] == "age"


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
