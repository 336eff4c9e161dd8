import numpy as np
import pytest

import gpucurve
from gpucurve.features.dense.extractor import GridExtractor
from gpucurve.io.manifest.columns import is_manifest
from gpucurve.io.tables.reading import read_table
from tests.image_files import left_part, noise, painted

SHAPE = 20, 30
MASK = left_part(SHAPE, 10)


def test_every_problem_is_reported_at_once_and_before_measuring(cohort, monkeypatch):
    monkeypatch.delattr(GridExtractor, "measure_case")
    cut = cohort.picture(noise(*SHAPE, seed=9))
    cut.write_bytes(cut.read_bytes()[:200])
    cohort.add(noise(*SHAPE), mask=MASK, patient="a")
    cohort.add("absent.png", mask=MASK, patient="b")
    cohort.add(noise(*SHAPE, seed=1), mask="", patient="c")
    cohort.add(cut, mask=MASK, patient="d")
    cohort.add(noise(*SHAPE, seed=2), mask=MASK[:5], patient="e")
    cohort.add(noise(*SHAPE, 3), mask=MASK, patient="f")
    cohort.add(noise(*SHAPE, seed=3), mask=MASK, patient="")

    heading, *problems = cohort.refusal().splitlines()

    assert heading.endswith("has 6 problems:")
    causes = ["does not exist", "is blank", "cannot be read", "same size", "3 channels", "missing"]
    for line, cause in enumerate(causes, start=3):
        assert any(text.startswith(f"- line {line}") and cause in text for text in problems)


def test_patient_ids_are_text(cohort):
    for seed, patient in enumerate(["007", "010", "7", "007"]):
        cohort.add(noise(*SHAPE, seed=seed), mask=MASK, **{"Subject ID": patient})

    dataset = cohort.extract(rows_per_class=1)

    assert dataset.patients.tolist() == ["007"] * 2 + ["010"] * 2 + ["007"] * 4


def test_slices_that_seem_to_share_patients_need_a_decision(cohort):
    for seed in range(6):
        cohort.add(noise(*SHAPE, seed=seed), mask=MASK, case=f"P{seed // 2}_slice{seed % 2}")

    assert "`patient_pattern=" in cohort.refusal()
    assert cohort.extract(patient_pattern=r"P\d").patient_names == ("P0", "P1", "P2")
    assert len(cohort.extract(patient="none").patient_names) == 6


def test_absolute_paths_that_name_the_patient_need_a_decision(cohort):
    for seed in range(4):
        path = cohort.picture(noise(*SHAPE, seed=seed))
        cohort.add(str(path.rename(path.with_name(f"patient{seed // 2}_{seed}.png"))), mask=MASK)

    assert "makes 2 patients of the 4" in cohort.refusal()


def add_series(cohort, ids, **columns):
    for row, own in enumerate(ids):
        slices = noise(2, *SHAPE, seed=row)
        series = cohort.dicom(slices, [0, 1], tags=lambda _, own=own: {"0010|0020": own})
        cohort.add(series, label=row % 2, **{name: it[row] for name, it in columns.items()})


def test_dicom_states_the_patient(cohort):
    add_series(cohort, ["X7", "X7", "X9", "X4"])

    assert cohort.extract(rows_per_class=1).patients.tolist() == ["X7", "X7", "X9", "X4"]
    assert len(cohort.extract(patient="none").patient_names) == 4


@pytest.mark.parametrize("options", [{}, {"patient": "patient"}])
def test_dicom_contradicts_a_patient_column(options, cohort):
    add_series(cohort, ["X7", "X7", "X9", "X4"], patient="abcd")

    assert "`patient='DICOM PatientID'`" in cohort.refusal(**options)
    assert cohort.extract(patient="DICOM PatientID").patient_names == ("X4", "X7", "X9")


@pytest.mark.parametrize("ids", [["X7"] * 4, ["Anonymous", "Anonymous", "X9", "X4"]])
def test_an_anonymisers_placeholder_is_no_patient(ids, cohort):
    add_series(cohort, ids)

    assert len(cohort.extract().patient_names) == 4


