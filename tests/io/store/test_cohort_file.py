import contextlib
import json
from dataclasses import fields, replace

import h5py
import numpy as np
import pytest

from gpucurve import InputError, embed
from gpucurve.cli import main
from gpucurve.data.notes import Note, NoteKind
from gpucurve.features.dense import extractor, sampling
from gpucurve.io.images.raster import blocks
from gpucurve.io.store.cohort_file import read_cohort, write_cohort
from gpucurve.io.tables.options import RoleOptions
from gpucurve.io.tables.sources import dataset_from_arrays
from tests.image_files import left_part, noise
from tests.pilots import table

SHAPE = 40, 50
MASK = left_part(SHAPE, 10)


@pytest.fixture
def stored(cohort):
    cohort.add(noise(*SHAPE), mask=MASK, patient="Zoë").add(
        noise(*SHAPE, seed=1), mask=MASK, patient="007"
    )
    path = cohort.folder / "out" / "cohort.h5"
    return cohort.extract(output=path, rows_per_class=500), path


def test_a_cohort_comes_back_as_it_was_written(stored):
    dataset, path = stored

    loaded = read_cohort(path)

    for field in fields(dataset):
        np.testing.assert_equal(getattr(loaded, field.name), getattr(dataset, field.name))


def test_h5py_alone_reads_it(stored):
    dataset, path = stored

    with h5py.File(path) as file:
        assert (file.attrs["format"], file.attrs["format_version"]) == ("gpucurve-cohort", 1)
        assert json.loads(file.attrs["settings"])["unit"] == "pixel"
        patients = file["patient_names"].asstr()[()][file["patient_index"][()]]
    assert patients.tolist() == dataset.patients.tolist() == ["Zoë"] * 900 + ["007"] * 900


def test_weights_restore_the_count_of_each_class(stored):
    dataset, _ = stored

    assert np.bincount(dataset.labels).tolist() == [1000, 800]
    np.testing.assert_allclose(np.bincount(dataset.labels, dataset.weights), [3200, 800])


