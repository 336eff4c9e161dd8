"""`gpucurve manifest` on the ways in which people keep their images."""

import json

import pandas as pd
import pytest

import gpucurve
from gpucurve.cli import main
from gpucurve.io.manifest.grouping import patients_of

IDS = [f"P{number:02}" for number in range(1, 8)]


@pytest.fixture
def draft(tmp_path):
    def draft(*patterns, **options):
        for name in (pattern.format(it) for pattern in patterns for it in IDS):
            (path := tmp_path / "data" / name).parent.mkdir(parents=True, exist_ok=True)
            path.touch()
        notes = gpucurve.draft_manifest(tmp_path / "data", tmp_path / "manifest.csv", **options)
        return pd.read_csv(tmp_path / "manifest.csv", dtype=str, keep_default_na=False), " ".join(
            notes
        )

    return draft


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("images/{}.jpg", "masks/{}.png"),
        ("train/Images/{}.nii.gz", "train/Labels/{}_seg.nii.gz"),
        ("{}.tif", "{}_mask.tif"),
        ("{}_image.nrrd", "{}.seg.nrrd"),
        ("{}.svs", "{}.geojson"),
        ("{}/t2.mha", "{}/mask.mha"),
        ("{}/imaging.nii.gz", "{}/segmentation.nii.gz"),
        ("imagesTr/{}_0000.nii.gz", "labelsTr/{}.nii.gz"),
        ("{}/t2.nrrd", "{}/Segmentation.seg.nrrd"),
        ("{0}/anat/{0}_T2w.nii", "derivatives/labels/{0}/anat/{0}_T2w_seg.nii"),
        ("volume-{}.nii", "segmentation-{}.nii"),
    ],
)
def test_each_image_gets_its_own_mask_and_patient(draft, image, mask):
    table, _ = draft(image, mask, "imagesTs/{}_0000.nii.gz", "._{}.png", "{}.txt")

    assert table.patient.tolist() == IDS
    assert table.image.tolist() == [f"data/{image.format(it)}" for it in IDS]
    assert table["mask"].tolist() == [f"data/{mask.format(it)}" for it in IDS]


@pytest.mark.parametrize("case", ["{{}}_slice{}", "{{}}/{}", "{{}}_2019{}/scan1", "{{}}/visit{}/a"])
def test_a_patients_cases_stay_together(draft, case):
    table, notes = draft(
        *(f"{case.format(n)}{role}.png" for n in range(7) for role in ("", "_mask"))
    )

    assert table.patient.tolist() == sorted(IDS * 7)
    assert "49 cases of 7 patients" in notes
    assert "`patient_pattern`" in notes


@pytest.mark.parametrize(
    "case",
    [
        "{count:04}_patient{n:02}", "{count:04}_K{n}", "{word}_{k}", "2021030{k}_K{n}",
        "slice{k}_K{n}", "batch{k}/K{n}_1", "{other}/P{n}_1", "visit{k}/{n:03}/t2",
        "{other}/{n:03}/t2", "{k}0X/K{n}", "{word}/t{k}", "TCGA-A7-A2{n}E-0{k}A",
    ],
)  # fmt: skip
def test_other_numbers_and_folders_are_not_taken_for_patients(case):
    words, others = (
        ["ann", "bob", "cy", "di", "ed", "flo", "gus"],
        ["ADI", "BACK", "DEB", "LYM", "MUC", "MUS", "NORM", "STR", "TUM"],
    )
    pairs = [(n, k) for n in range(7) for k in range(1, 10)]
    keys = [
        case.format(count=count, n=n, k=k, word=words[n], other=others[k - 1]).split("/")
        for count, (n, k) in enumerate(pairs)
    ]

    patients, _, _ = patients_of(keys, has_masks=True, pattern=None)

    assert (
        len(set(patients))
        == len({(it, n) for it, (n, _) in zip(patients, pairs, strict=True)})
        == 7
    )


@pytest.mark.parametrize("mask", ["tumour_mask", "t2_mask"])
def test_a_lone_mask_takes_all_the_sequences_of_its_folder(draft, mask):
    table, _ = draft("{}/t2.nii", "{}/adc.nii", f"{{}}/{mask}.nii")

    assert table.iloc[6].tolist()[2:] == [f"data/P07/{it}.nii" for it in ("adc", "t2", mask)]


def test_dicom_slices_need_no_suffix(draft, tmp_path):
    (series := tmp_path / "data/P01/t2").mkdir(parents=True)
    for name in ("IM1", "IM2"):
        (series / name).write_bytes(bytes(128) + b"DICM")

    assert draft("{}/mask.nii")[0].image.tolist() == ["data/P01/t2"]


def test_sequences_and_dicom_folders_become_columns(draft):
    table, _ = draft("{0}/{0}_t1.nii", "{}/ADC/1.dcm", "{}/ADC/2.dcm", "{}/seg.nii")

    assert table.iloc[0].tolist()[2:] == ["data/P01/ADC", "data/P01/P01_t1.nii", "data/P01/seg.nii"]
    assert list(table)[2:] == ["image_adc", "image_t1", "mask"]


def test_nnunets_channels_are_named(draft, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/dataset.json").write_text(
        json.dumps({"channel_names": {"0": "T2", "1": "ADC"}})
    )

    table, _ = draft("imagesTr/{}_0000.nii", "imagesTr/{}_0001.nii", "labelsTr/{}.nii")

    assert table.image_ADC[0] == "data/imagesTr/P01_0001.nii"


def test_folders_of_classes_give_labels_and_not_patients(draft):
    table, notes = draft("benign/{}_a.png", "malignant/{}_b.png")

    assert table.label.tolist() == ["benign"] * 7 + ["malignant"] * 7
    assert table.patient.tolist() == IDS * 2
    assert "as 'P01' in" in notes


def test_what_has_no_partner_is_named_and_left_blank(draft):
    table, notes = draft("images/{}.png", "masks/{}.png", "images/P99.png", "masks/Q1.png")

    assert table["mask"].tolist()[-1] == ""
    assert "'P99'" in notes
    assert "Q1.png'" in notes


def test_a_pattern_overrides_and_no_file_is_replaced(draft, tmp_path, capsys):
    table, _ = draft("{}.png", "{}_mask.png", patient_pattern="P(.)")

    assert set(table.patient) == {"0"}
    assert main(["manifest", str(tmp_path / "data"), "-o", str(tmp_path / "manifest.csv")]) == 2
    assert "exists" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["tcga_lgg", "msd_hippocampus", "ebhi_seg", "monuseg"])
def test_real_cohorts_are_paired_and_no_patient_is_split(real_data, tmp_path, name):
    gpucurve.draft_manifest(real_data / name, tmp_path / "draft.csv")

    got, expected = (
        pd.read_csv(tmp_path / "draft.csv"),
        pd.read_csv(real_data / name / "manifest.csv"),
    )
    for column in ("image", "mask"):
        got[column] = got[column].str.rpartition(f"{name}/")[2]
    both = got.merge(expected, on=["image", "mask"])
    assert len(both) == len(expected) == len(got)
    assert both.groupby("patient_y").patient_x.nunique().max() == 1
    assert both.patient_x.nunique() == both.patient_y.nunique()
