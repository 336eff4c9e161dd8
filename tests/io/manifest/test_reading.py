import numpy as np
import pytest

import gpucurve
from gpucurve.features.dense.extractor import GridExtractor
from gpucurve.io.manifest.reading import is_manifest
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
    for seed, patient in enumerate(["007", "07", "7", "7"]):
        cohort.add(noise(*SHAPE, seed=seed), mask=MASK, **{"Subject ID": patient})

    dataset = cohort.extract(rows_per_class=1)

    assert dataset.patients.tolist() == ["007"] * 2 + ["07"] * 2 + ["7"] * 4


def test_slices_that_seem_to_share_patients_need_a_decision(cohort):
    for seed in range(6):
        cohort.add(noise(*SHAPE, seed=seed), mask=MASK, case=f"P{seed // 2}_slice{seed % 2}")

    assert "`patient_pattern=" in cohort.refusal()
    assert cohort.extract(patient_pattern=r"P\d").patient_names == ("P0", "P1", "P2")
    assert len(cohort.extract(patient="none").patient_names) == 6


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
