import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gpucurve
from gpucurve import InputError
from gpucurve.data.notes import NoteKind
from gpucurve.io.tables.reading import read_table
from gpucurve.io.tables.sources import dataset_from_table
from gpucurve.models.exhibits import exhibits_of

NAN = float("nan")


def table(**columns):
    frame = pd.DataFrame(columns)
    return frame.assign(label=frame.index % 2).to_csv(sep=";", index=False)


def note(dataset, kind):
    (found,) = (note for note in dataset.notes if note.kind is kind)
    return found


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1e9", "+2", "-.5", "3."], [1e9, 2, -0.5, 3]),
        (["1,5", "\u22122,25", "1.234,5", "1,5E-3"], [1.5, -2.25, 1234.5, 0.0015]),
        (["1,234.5", "1,000", "12 345", "1'000"], [1234.5, 1000, 12345, 1000]),
        (["1.234", "2.345", "987"], [1.234, 2.345, 987]),
        (["50%", "12.5 %", "0"], [0.5, 0.125, 0]),
        (["TRUE", "false", ""], [1, 0, NAN]),
        (["1", "", "NA", "#N/A", "inf", "-Inf", "#DIV/0!", "-"], [1] + [NAN] * 7),
    ],
)
def test_numbers_are_read_as_people_write_them(cells, numbers, load):
    np.testing.assert_array_equal(load(table(x=cells)).features[:, 0], numbers)


def test_the_other_columns_tell_a_decimal_mark_from_a_thousands_mark(load):
    german = load(table(a=["0,5", "1,25"], b=["1,234", "2,500"], c=["1.234", "987"]))
    english = load(table(a=["0.5", "1.25"], b=["1,234", "2,500"], c=["1.234", "987"]))

    assert german.features[0].tolist() == [0.5, 1.234, 1234]
    assert english.features[0].tolist() == [0.5, 1234, 1.234]
    with pytest.raises(InputError, match=r"line 2, column 'b'.*'1,234'.*decimals or thousands"):
        load(table(a=[1, 2], b=["1,234", "2,500"]))


@pytest.mark.parametrize("stray", ["pending", "<0.1", "12 mm", "1,5", "(2.5)"])
def test_a_stray_word_among_numbers_is_refused_with_its_line(stray, load):
    content = table(x=["1.5", "2.5", stray, "4.5"], y=[4, 2, 3, 1])

    with pytest.raises(InputError, match=r"pilot.csv, line 4, column 'x'.*`exclude='x'`") as error:
        load(content)
    assert repr(stray) in str(error.value)
    assert load(content, exclude="x").feature_names == ("y",)


def test_a_column_of_mostly_bounds_is_not_passed_over_as_text(load):
    with pytest.raises(InputError, match="line 2, column 'psa'"):
        load(table(psa=["<0.1", "<0.1", "<0.1", "4.5"], y=[4, 2, 3, 1]))


@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2), st.sampled_from(".,")
)
def test_floats_survive_to_the_last_bit(tmp_path_factory, values, mark):
    path = tmp_path_factory.getbasetemp() / "floats.csv"
    path.write_text(table(x=[repr(value).replace(".", mark) for value in [0.5, *values]]))

    assert dataset_from_table(read_table(path)).features[1:, 0].tolist() == values


@pytest.mark.parametrize(
    "name",
    [
        *("", "Unnamed: 0", "ID", "index", "StudyID", "accession_number", "slice", "scanner", "#"),
        *("diagnostics_Mask-original_VoxelNum", "ADC_general_info_VoxelNum", "StudyDate"),
        *("DOB", "birthdate", "date_of_birth", "zip", "batch", "hospital_no"),
    ],
)
def test_ids_indexes_and_diagnostics_are_left_out_and_listed(name, pilot, load):
    pilot.insert(0, name, np.random.default_rng(0).permutation(24))

    dataset = load(pilot)

    assert dataset.feature_names == ("volume", "größe")
    assert repr(name or "Unnamed: 0") in note(dataset, NoteKind.LEFT_OUT)


def test_a_row_counter_is_left_out_under_any_name(pilot, load):
    assert load(pilot.assign(lfd=range(101, 125))).feature_names == ("volume", "größe")


def test_measurements_named_like_ids_are_kept(pilot, load):
    whole = np.random.default_rng(0).integers(30, 90, 24)
    named = dict.fromkeys(["patient_age", "ki67_index", "pT", "number_of_lesions", "lipid"], whole)

    dataset = load(pilot.assign(original_glcm_Id=whole / 100, **named))

    assert dataset.feature_names == ("volume", "größe", "original_glcm_Id", *named)


def test_text_is_left_out_unless_it_is_named(pilot, load):
    pilot["side"] = ["left", "Right", "right", ""] * 6

    assert note(load(pilot), NoteKind.LEFT_OUT) == "Columns left out as text: 'side'."
    dataset = load(pilot, columns="vol*,side")
    assert dataset.feature_names == ("volume", "side=left", "side=right")
    np.testing.assert_array_equal(dataset.features[:4, 1:], [[1, 0], [0, 1], [0, 1], [NAN, NAN]])


