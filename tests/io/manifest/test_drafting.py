"""`gpucurve manifest` on the ways in which people keep their images."""

import json

import numpy as np
import pandas as pd
import pytest

import gpucurve
from gpucurve.cli import main
from gpucurve.io.manifest.grouping import patients_of
from tests.image_files import noise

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
        ("image_{}.png", "mask_image_{}.png"),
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
        "case10{n}_p{k}", "201{k}/benign/case10{n}", "10{n}x{k}", "day{k}_10{n}",
    ],
)  # fmt: skip
def test_other_numbers_and_folders_are_not_taken_for_patients(case):
    words, others = (
        ["ann", "bob", "cy", "di", "ed", "flo", "gus"],
        ["ADI", "BACK", "DEB", "LYM", "MUC", "MUS", "NORM", "STR", "TUM"],
    )
    pairs = [(n, k) for n in range(7) for k in range(1, 10)]
    keys = [
        case.format(count=count, n=n, k=k, word=words[n], other=others[k - 1])
        for count, (n, k) in enumerate(pairs)
    ]

    patients, _ = patients_of(keys, None, [], pattern=None)

    assert (
        len(set(patients))
        == len({(it, n) for it, (n, _) in zip(patients, pairs, strict=True)})
        == 7
    )


@pytest.mark.parametrize("mask", ["tumour_mask", "t2_mask"])
def test_a_lone_mask_takes_all_the_sequences_of_its_folder(draft, mask):
    table, _ = draft("{}/t2.nii", "{}/adc.nii", f"{{}}/{mask}.nii")

    assert table.iloc[6].tolist()[2:] == [f"data/P07/{it}.nii" for it in ("adc", "t2", mask)]


def test_a_mask_is_paired_with_an_image_whose_name_says_that_it_is_one(draft):
    table, _ = draft("scan1.png", "scan1_mask.png", "img_2.png", "img_2_seg.png")

    assert table["mask"].tolist() == ["data/scan1_mask.png", "data/img_2_seg.png"]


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


@pytest.mark.parametrize(
    ("form", "n_patients"),
    [
        ("201{k}/{label}/case10{n}", 8),
        ("{label}/{when}_10{n}", 8),
        ("{label}/img{row}", 16),
        ("{label}/{half}", 16),
    ],
)
def test_classes_and_patients_are_told_from_one_path(form, n_patients, draft):
    labels = ["benign"] * 8 + ["malignant"] * 8
    parts = [
        {"n": row // 2, "k": row % 2, "when": ["pre", "post"][row % 2], "half": row % 8}
        for row in range(16)
    ]
    names = [form.format(row=row, label=labels[row], **it) for row, it in enumerate(parts)]

    table, _ = draft(*(f"{name}.png" for name in names))

    assert table.label.tolist() == [it.split("/")[-2] for it in table.image]
    assert table.patient.nunique() == n_patients


@pytest.mark.parametrize("name", ["lesion", "reader2"])
def test_a_second_outline_is_not_drafted_as_a_sequence(name, cohort):
    images = {"t2": noise(4, 20, 30), "seg": np.eye(20, 30)[None].repeat(4, 0).astype(np.uint8)}
    for patient in IDS[:2]:
        (folder := cohort.folder / "data" / patient).mkdir(parents=True)
        for own, image in (images | {name: images["seg"]}).items():
            cohort.volume(image).rename(folder / f"{own}.nii.gz")

    notes = gpucurve.draft_manifest(cohort.folder / "data", path := cohort.folder / "a.csv")

    assert pd.read_csv(path).iloc[0].tolist()[2:] == ["data/P01/t2.nii.gz", "data/P01/seg.nii.gz"]
    assert any(name in note and name not in note.shareable for note in notes)


def test_dicom_states_the_patient(cohort):
    for name, own in zip("abc", ["X7", "X9", "X7"], strict=True):
        tags = {"0010|0020": own}
        cohort.dicom(noise(2, 8, 8), [0, 1], cohort.folder / name, tags=lambda _, tags=tags: tags)

    gpucurve.draft_manifest(cohort.folder, path := cohort.folder / "a.csv")

    assert pd.read_csv(path).patient.tolist() == ["X7", "X9", "X7"]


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
