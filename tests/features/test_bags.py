"""Embeddings that another program stored, and cohorts too large to hold."""

import h5py
import numpy as np
import pytest

import gpucurve
from gpucurve import InputError
from gpucurve.data.stored_rows import is_mapped
from gpucurve.io.store import row_file
from gpucurve.sampling import thinning
from tests.image_files import column, noise, polygon, square
from tests.same import assert_same_dataset

CORNERS = np.array([(x, y) for x in range(1000, 2536, 256) for y in range(512, 1536, 256)])


def vectors(seed, n_dimensions=3):
    return np.random.default_rng(seed).normal(size=(len(CORNERS), n_dimensions)).astype("f4")


def bag(cohort, features, corners=CORNERS, **attributes):
    with h5py.File(path := cohort.path(".h5"), "w") as file:
        file["features"] = features
        if corners is not None:
            file.create_dataset("coords", data=corners).attrs.update(attributes)
    return path


def npy(cohort, values):
    np.save(path := cohort.path(".npy"), values)
    return path


def refusal(cohort, **options):
    with pytest.raises(InputError) as caught:
        gpucurve.extract(cohort.manifest, **options)
    return str(caught.value)


def test_labelled_cases_are_pooled_from_all_their_tiles_and_new_ones_are_scored(cohort):
    for seed in range(8):
        stored = (npy if seed % 2 else bag)(cohort, vectors(seed) + seed % 2)
        cohort.add(None, embeddings=stored, label=seed % 2)

    dataset = gpucurve.extract(cohort.manifest, rows_per_class=5)
    model = gpucurve.train(cohort.manifest, classifier="logistic:C=1")

    expected = [[*(vectors(it).mean(0) + it % 2), *vectors(it).std(0)] for it in range(8)]
    np.testing.assert_allclose(dataset.features, expected, atol=1e-6)
    scores = gpucurve.score_table(model, cohort.manifest)
    np.testing.assert_allclose(scores.probability_1, model.predict_proba(expected)[:, 1], atol=1e-5)
    loose = gpucurve.score_table(model, [cohort.folder / it["embeddings"] for it in cohort.rows])
    assert loose.probability_1.tolist() == scores.probability_1.tolist()
    cohort.rows = [{"embeddings": bag(cohort, vectors(0, 4))}]
    with pytest.raises(InputError, match="4 numbers each, and the model's have 3"):
        gpucurve.score_table(model, cohort.manifest)


def test_one_vector_a_slide_is_used_as_it_is(cohort):
    for seed in range(2):
        cohort.add(None, embeddings=bag(cohort, vectors(seed)[0]), label=seed)

    assert gpucurve.extract(cohort.manifest).features.tolist() == [
        [*vectors(it)[0]] for it in (0, 1)
    ]


@pytest.mark.parametrize(("side", "n_marked"), [(None, 4), (128, 6)])
def test_tiles_are_labelled_by_the_outlines_over_them(cohort, side, n_marked):
    outline = cohort.geojson(polygon("Tumour", square(1000, 512, 1600, 1024)))
    attributes = {"patch_size_level0": side} if side else {}
    cohort.add(None, embeddings=bag(cohort, vectors(0), **attributes), mask=outline)
    cohort.add(None, embeddings=bag(cohort, vectors(1)), mask="none")

    dataset = gpucurve.extract(cohort.manifest)
    sampled = gpucurve.extract(cohort.manifest, rows_per_class=2)

    is_marked = (CORNERS[:, 0] < 1000 + 128 * n_marked) & (CORNERS[:, 1] < 1024)
    assert dataset.labels.tolist() == [*is_marked, *[0] * 24]
    np.testing.assert_array_equal(dataset.features, np.vstack([vectors(0), vectors(1)]))
    np.testing.assert_array_equal(dataset.coordinates[:24], CORNERS[:, ::-1])
    assert np.bincount(sampled.labels, sampled.weights).tolist() == [48 - n_marked, n_marked]