def test_cases_that_are_much_alike_need_a_decision_which_the_cohort_keeps(cohort):
    for row in range(24):
        tissue = np.cumsum(noise(*SHAPE, seed=row // 2) - 130.0, axis=1)
        image = tissue + noise(*SHAPE, seed=99 + row) / 50
        cohort.add(image.astype(np.float32), label=row // 2 % 2)
    options = {"features": "window,gradient_1", "background": "none"}

    assert "do not look like different people" in cohort.refusal(**options)
    cohort.extract(patient="none", output=(path := cohort.folder / "cohort.h5"), **options)
    assert gpucurve.train(path, classifier="knn").training["n_patients"] == 24


def test_one_image_under_two_patients_is_refused_whatever_its_format(cohort):
    cohort.add(noise(*SHAPE), mask=MASK, patient="ann")
    cohort.add(cohort.picture(noise(*SHAPE)), mask=MASK, patient="bob")

    assert "identical images under the patients 'ann', 'bob'" in cohort.refusal()
    cohort.rows[1]["patient"] = "ann"
    assert any("repeat others of the same patient" in note for note in cohort.extract().notes)


@pytest.mark.parametrize(
    "names", [("Image", "Mask"), ("image_path", "mask_path"), ("image", "label")]
)
def test_the_column_names_of_other_tools_are_understood(cohort, names):
    image, mask = names
    cohort.rows.append(
        {
            image: cohort.tiff(noise(*SHAPE)).name,
            mask: f".\\{cohort.tiff(MASK).name}",
            "image_id": "a.b",
        }
    )

    dataset = cohort.extract()

    assert dataset.feature_names == ("image_intensity",)
    np.testing.assert_array_equal(painted(dataset, SHAPE), MASK)


def test_grey_saved_as_colour_is_grey(cohort):
    cohort.add(noise(*SHAPE), mask=MASK).add(np.dstack([noise(*SHAPE, seed=1)] * 3), mask=MASK)

    assert cohort.extract().feature_names == ("image_intensity",)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("image,mask\na.png,b.png", True),
        ("image_t2,label\nscans/a,1", True),
        ("image,mask,psa\na.png,b.png,4.5", True),
        ("Image,Mask,original_glcm_Idn\na.nrrd,b.nrrd,\nc.nrrd,d.nrrd,0.5", False),
        (
            f"Image,Mask,{','.join('abcdefghijkl')}\na.nii,b.nii{',' * 12}\nc,d{',0.5' * 12}",
            False,
        ),
        ("image_id,label,volume\n1,0,4.5", False),
        ("image,label,volume\nabsent.png,0,4.5", False),
        (f"Image,Mask,{','.join('abcdefghijkl')}\na.nrrd,b.nrrd{',0.5' * 12}", False),
    ],
)
def test_a_manifest_is_told_from_a_table_of_features(cohort, text, expected):
    assert is_manifest(read_table(cohort.text(text, ".csv"))) == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"unit": "pixels"}, "Did you mean 'pixel'"),
        ({"unit": "region"}, "smaller than a region of 30"),
        ({"background": "fat"}, "no background 'fat'"),
        ({"microns_per_pixel": -1}, "above 0, not -1"),
        ({"microns_per_pixel": 0.5}, "does not state its resolution"),
        ({"rows_per_class": 0}, "at least 1"),
        ({"features": []}, "cannot be empty"),
    ],
)
def test_bad_options_are_refused(cohort, options, message):
    assert message in cohort.add(noise(*SHAPE), mask=MASK).refusal(**options)


def test_a_table_without_images_is_refused(cohort):
    with pytest.raises(gpucurve.InputError, match="A manifest needs 'image'"):
        gpucurve.extract(cohort.text("scan,outline\na.png,b.png", ".csv"))


def test_progress_reaches_its_total(cohort):
    calls = []
    cohort.add(noise(*SHAPE), mask=MASK).add(noise(*SHAPE, seed=1), mask=MASK)

    cohort.extract(progress=lambda done, total: calls.append(done / total))

    assert calls == sorted(set(calls))
    assert calls[-1] == 1
