from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk
import tifffile
from PIL import Image

import gpucurve
from gpucurve.cli import main
from gpucurve.io.images.formats.outlines import read_outlines
from tests.cuda.simulator import SimulatedGpu
from tests.image_files import Cohort, noise, painted, polygon, read, square, stained

SHAPE = (40, 56)
OBLIQUE = {
    "spacing": (0.8, 1.0, 2.5),
    "origin": (10.0, -20.0, 5.0),
    "direction": (0.0, 0.8, -0.6, -1.0, 0.0, 0.0, 0.0, 0.6, 0.8),
}

# For a test whose image is cropped, resampled or padded until it looks unlike the training images.
unfamiliar = pytest.mark.filterwarnings("ignore::gpucurve.UnfamiliarInputWarning")


def lesion(shape, seed):
    """Return noise with a brighter box, off its centre, and the box."""
    mask = np.zeros(shape, np.uint8)
    mask[..., 5 + seed : 20 + seed, 30:50] = 1
    return noise(*shape, seed=seed) // 4 + 60 + 90 * mask, mask


def train(cohort, **options):
    usual = {"classifier": "knn", "features": "intensity,smooth_2,gradient_2", "workers": 1}
    return gpucurve.train(cohort.manifest, **usual | options)


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    cohort = Cohort(tmp_path_factory.mktemp("pictures"))
    for seed in range(6):
        image, mask = lesion(SHAPE, seed)
        cohort.add(image, mask=mask)
    return cohort


@pytest.fixture(scope="module")
def model(pictures):
    return train(pictures, output=pictures.folder / "model.h5")


@pytest.fixture
def new(tmp_path):
    return Cohort(tmp_path)


@unfamiliar
def test_a_map_is_the_model_on_each_extracted_row(model, new, monkeypatch):
    image, mask = lesion(SHAPE, 9)
    image[:, :6] = image[-5:] = image[:3] = 0
    rows = new.add(path := new.tiff(image), mask=mask).extract(features=model.feature_names)
    expected = painted(rows, SHAPE, values=model.predict_proba(rows)[:, 1])
    monkeypatch.setattr("gpucurve.models.maps.BLOCK_ROWS", 17**2)
    monkeypatch.setattr("gpucurve.models.maps.MOST_HELD_BYTES", 0)

    found = gpucurve.probability_map(model, path)

    np.testing.assert_allclose(found.probabilities[0, 0], expected.clip(0), atol=1e-6)
    np.testing.assert_array_equal(found.classes[0] < 0, expected < 0)
    assert (expected < 0).any()


def test_the_command_finds_a_lesion_and_its_outline_reads_back(model, pictures, new, capsys):
    image, mask = lesion(SHAPE, 9)
    command = ["predict", str(pictures.folder / "model.h5"), str(path := new.tiff(image))]

    assert main([*command, "-o", str(new.folder / "maps")]) == 0

    chances, outlines, overlay = capsys.readouterr().out.split("\n")[:3]
    np.testing.assert_array_equal(tifffile.imread(chances) > model.threshold, mask)
    np.testing.assert_array_equal(painted(new.add(path, mask=outlines).extract(), SHAPE), mask)
    red, _, blue = np.moveaxis(np.asarray(Image.open(overlay), int), -1, 0)
    assert abs((red - blue > 50).mean() - mask.mean()) < 0.01
    assert main([*command, "-o", str(new.folder / "maps")]) == 2


@pytest.mark.parametrize("options", [{}, {"unit": "region", "region_size": 5, "features": "mean"}])
def test_a_volumes_map_lies_where_the_volume_does(options, new):
    for seed in range(0, 30, 5):
        image, mask = lesion((4, 52, 56), seed)
        mask[:2], image[:2] = 2 * mask[:2], image[:2] + 55 * mask[:2]
        new.add(new.volume(image, **OBLIQUE), mask=new.volume(mask, **OBLIQUE))
    path = new.volume(image, ".nrrd", **OBLIQUE)

    model = train(new, **{"features": "intensity"} | options)
    ((*maps, _),) = gpucurve.predict(model, path, new.folder / "maps").values()

    maps = [sitk.ReadImage(it) for it in maps]
    for name, value in OBLIQUE.items():
        np.testing.assert_allclose(getattr(maps[1], f"Get{name.title()}")(), value, atol=1e-5)
    np.testing.assert_array_equal(np.argmax([*map(sitk.GetArrayFromImage, maps)], axis=0), mask)


