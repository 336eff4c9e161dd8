from pathlib import Path

import pytest

import gpucurve
from gpucurve.study.folder import study_folder
from tests.pilots import table

QUICK = {"classifiers": "knn", "repeats": 3, "permutations": 0}


def test_a_folder_that_another_run_is_writing_is_refused(tmp_path):
    with study_folder(tmp_path, overwrite=False):
        with pytest.raises(gpucurve.InputError, match="Another run is writing"):
            gpucurve.run(*table(), output=tmp_path, **QUICK)
        assert [it.name for it in tmp_path.iterdir()] == [".gpucurve.lock"]


def test_overwrite_takes_a_folder_over_and_the_other_run_stops(tmp_path):
    taken = []

    def take_over(stage, done, total):
        if not taken:
            taken.append(gpucurve.run(*table(seed=1), output=tmp_path, overwrite=True, **QUICK))

    with pytest.raises(gpucurve.InputError, match="taken over"):
        gpucurve.run(*table(), output=tmp_path, progress=take_over, **QUICK)

    assert gpucurve.load(tmp_path).summary() == taken[0].summary()


@pytest.mark.parametrize("name", ["summary.json", "report.html", "curves.png", "study.h5"])
def test_even_overwrite_replaces_no_file_of_the_users(tmp_path, name):
    (tmp_path / name).write_text("mine")

    with pytest.raises(gpucurve.InputError, match=f"{name} is not part of a whole study"):
        gpucurve.run(*table(), output=tmp_path, overwrite=True, **QUICK)

    assert [it.read_text() for it in tmp_path.iterdir()] == ["mine"]


def test_overwrite_leaves_no_stale_figure_and_all_the_users_files(tmp_path):
    gpucurve.run(*table(), output=tmp_path, **QUICK | {"permutations": 2})
    (tmp_path / ".gpucurve-unfinished").mkdir()
    mine = [tmp_path / it for it in ("notes.txt", ".draft-notes", ".gpucurve-unfinished/a.h5")]
    for path in mine:
        path.write_text("mine")
    assert (tmp_path / "significance.png").exists()

    gpucurve.run(*table(), output=tmp_path, overwrite=True, **QUICK)

    assert not (tmp_path / "significance.png").exists()
    assert [path.read_text() for path in mine] == ["mine"] * 3


def test_a_command_that_fails_takes_nothing_over(tmp_path):
    with study_folder(tmp_path, overwrite=False) as first:
        with pytest.raises(gpucurve.InputError, match="at least 6"):
            gpucurve.run(*table(5), output=tmp_path, overwrite=True)

        first.check_held()


def test_a_cohort_that_was_extracted_otherwise_is_kept(manifest, tmp_path):
    options = {"unit": "region", "features": "red_mean", "output": tmp_path, **QUICK}
    gpucurve.run(manifest, **options)
    gpucurve.run(manifest, **options)
    gpucurve.extract(
        manifest, "region", tmp_path / "cohort.h5", features="blue_mean", overwrite=True
    )

    with pytest.raises(gpucurve.InputError, match=r"cohort\.h5 is from other work"):
        gpucurve.run(manifest, **options)


@pytest.mark.parametrize("name", ["report.html", "summary.json", "curves.svg"])
def test_a_rerun_keeps_a_file_that_was_edited(tmp_path, name):
    gpucurve.run(*table(), output=tmp_path, **QUICK)
    (tmp_path / name).write_text("edited")

    with pytest.raises(gpucurve.InputError, match=f"{name} is not as gpucurve wrote it"):
        gpucurve.run(*table(), output=tmp_path, **QUICK)

    assert (tmp_path / name).read_text() == "edited"
    gpucurve.run(*table(), output=tmp_path, overwrite=True, **QUICK)
    assert (tmp_path / name).read_text("utf-8") != "edited"


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_users_figure_is_not_taken_for_a_stale_one(tmp_path, overwrite):
    gpucurve.run(*table(), output=tmp_path, **QUICK)
    (tmp_path / "significance.png").write_text("mine")

    gpucurve.run(*table(), output=tmp_path, overwrite=overwrite, **QUICK)

    assert (tmp_path / "significance.png").read_text() == "mine"


def test_the_last_studys_cohort_goes_with_it_unless_it_is_the_input(manifest, tmp_path):
    options = {"output": tmp_path, "overwrite": True, **QUICK}
    gpucurve.run(manifest, unit="region", features="red_mean", **options)

    gpucurve.run(tmp_path / "cohort.h5", seed=1, **options)
    assert (tmp_path / "cohort.h5").exists()

    gpucurve.run(*table(), **options)
    assert not (tmp_path / "cohort.h5").exists()
    assert not (tmp_path / "private" / "audit.html").exists()


@pytest.mark.parametrize("n_moved", [0, 1, 3])
def test_a_kill_while_replacing_leaves_no_old_file_beside_a_new_one(tmp_path, monkeypatch, n_moved):
    gpucurve.run(*table(), output=tmp_path, **QUICK)
    old, move, moved = {it.read_bytes() for it in tmp_path.glob("[!.]*.*")}, Path.replace, []

    def dying(source, destination):
        if source.parent.name == ".gpucurve-draft" and destination.parent == tmp_path:
            if len(moved) == n_moved:
                raise KeyboardInterrupt
            moved.append(source)
        return move(source, destination)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(Path, "replace", dying)
        gpucurve.run(*table(seed=1), output=tmp_path, overwrite=True, **QUICK)

    assert not old & {it.read_bytes() for it in tmp_path.glob("[!.]*.*")}
    gpucurve.run(*table(seed=1), output=tmp_path, **QUICK)
    assert (tmp_path / "report.html").exists()
