"""Everything but the cohort and the private audit can be sent to anyone."""

import shutil

import pandas as pd
import pytest

import gpucurve
from gpucurve.cli import main


@pytest.fixture(scope="module")
def folder(manifest, tmp_path_factory):
    """A study of patients with surnames, in a folder with another, one of whose masks is empty."""
    import PIL.Image

    home = shutil.copytree(manifest.parent, tmp_path_factory.mktemp("home") / "Zabriskie")
    cases = pd.read_csv(home / "manifest.csv")
    cases["patient"] = [f"Quixote{letter}" for letter in "abcdefghijklmnopqrst"]
    for column in ("image", "mask"):
        cases[column] = [str(home / path) for path in cases[column]]
    PIL.Image.new("L", (300, 300)).save(cases["mask"][0])
    cases.to_csv(home / "manifest.csv", index=False)
    options = "--unit region --classifiers knn --repeats 4 --permutations 19 -o"
    assert main(["run", str(home / "manifest.csv"), *options.split(), str(home / "study")]) == 0
    return home / "study"


def test_no_shareable_file_holds_a_name_a_path_or_an_image(folder):
    shareable = [it for it in folder.glob("*.*") if it.name != "cohort.h5"]

    assert len(shareable) >= 12
    for path in shareable:
        for secret in (b"Quixote", b"Zabriskie", b"synthetic-0", b"image/jpeg", b"/9j/4AAQ"):
            assert secret not in path.read_bytes(), (path.name, secret)


def test_the_private_audit_has_the_thumbnails_and_the_names(folder):
    page = (folder / "private" / "audit.html").read_text("utf-8")

    assert page.count("data:image/jpeg") == 20
    assert "Nothing is marked" in page
    assert "synthetic-0-01" in page


def test_saving_a_loaded_study_again_keeps_its_audit_and_cohort(folder):
    gpucurve.load(folder).save(folder)

    assert (folder / "private" / "audit.html").exists()
    assert (folder / "cohort.h5").exists()
