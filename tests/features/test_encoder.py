"""Embeddings from a real pretrained network, against transformers called in the plain way."""

import json
import shutil

import numpy as np
import pytest

import gpucurve
from gpucurve import InputError
from gpucurve.cli import main
from gpucurve.features.encoder import files
from tests.image_files import left_part, noise, stained

NAME = "facebook/dinov2-small"
MEAN, STD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])


def test_without_the_extra_the_message_says_what_to_install(cohort, monkeypatch):
    monkeypatch.setattr(files, "find_spec", lambda name: None)
    cohort.add(stained(40, 40), mask=left_part((40, 40), 9))

    with pytest.raises(InputError, match=r"gpucurve\[encoder\]"):
        gpucurve.extract(cohort.manifest, encoder=NAME)


@pytest.fixture(scope="module")
def transformers():
    pytest.importorskip("torch")
    return pytest.importorskip("transformers")


@pytest.fixture(scope="module")
def tokens(transformers):
    """A function that gives DINOv2's tokens of an 8-bit picture."""
    import torch

    model = transformers.AutoModel.from_pretrained(NAME)

    def of(picture):
        values = torch.tensor((picture / 255 - MEAN) / STD).float().permute(2, 0, 1)
        with torch.no_grad():
            return model(values[None]).last_hidden_state[0].numpy()

    return of


@pytest.fixture
def tiny(transformers, tmp_path):
    """The folder of a small convolutional network with random weights."""
    import torch

    torch.manual_seed(0)
    config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8, 12], depths=[1, 1])
    transformers.ResNetModel(config).save_pretrained(folder := tmp_path / "Smith" / "tiny")
    settings = {"size": 64, "image_mean": [*MEAN], "image_std": [*STD]}
    (folder / "preprocessor_config.json").write_text(json.dumps(settings))
    return folder


@pytest.mark.encoder
def test_a_whole_picture_is_its_class_token(cohort, tokens):
    pictures = [stained(224, 224, seed=seed) for seed in range(2)]
    for label, picture in enumerate(pictures):
        cohort.add(picture, label=label)

    dataset = gpucurve.extract(cohort.manifest, encoder=NAME, engine="cpu")

    np.testing.assert_allclose(dataset.features, [tokens(it)[0] for it in pictures], atol=1e-3)
    assert (dataset.settings["encoder"], len(dataset.settings["encoder_revision"])) == (NAME, 40)


@pytest.mark.encoder
def test_a_region_is_the_mean_of_the_tokens_over_it(cohort, tokens):
    picture = stained(224, 500)
    cohort.add(picture, mask=left_part((224, 500), 100))

    dataset = gpucurve.extract(cohort.manifest, encoder=NAME, engine="cpu")

    # Seven regions share a picture, with 7 pixels to spare on each side, unless the image ends.
    for y, x, left in ((30, 60, 0), (180, 210, 203), (0, 390, 203), (60, 450, 276)):
        grid = tokens(picture[:, left : left + 224])[1:].reshape(16, 16, -1)
        each_pixel = grid[
            np.ix_(np.arange(y, y + 30) // 14, np.arange(x - left, x - left + 30) // 14)
        ]
        (row,) = dataset.features[(dataset.coordinates == (y, x)).all(axis=1)]
        np.testing.assert_allclose(row, each_pixel.mean(axis=(0, 1)), atol=1e-3)


@pytest.mark.encoder
def test_a_model_finds_its_encoder_again_and_draws_the_map_of_its_rows(cohort, tiny, tmp_path):
    for seed in range(6):
        mask = left_part((100, 130), 60)
        cohort.add(stained(100, 130, seed) - 40 * mask[..., None], mask=mask)
    dataset = gpucurve.extract(cohort.manifest, encoder=tiny)
    gpucurve.train(dataset, classifier="logistic:C=1", output=(path := tmp_path / "model.h5"))
    image, moved = cohort.folder / cohort.rows[0]["image"], shutil.move(tiny, tmp_path / "moved")

    found = gpucurve.probability_map(path, image, encoder=moved)

    expected = gpucurve.load(path).predict_proba(dataset)[dataset.case_index == 0, 1]
    assert found.probabilities.shape == (1, 1, 4, 5)
    np.testing.assert_allclose(found.probabilities[0, 0, :3, :4].ravel(), expected, atol=1e-4)
    assert "Smith" not in str(gpucurve.load(path).settings)
    with pytest.raises(InputError, match="a folder named 'tiny'"):
        gpucurve.probability_map(path, image)
    settings = moved / "preprocessor_config.json"
    settings.write_text(settings.read_text().replace("64", "96"))
    with pytest.raises(InputError, match="are not those of the encoder"):
        gpucurve.probability_map(path, image, encoder=moved)


@pytest.mark.encoder
def test_each_sequence_of_a_scan_is_encoded_and_its_lesions_are_scored(cohort, tiny):
    for seed in range(6):
        mask = left_part((2, 40, 70), 35 + seed)
        t2, adc = noise(2, 2, 40, 70, seed=seed)
        cohort.add(t2, image_adc=adc, mask=mask, label=seed % 2)
    options = {"label": "label", "encoder": tiny}

    dataset = gpucurve.extract(cohort.manifest, workers=2, **options)
    model = gpucurve.train(dataset, classifier="logistic:C=1")
    scores = gpucurve.score_table(model, cohort.manifest, encoder=tiny, workers=1)

    assert {"mean_of_adc_embedding_11", "lesion_volume_mm3"} < {*dataset.feature_names}
    np.testing.assert_allclose(scores.probability_1, model.predict_proba(dataset)[:, 1], atol=1e-5)


@pytest.mark.encoder
def test_no_pickle_and_no_code_of_a_models_own_is_loaded(cohort, tiny, capsys):
    cohort.add(stained(70, 70), mask=left_part((70, 70), 30))
    command = ["extract", str(cohort.manifest), "--encoder", str(tiny), "-o", f"{tiny}/out.h5"]
    config = json.loads((tiny / "config.json").read_text())
    (tiny / "own.py").write_text(f"open({str(tiny / 'ran')!r}, 'w')")
    own = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}

    for change, words in ((own, "cannot be used"), ({"depths": [1, 2]}, "has no weights for")):
        (tiny / "config.json").write_text(json.dumps(config | change))
        assert main(command) == 2
        assert words in capsys.readouterr().err
    (tiny / "model.safetensors").rename(tiny / "pytorch_model.bin")
    assert main(command) == 2

    assert "has no model.safetensors" in capsys.readouterr().err
    assert not (tiny / "ran").exists()
