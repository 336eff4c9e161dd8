"""The seam of units, and the origin that studies and reports read from stored settings."""

import json
import subprocess
import sys

import numpy as np
import pytest

import gpucurve
from gpucurve.features import UNITS
from gpucurve.features.case.rows import CaseRows
from gpucurve.features.origin import Origin
from gpucurve.features.unit import Extractor, Unit
from tests.image_files import left_part, noise, stained

HEAVY = {"scipy", "skimage", "PIL", "SimpleITK", "tifffile", "openslide", "shapely"}


@pytest.mark.parametrize("command", ["run", "extract", "predict", "tree", "manifest"])
def test_help_imports_neither_scipy_nor_an_image_library(command):
    arguments = [sys.executable, "-X", "importtime", "-m", "gpucurve", command, "--help"]

    result = subprocess.run(arguments, capture_output=True, text=True, check=True)

    imported = {line.split("|")[-1].strip().split(".")[0] for line in result.stderr.splitlines()}
    assert "gpucurve" in imported
    assert not imported & HEAVY


class Widths(Extractor):
    def __init__(self, cohort):
        self.recipe, self.classes = cohort.choose_recipe("picture")
        self.surveys = cohort.surveys

    def measure(self, indexes, workers):
        for survey in (self.surveys[index] for index in indexes):
            label = self.classes.code(survey.case.label)
            width = np.array([survey.shape[2]])
            yield CaseRows(features={"width": width}, labels=np.array([label]), weights=np.ones(1))

    def review(self, measured):
        return []


class Picture(Unit):
    name = noun = "picture"
    priority = -1
    describes_whole_case = True

    def is_default_for(self, cohort):
        return False

    def extractor(self, cohort):
        return Widths(cohort)

    def describe_features(self, recipe, n_features):
        return "Each picture was described by its width."


def test_a_new_unit_needs_nothing_but_its_own_classes(cohort, monkeypatch):
    monkeypatch.setitem(UNITS._all(), "picture", Picture())
    cohort.add(noise(9, 20), label="a").add(noise(9, 30), label="b")

    dataset = gpucurve.extract(cohort.manifest, "picture", cohort.folder / "cohort.h5")

    assert dataset.features.tolist() == [[20], [30]]
    origin = Origin.of(gpucurve.load(cohort.folder / "cohort.h5").settings)
    assert origin.row_noun == "case"
    assert "its width" in origin.describe_features(n_rows=2, n_features=1)


@pytest.mark.parametrize("unit", [name for name in UNITS if name != "embeddings"])
def test_a_recipe_survives_being_stored(cohort, unit):
    for seed, label in enumerate("ab"):
        cohort.add(stained(40, 40, seed), label=label)

    settings = cohort.extract(unit, features="default", rows_per_class=2).settings

    origin = Origin.of(json.loads(json.dumps(settings)))
    assert origin.recipe.to_settings() == settings
    assert (origin.unit.name, origin.is_repeatable) == (unit, True)
    assert (origin.has_masks, origin.has_case_labels) == (False, True)


def test_the_origin_of_masked_regions_is_put_in_words(cohort):
    cohort.add(stained(60, 60), mask=left_part((60, 60), 30), microns_per_pixel=0.5)

    origin = Origin.of(cohort.extract("region").settings)

    assert (origin.has_masks, origin.has_case_labels, origin.row_noun) == (True, False, "region")
    assert "Masks are outlined" in origin.thumbnail_caption
    assert origin.describe_features(n_rows=4, n_features=6) == (
        "Each region of 30 x 30 pixels, at 0.5 microns per pixel, was described by 6 features, "
        "leaving out glass."
    )


@pytest.mark.parametrize(
    ("settings", "noun"),
    [({}, "row"), ({"unit": "cell"}, "row"), ({"unit": "region", "lab": "B"}, "region")],
)
def test_partial_settings_have_an_origin(settings, noun):
    origin = Origin.of(settings)

    assert (origin.row_noun, origin.is_repeatable) == (noun, False)
    assert (origin.has_masks, origin.has_case_labels, origin.is_synthetic) == (False,) * 3
    assert "None" not in origin.describe_features(n_rows=9, n_features=2)