@unfamiliar
def test_a_finer_slide_is_outlined_in_its_own_pixels(new):
    def section(zoom, seed):
        mask = np.zeros((130 * zoom, 200 * zoom), np.uint8)
        mask[20 * zoom : 60 * zoom, 100 * zoom : 180 * zoom] = 1
        return stained(*mask.shape, seed=seed) - 60 * mask[..., None], mask

    for seed in range(6):
        image, mask = section(1, seed)
        new.add(new.slide(image, microns=1.0), mask=mask)
    model = train(new, unit="region", region_size=20, features="red_absolute_mean")
    image, mask = section(2, 9)
    path = new.slide(image, microns=0.5)

    ((chances, outlines, _),) = gpucurve.predict(model, path, new.folder / "maps").values()

    with tifffile.TiffFile(chances) as file:
        assert file.pages[0].get_resolution() == pytest.approx((1e4 / 20, 1e4 / 20))
        np.testing.assert_array_equal(file.asarray() > 0.5, mask[::40, ::40])
    new.rows.clear()
    np.testing.assert_array_equal(painted(new.add(path, mask=outlines).extract(), mask.shape), mask)
    with pytest.raises(gpucurve.InputError, match="`microns_per_pixel`"):
        gpucurve.probability_map(model, unscaled := new.picture(image))
    assert gpucurve.probability_map(model, unscaled, microns_per_pixel=0.5).cell_px == (40, 40)
    with pytest.raises(gpucurve.InputError, match="stained"):
        gpucurve.probability_map(model, new.picture(image // 20), microns_per_pixel=0.5)


@unfamiliar
def test_edges_are_scored_and_pixels_without_a_value_are_missing(new):
    for seed in range(6):
        image, mask = lesion(SHAPE, seed)
        new.add(image, mask=mask)
    model = train(new, unit="region", region_size=6, features="mean")
    image = np.float32(noise(*SHAPE) // 4 + 60)
    image[30:, 42:] += 90
    image[12:18, 12:18] = np.nan

    ((chances, outlines, _),) = gpucurve.predict(model, new.tiff(image), new.folder).values()

    chances = tifffile.imread(chances)
    np.testing.assert_array_equal(np.isnan(chances), np.isnan(image))
    np.testing.assert_array_equal(chances > model.threshold, image > 140)
    assert np.nanmin(chances) > 0
    assert read_outlines(outlines)[0].area.bounds == (42, 30, 56, 40)


@unfamiliar
def test_outlines_are_written_from_the_slides_bounds(new):
    def section(seed):
        image = stained(60, 120, seed)
        image[20:40, 60:100] -= 60
        return image

    for seed in range(6):
        new.add(
            new.leica(section(seed), 40, 20),
            mask=new.geojson(polygon("a", square(60, 20, 100, 40))),
        )
    model = train(new, region_size=20, features="red_absolute_mean")

    ((_, outlines, _),) = gpucurve.predict(model, new.leica(section(9), 80, 0), new.folder).values()

    assert read_outlines(outlines)[0].area.bounds == (60, 20, 100, 40)


def test_a_turned_pictures_map_is_shown_as_the_picture_is(model, new):
    image, mask = lesion(SHAPE, 9)
    path = new.tiff(image, extratags=[(274, "H", 1, 6, False)])

    ((chances, _, overlay),) = gpucurve.predict(model, path, new.folder).values()

    np.testing.assert_array_equal(
        np.asarray(Image.open(chances)) > model.threshold, np.rot90(mask, -1)
    )
    assert Image.open(overlay).height > Image.open(overlay).width


def test_no_map_of_another_model_is_lost_or_left_beside_the_new_ones(model, new):
    path, stale = new.tiff(lesion(SHAPE, 9)[0]), new.folder / "a_probability_2.tif"
    stale.write_text("of a model with three classes")

    with pytest.raises(gpucurve.InputError, match="overwrite"):
        gpucurve.predict(model, path, new.folder)
    assert stale.exists()
    gpucurve.predict(model, path, new.folder, overwrite=True)
    assert not stale.exists()


@unfamiliar
def test_a_given_resolution_goes_only_to_the_images_that_lack_one(model, new):
    at_one = replace(model, settings={**model.settings, "microns_per_pixel": 1.0})
    paths = (
        new.tiff(noise(*SHAPE), resolution=(1e4, 1e4), resolutionunit=3),
        new.tiff(noise(*SHAPE)),
    )

    written = gpucurve.predict(at_one, paths, new.folder, microns_per_pixel=0.5)

    assert [read(own[0])[0].microns_per_pixel for own in written.values()] == [1, 0.5]


def test_a_model_of_the_first_release_refuses_what_is_now_read_otherwise(model, new):
    first = replace(
        model, settings={it: model.settings[it] for it in model.settings if it != "unmarked"}
    )
    image = lesion(SHAPE, 9)[0]
    plain, inverted = new.tiff(image), new.tiff(~image, photometric="miniswhite")

    got, expected = (
        gpucurve.probability_map(model, inverted),
        gpucurve.probability_map(first, plain),
    )

    np.testing.assert_array_equal(got.probabilities, expected.probabilities)
    with pytest.raises(gpucurve.InputError, match="Train the model again"):
        gpucurve.probability_map(first, inverted)


def test_sequences_are_matched_by_name_and_a_roi_is_needed_again(new):
    for seed in range(6):
        image, mask = lesion(SHAPE, seed)
        new.add(None, image_t1=noise(*SHAPE, seed=seed), image_t2=image, mask=mask, roi="r.png")
    Image.fromarray(np.indices(SHAPE)[1] > 9).save(new.folder / "r.png")
    model, last = train(new, features="intensity"), new.rows[-1]

    new.rows = [{name: last[name] for name in ("image_t2", "image_t1", "roi")}]
    classes = gpucurve.probability_map(model, new.manifest).classes[0]

    np.testing.assert_array_equal(classes, np.where(np.indices(SHAPE)[1] > 9, mask, np.int8(-1)))
    del new.rows[0]["roi"]
    with pytest.raises(gpucurve.InputError, match="'roi' column"):
        gpucurve.probability_map(model, new.manifest)
    with pytest.raises(gpucurve.InputError, match="'image_t1', 'image_t2'"):
        gpucurve.probability_map(model, new.folder / last["image_t1"])


@pytest.mark.parametrize(
    ("shape", "message"), [((*SHAPE, 3), "has 3 channels.*takes 1"), ((5, *SHAPE), "is 3-D")]
)
def test_an_image_of_another_kind_is_refused_before_any_map(shape, message, model, new):
    new.add(noise(*SHAPE)).add(noise(*shape))

    with pytest.raises(gpucurve.InputError, match=f"line 3.*{message}"):
        gpucurve.predict(model, new.manifest, new.folder / "maps")

    assert not (new.folder / "maps").exists()


def test_names_stay_in_the_folder_and_apart(model, new):
    for name in ("../up", "Scan.png", "scan.tif"):
        new.add(lesion(SHAPE, 9)[0], case=name)

    written = gpucurve.predict(model, new.manifest, maps := new.folder / "maps")

    paths = [path for own in written.values() for path in own]
    assert sorted(paths) == sorted(maps.iterdir())
    assert len({path.name.casefold() for path in paths}) == 9


def test_an_input_is_never_replaced(model, new):
    paths = [new.folder / "a.tif", new.folder / "a_probability.tif"]
    for path in paths:
        tifffile.imwrite(path, noise(*SHAPE))

    with pytest.raises(gpucurve.InputError, match="is an input"):
        gpucurve.predict(model, paths, new.folder, overwrite=True)


def test_features_that_cannot_be_made_again_are_refused(pictures):
    image = pictures.folder / pictures.rows[0]["image"]
    from_table = gpucurve.train(noise(12, 2), [0, 1] * 6, classifier="knn")

    with pytest.raises(gpucurve.InputError, match="function of your own"):
        gpucurve.probability_map(train(pictures, features=[np.square]), image)
    with pytest.raises(gpucurve.InputError, match="not trained on the pixels"):
        gpucurve.probability_map(from_table, image)


@pytest.mark.simulator
@unfamiliar
def test_the_cuda_engine_draws_the_same_map(model, new, install_gpu):
    path, gpu = new.tiff(lesion(SHAPE, 9)[0][10:18, 25:37]), install_gpu(SimulatedGpu(), check=True)

    got, expected = (gpucurve.probability_map(model, path, engine=it) for it in ("cuda", "cpu"))

    np.testing.assert_allclose(got.probabilities, expected.probabilities, atol=1e-5)
    assert "vote" in dict(gpu.launched)


def test_the_train_command_maps_a_real_glioma(real_data, tmp_path, capsys):
    _, *lines = (real_data / "tcga_lgg" / "manifest.csv").read_text().splitlines()
    rows = [line.split(",")[1:4] for line in lines[2:200:5]]
    cohort = Cohort(tmp_path)
    for patient, image, mask in rows:
        folder = real_data / "tcga_lgg"
        cohort.add(folder / image, mask=folder / mask, patient=patient)
    cohort.rows, held_out = cohort.rows[8:], cohort.rows[:8]
    model = tmp_path / "model.h5"

    assert main(["train", str(cohort.manifest), "--classifier", "svm-rbf", "-o", str(model)]) == 0

    assert "32 patients" in capsys.readouterr().out
    marked = np.array(
        [gpucurve.probability_map(model, it["image"]).classes[0] > 0 for it in held_out]
    )
    truth = np.array([tifffile.imread(it["mask"]) > 0 for it in held_out])
    assert 2 * (marked & truth).sum() / (marked.sum() + truth.sum()) > 0.4


@pytest.mark.parametrize("name", ["cases.parquet", "cases.csv.gz"])
def test_a_manifest_may_be_any_kind_of_table(model, new, name):
    image = new.tiff(lesion(SHAPE, 9)[0])
    frame, path = pd.DataFrame({"image": [image.name]}), new.folder / name
    (frame.to_parquet if name.endswith("parquet") else frame.to_csv)(path, index=False)

    got, expected = (gpucurve.probability_map(model, it) for it in (path, image))

    np.testing.assert_array_equal(got.probabilities, expected.probabilities)


def test_a_model_with_partial_settings_draws_no_map(model, new):
    partial = replace(model, settings={"unit": "pixel", "channels": {"image": ["image"]}})

    with pytest.raises(gpucurve.InputError, match="cannot draw a map"):
        gpucurve.probability_map(partial, new.tiff(noise(*SHAPE)))


def test_python_errors_name_keywords_and_the_command_names_flags(model, pictures, new, capsys):
    image = new.tiff(noise(*SHAPE))
    command = ["predict", pictures.folder / "model.h5", image, "-o", new.folder / "maps"]

    with pytest.raises(gpucurve.InputError, match="Did you mean 'overwrite'"):
        gpucurve.predict(model, image, new.folder, overwite=True)
    with pytest.raises(gpucurve.InputError, match="`microns_per_pixel` must be a number above 0"):
        gpucurve.probability_map(model, image, microns_per_pixel=0)
    assert main([*map(str, command), "--microns-per-pixel", "0"]) == 2
    assert "--microns-per-pixel must be a number above 0" in capsys.readouterr().err


def test_a_model_from_other_default_features_is_evaluated_with_its_own(pictures, new):
    model = gpucurve.train(pictures.manifest, features="intensity,gabor_8", rows_per_patient=50)
    earlier = replace(model, settings={**model.settings, "features": ["default"]})
    for seed in range(6, 9):
        image, mask = lesion(SHAPE, seed)
        new.add(image, mask=mask)

    assert model.classifier == "boost"
    assert gpucurve.evaluate(earlier, new.manifest, new_patients=True)["dice"].value > 0.9