def test_the_sample_is_uniform_across_blocks(cohort, monkeypatch):
    monkeypatch.setattr(sampling, "blocks", lambda shape, multiple: blocks(shape, n_pixels=90**2))
    mask = left_part((200, 200), 100)

    dataset = cohort.add(noise(200, 200), mask=mask).extract(rows_per_class=4000)

    np.testing.assert_array_equal(mask[tuple(dataset.coordinates.T)], dataset.labels)
    assert len(np.unique(dataset.coordinates, axis=0)) == 8000
    np.testing.assert_allclose(np.bincount(dataset.coordinates[:, 0] // 20), 800, rtol=0.12)


def test_a_case_has_the_same_rows_in_any_manifest_and_others_with_another_seed(cohort):
    cohort.add(noise(*SHAPE), mask=MASK).add(noise(*SHAPE, seed=1), mask=MASK)
    both = cohort.extract(rows_per_class=20, workers=2)
    del cohort.rows[0]

    np.testing.assert_array_equal(cohort.extract(rows_per_class=20).features, both.features[40:])
    assert (cohort.extract(rows_per_class=20, seed=1).coordinates != both.coordinates[40:]).any()


def test_keeping_more_rows_than_the_limit_is_refused(cohort, monkeypatch):
    monkeypatch.setattr(extractor, "MOST_ROWS", 1999)

    assert "2,000 pixels" in cohort.add(noise(*SHAPE), mask=MASK).refusal()


def test_a_failed_write_leaves_the_old_file(stored, monkeypatch):
    dataset, path = stored
    before = path.read_bytes()
    monkeypatch.setattr(h5py.File, "create_dataset", lambda *_, **__: 1 / 0)

    with pytest.raises(ZeroDivisionError):
        write_cohort(dataset, path)

    assert list(path.parent.iterdir()) == [path]
    assert path.read_bytes() == before


def test_another_kind_of_file_is_never_replaced(cohort):
    cohort.add(noise(*SHAPE), mask=MASK)

    assert "is not a cohort file" in cohort.refusal(output=cohort.manifest)


def test_newer_edited_and_cut_files_are_refused(stored):
    _, path = stored
    with h5py.File(path, "r+") as file:
        file["labels"][0] = 2
    with pytest.raises(InputError, match="labels must be whole numbers from 0 to 1"):
        read_cohort(path)
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] = 2
    with pytest.raises(InputError, match="format version 2"):
        read_cohort(path)
    path.write_bytes(path.read_bytes()[:3000])
    with pytest.raises(InputError, match="not a whole cohort file"):
        read_cohort(path)


def test_the_command_writes_a_cohort_and_says_what_is_in_it(cohort, capsys):
    path = cohort.folder / "cohort.h5"
    command = ["extract", str(cohort.add(noise(*SHAPE), mask=MASK).manifest), "-o", str(path)]

    assert main([*command, "--rows-per-class", "100", "--features", "gabor"]) == 0
    assert "negative: 100 of 1,600 pixels" in capsys.readouterr().out
    assert read_cohort(path).feature_names == ("image_gabor_4", "image_gabor_8")
    assert main([*command, "--positive", "9"]) == 2
    assert "--positive names '9', but no case has that" in capsys.readouterr().err


def test_only_the_same_cohort_is_replaced_without_overwrite(cohort, stored, monkeypatch):
    _, path = stored
    same = {"output": path, "rows_per_class": 500}
    cohort.extract(**same)
    before = path.read_bytes()

    with monkeypatch.context() as patch:
        patch.delattr("gpucurve.features.pipeline.measure_or_resume")  # Nothing gets that far.
        assert "other settings (features)" in cohort.refusal(**same, features="smooth_2")
        cohort.add(noise(*SHAPE, seed=2), mask=MASK, patient="new")
        assert "fewer cases" in cohort.refusal(**same)
        cohort.rows, rows = cohort.rows[:1], cohort.rows[:2]
        assert "other cases" in cohort.refusal(**same)
    cohort.rows = rows
    rows[0]["mask"] = cohort.tiff(1 - MASK).name
    assert "`overwrite=True`" in cohort.refusal(**same)

    assert path.read_bytes() == before
    assert (cohort.extract(**same, overwrite=True).labels == read_cohort(path).labels).all()


def test_notes_keep_their_kinds(stored):
    dataset, path = stored
    notes = Note("Worded anew.", NoteKind.LEAK), Note("Possible leak, says a user.")

    write_cohort(replace(dataset, notes=notes), path)

    assert [note.kind for note in read_cohort(path).notes] == [NoteKind.LEAK, NoteKind.OTHER]
    with h5py.File(path, "r+") as file:
        file["note_kinds"][0] = "of a later release"
    assert read_cohort(path).notes[0].kind is NoteKind.OTHER


def test_a_file_with_no_kinds_or_settings_is_audited_without_repeating_a_note(tmp_path):
    X, y = table(24, shift=0)
    X[0, 0], X[:, 1] = np.nan, 7
    old_note = "Missing or infinite values: 1 of 96, in 'x0'."
    write_cohort(replace(dataset_from_arrays(X, y), notes=[old_note]), path := tmp_path / "a.h5")
    with h5py.File(path, "r+") as file:
        del file["note_kinds"], file.attrs["settings"]

    notes = embed(path).dataset.notes

    assert [note.kind for note in notes] == [NoteKind.MISSING_VALUES, NoteKind.CONSTANT_FEATURES]
    assert notes[0] == old_note


def test_sites_and_the_users_word_are_stored(tmp_path):
    X, y = table(24)
    dataset = dataset_from_arrays(X, y, roles=RoleOptions(patient="none"), sites=[*"ABC"] * 8)

    write_cohort(dataset, path := tmp_path / "a.h5")

    loaded = read_cohort(path)
    assert loaded.sites.tolist() == [*"ABC"] * 8
    assert (loaded.patients_confirmed, loaded.has_patient_ids) == (True, False)


@pytest.mark.parametrize("absent", [["case_names"], ["case_names", "case_index", "notes"]])
def test_a_file_need_not_name_its_cases(absent, stored):
    dataset, path = stored
    with h5py.File(path, "r+") as file:
        for name in absent:
            del file[name]

    np.testing.assert_array_equal(read_cohort(path).features, dataset.features)


def test_zeroed_bytes_give_the_same_cohort_or_a_message(stored):
    dataset, path = stored
    whole = path.read_bytes()

    for start in range(0, len(whole), 301):
        path.write_bytes(whole[:start] + bytes(512) + whole[start + 512 :])
        with contextlib.suppress(InputError):
            loaded = read_cohort(path)
            for field in fields(dataset):
                np.testing.assert_equal(getattr(loaded, field.name), getattr(dataset, field.name))