def test_a_lesion_is_pooled_from_the_tiles_in_its_outline(cohort):
    outline = cohort.geojson(polygon("Tumour", square(1000, 512, 1512, 1024)))
    for seed in range(2):
        stored = bag(cohort, vectors(seed))
        cohort.add(None, embeddings=stored, mask=outline, label=seed, microns_per_pixel=0.5)

    dataset = gpucurve.extract(cohort.manifest, label="label")

    inside = (CORNERS < (1512, 1024)).all(axis=1)
    np.testing.assert_allclose(dataset.features[1, :3], vectors(1)[inside].mean(axis=0), atol=1e-6)
    np.testing.assert_allclose(column(dataset, "lesion_area_mm2"), 0.256**2, rtol=0.01)


def test_outlines_of_several_classes_leave_the_other_tiles_in_doubt(cohort):
    drawn = (
        polygon("Tumour", square(1000, 512, 1512, 1024)),
        polygon("Fat", square(2024, 512, 2536, 768)),
    )
    cohort.add(None, embeddings=bag(cohort, vectors(0)), mask=cohort.geojson(*drawn))

    assert "75% of the tissue lies outside every outline" in refusal(cohort)
    assert np.bincount(gpucurve.extract(cohort.manifest, unmarked="ignore").labels).tolist() == [
        2,
        4,
    ]


def test_every_faulty_file_is_named(cohort):
    outline = cohort.geojson(polygon("Tumour", square(1000, 512, 1512, 1024)))
    faults = {
        "a .pt file can run code": (cohort.text("", ".pt"), outline),
        "cannot be read": (cohort.text("no HDF5", ".h5"), outline),
        "has no 'coords'": (npy(cohort, vectors(1)), outline),
        "'coords' has the shape (5, 2)": (bag(cohort, vectors(2), CORNERS[:5]), outline),
        "without its slide": (bag(cohort, vectors(3)), cohort.picture(noise(9, 9))),
        "outside the": (bag(cohort, vectors(4), CORNERS // 8), outline),
        "identical images": (bag(cohort, vectors(0)), outline),
    }
    for stored, mask in [(bag(cohort, vectors(0)), outline), *faults.values()]:
        cohort.add(None, embeddings=stored, mask=mask)

    message = refusal(cohort)

    assert [words for words in faults if words not in message] == []
    assert "does not apply to stored embeddings" in refusal(cohort, region_size=9)


def test_a_cohort_that_goes_to_disk_is_the_same_cohort(cohort, monkeypatch, tmp_path):
    for seed in range(8):
        cohort.add(None, embeddings=npy(cohort, vectors(seed)), label=seed % 2, age=50 + seed)
    options = {"per": "row", "covariates": "age"}
    monkeypatch.setattr(thinning, "MOST_HELD_VALUES", 500)
    monkeypatch.setattr(thinning, "FEWEST_ROWS", 5)
    held = gpucurve.extract(cohort.manifest, **options)
    monkeypatch.setattr(row_file, "MOST_HELD_BYTES", 500)
    monkeypatch.setattr(row_file, "RUN_BYTES", 200)
    monkeypatch.setattr("gpucurve.io.store.cohort_file.STEP_BYTES", 100)
    monkeypatch.setattr("gpucurve.io.store.cohort_file.FEATURE_CHUNK_BYTES", 100)

    streamed = gpucurve.extract(cohort.manifest, output=tmp_path / "out" / "cohort.h5", **options)

    assert (is_mapped(held.features), is_mapped(streamed.features)) == (False, True)
    assert_same_dataset(streamed, held)
    assert_same_dataset(gpucurve.load(tmp_path / "out" / "cohort.h5"), held)
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["cohort.h5"]
    assert_same_dataset(*(thinning.thinned(it, 3, seed=0) for it in (streamed, held)))
