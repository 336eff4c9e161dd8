"""Run the commands and the code of the manual, in a folder with the files that it speaks of."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gpucurve
from gpucurve.cli import main
from gpucurve.demos import phantoms
from tests.pilots import hospitals, table

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
RUN = [*ROOT.glob("docs/guides/*.md"), *(ROOT / f"docs/{it}.md" for it in ("trees", "maps"))]
BLOCK = re.compile(r"(?<!<!-- not run -->\n)^```(sh|python)\n(.*?)^```", re.DOTALL | re.MULTILINE)
X, Y = table(40)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    pd.DataFrame(X, columns=list("abcd")).assign(grade=Y).to_csv(folder / "pilot.csv", index=False)
    ids = [f"P{it}" for it in range(40)]
    pd.DataFrame(X, columns=list("abcd")).assign(patient=ids).to_csv(
        folder / "radiomics.csv", index=False
    )
    clinical = {
        "patient": ids,
        "age": 60 + 9 * X[:, 3] + 9 * Y,
        "stage": np.arange(40) % 3,
        "grade": Y,
    }
    pd.DataFrame(clinical).to_csv(folder / "clinical.csv", index=False)
    features, labels, sites = hospitals(seed=1)
    multicentre = pd.DataFrame(features, columns=list("abcd")).assign(label=labels, site=sites)
    multicentre.to_csv(folder / "hospitals.csv", index=False)
    scans, slides = (
        pd.read_csv(phantoms.write_cohort_files(phantoms.PHANTOMS[kind], folder / name, seed=0))
        for kind, name in (("mri", "scans"), ("histology", "slides"))
    )
    ("scans/" + scans[["image_t2", "image_adc"]][:1]).to_csv(folder / "new.csv", index=False)
    slides[["patient"]].assign(grade=np.arange(20) % 2).to_csv(folder / "grades.csv", index=False)
    shutil.copy(folder / "slides" / slides.image[0], folder / "new.png")
    return folder


@pytest.mark.parametrize("page", RUN, ids=lambda page: page.stem)
def test_a_guide_works_as_written(page, files, tmp_path, monkeypatch, few_repeats):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "work"))
    names, blocks = (
        {"__name__": "__main__", "gpucurve": gpucurve, "X": X, "y": Y},
        BLOCK.findall(page.read_text("utf-8")),
    )
    assert blocks

    for language, code in blocks:
        if language == "python":
            exec(compile(code, page, "exec"), names)
        for command in re.findall(r"^gpucurve (.*)", code, re.MULTILINE):
            assert main(shlex.split(command, comments=True)) == 0, command


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_every_link_leads_somewhere(page):
    for file, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", it).lower().replace(" ", "-") for it in titles]