def test_columns_and_exclude_take_names_and_patterns(load):
    content = table(**{name: [2, 1] for name in ["T2 mean", "t2_max", "adc [mm2/s]", "a,b"]})

    assert load(content, columns="t2_*", exclude=["*MAX"]).feature_names == ("T2 mean",)
    assert load(content, exclude=["adc [mm2/s]", "a,b"]).feature_names == ("T2 mean", "t2_max")
    with pytest.raises(InputError, match=r"`exclude='t2_mx'` matches no column.*'t2_max'"):
        load(content, exclude="t2_mx")
    with pytest.raises(InputError, match="no column of numbers"):
        load(content, exclude="*")


def test_the_label_and_the_patient_are_not_features_even_when_named(pilot, load):
    assert load(pilot, columns=["label", "patient", "volume"]).feature_names == ("volume",)


def test_missing_values_and_constant_columns_are_kept_and_reported(pilot, load):
    pilot.loc[[3, 5], "volume"] = [np.inf, NAN]

    dataset = load(pilot.assign(flat=1e9))

    assert np.argwhere(np.isnan(dataset.features)).tolist() == [[3, 0], [5, 0]]
    assert re.match("2 of the 72 .* in 'volume'", note(dataset, NoteKind.MISSING_VALUES))
    assert note(dataset, NoteKind.CONSTANT_FEATURES).endswith(": 'flat'.")


def test_a_feature_that_alone_separates_the_classes_is_named(pilot, load):
    pilot["dose"] = (pilot.label == "benign") * 10 + pilot["größe"]
    pilot["rare"] = [1, 2] + [NAN] * 22

    assert "perfectly by 'dose' alone" in note(load(pilot), NoteKind.LEAK)


def test_duplicate_rows_are_counted_only_across_patients(pilot, load):
    pilot.loc[1, ["volume", "größe"]] = pilot.loc[0, ["volume", "größe"]]
    assert not any("duplicate" in note for note in load(pilot).notes)

    pilot.loc[9, ["volume", "größe"]] = pilot.loc[0, ["volume", "größe"]]
    assert ": 1. The first is line 11, a copy of line 2." in note(load(pilot), NoteKind.DUPLICATES)


def test_a_column_that_only_one_class_has_is_a_possible_leak(load, pilot):
    dataset = load(pilot.assign(margin=pilot.volume.where(pilot.label == "benign")))

    assert any("Possible leak" in note and "'margin'" in note for note in dataset.notes)


def test_dates_written_as_numbers_are_left_out_under_any_name(pilot, load):
    dataset = load(pilot.assign(geb=19500101 + 10203 * (np.arange(24) % 5)))

    assert note(dataset, NoteKind.LEFT_OUT) == "Columns left out as dates: 'geb'."


@pytest.mark.parametrize("cells", [["15%", "20", "30%"], ["0.3%", "0.5", "0.8%"]])
def test_a_missing_percent_sign_is_refused(cells, load):
    with pytest.raises(InputError, match=r"line 3, column 'x'.*no percent sign"):
        load(table(x=cells))


@pytest.mark.parametrize(
    ("others", "codes"),
    [
        (np.linspace(900, 20_000, 22), [-999, -999]),
        (np.linspace(-3, 3, 22), [-99, -98]),
        (np.linspace(30, 80, 22).round(), [999, 888]),
        (np.linspace(30, 80, 22).round(), [-1, -1]),
        (np.arange(22) % 3, [99, -9999]),
    ],
)
def test_codes_for_missing_values_are_missing_unless_the_column_is_named(
    others, codes, pilot, load
):
    pilot["x"] = [*codes, *others]

    dataset = load(pilot)

    np.testing.assert_array_equal(dataset.features[:, 2], [NAN, NAN, *others])
    assert str(codes[0]) in note(dataset, NoteKind.READING).shareable
    assert load(pilot, columns="*,x").features[:2, 2].tolist() == codes


@pytest.mark.parametrize(("code", "low", "high"), [(99, 30, 90), (-999, -990, -400), (-1, 0, 3)])
def test_a_measurement_that_happens_to_look_like_a_code_is_kept(code, low, high, pilot, load):
    pilot["x"] = [code, code, *np.linspace(low, high, 22)]

    assert load(pilot).features[0, 2] == code


@pytest.mark.parametrize("scale", [1e160, 1e-300])
def test_the_scale_of_the_features_changes_no_note_embedding_or_tree(scale, pilot, save):
    pilot["dose"] = (pilot.label == "benign") * 10 + pilot["größe"]
    numbers = ["volume", "größe", "dose"]
    usual, scaled = save(pilot), save(pilot.assign(**pilot[numbers] * scale), "scaled.csv")

    ours, expected = gpucurve.embed(scaled), gpucurve.embed(usual)
    tree, ranking = gpucurve.fit_tree(scaled)

    assert ours.dataset.notes == expected.dataset.notes
    np.testing.assert_allclose(ours.coordinates, expected.coordinates, atol=1e-3)
    assert ranking == pytest.approx(gpucurve.fit_tree(usual)[1])
    for rule in (tree.condition(1), exhibits_of(ours.dataset, 0).tree[1].condition):
        assert 1 < float(rule.split()[-1]) / scale < 9
