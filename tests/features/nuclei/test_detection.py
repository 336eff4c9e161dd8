import numpy as np
import pytest
from scipy.spatial import KDTree

from benchmarks import nuclei as benchmark
from gpucurve import InputError, detect_nuclei
from gpucurve.features.nuclei import detection
from tests.features.nuclei.tissue import PINK, jittered, picture_of

CENTRES = jittered(6, 40)[:24]
PICTURE = picture_of(CENTRES, (240, 160))


def assert_same_places(found, expected, tolerance):
    assert len(found) == len(expected)
    assert KDTree(found).query(expected)[0].max() < tolerance


@pytest.mark.parametrize("zoom", [0.7, 1, 2])
def test_each_nucleus_is_found_once_at_any_magnification(zoom):
    picture = picture_of(CENTRES * zoom, (int(240 * zoom), int(160 * zoom)), radius=7 * zoom)

    assert_same_places(detect_nuclei(picture, 0.5 / zoom), CENTRES * zoom, zoom)


@pytest.mark.parametrize(
    "picture",
    [PICTURE / 255, PICTURE * np.uint16(257), np.insert(PICTURE, 3, 255, axis=2)],
    ids=["float", "16 bits", "alpha"],
)
def test_the_depth_of_a_picture_does_not_matter(picture):
    assert_same_places(detect_nuclei(picture), detect_nuclei(PICTURE), 0.01)


def test_tiles_find_what_the_whole_does(monkeypatch):
    picture = picture_of(jittered(14, 24), (340, 340))
    whole = detect_nuclei(picture)
    monkeypatch.setattr(detection, "TILE_PIXELS", 60**2)

    assert_same_places(detect_nuclei(picture), whole, 1e-3)


@pytest.mark.parametrize("colour", [PINK, (244, 244, 244)], ids=["stroma", "glass"])
def test_grain_is_not_nuclei(colour):
    assert len(detect_nuclei(picture_of([(0, 0)], (200, 200), radius=999, colour=colour))) == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((PICTURE[..., 0],), "Give an RGB picture"),
        ((PICTURE, 500), "500 microns per pixel"),
        ((PICTURE[:3],), "smaller than a nucleus"),
        ((-1.0 * PICTURE,), "from -"),
    ],
)
def test_what_cannot_show_nuclei_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        detect_nuclei(*arguments)


def test_a_mark_matches_one_find():
    finds, marks = np.array([(0, 0), (1, 0), (50, 0)]), np.array([(0, 0), (57, 0)])

    assert benchmark.scores([finds], [marks], 6) == pytest.approx((1 / 3, 1 / 2, 2 / 5))


def test_lymphocytes_are_the_small_dark_nuclei():
    small = picture_of(CENTRES, (240, 160), radius=6, colour=(40, 20, 80))
    large = picture_of(CENTRES, (240, 160), radius=10, colour=(150, 110, 180))
    picture = np.vstack([small[:120], large[120:]])

    assert len(detect_nuclei(picture)) == 24
    assert_same_places(detect_nuclei(picture, lymphocytes=True), CENTRES[CENTRES[:, 1] < 120], 1)


def test_f1_on_patients_that_were_not_fitted(real_data):
    pictures, marks = zip(*benchmark.breast(real_data, for_fitting=False), strict=True)

    found = [detect_nuclei(picture) for picture in pictures]

    assert benchmark.scores(found, [it[:, :2] for it in marks], 6)[2] >= 0.78
