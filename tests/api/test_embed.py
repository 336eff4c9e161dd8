import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.spatial.distance import pdist, squareform
from sklearn.manifold import spectral_embedding
from sklearn.neighbors import NearestCentroid

import gpucurve
from gpucurve.cli import main
from gpucurve.models import graph_embedding
from gpucurve.report.figures.embedding import draw_embedding

LABELS = np.repeat(["low", "high", "$odd$"], [30, 20, 10])
CLUSTERS = np.random.default_rng(0).normal(size=(60, 8)) + 4 * np.repeat(
    np.random.default_rng(1).normal(size=(3, 8)), [30, 20, 10], axis=0
)


def test_clusters_stay_apart_despite_units_gaps_and_an_outlier():
    features = np.c_[CLUSTERS, np.ones(60), 1e9 * np.random.default_rng(2).normal(size=60)]
    features[3, 1], features[7, 2] = np.nan, 1e12

    places = gpucurve.embed(features, LABELS).coordinates

    assert places.shape == (60, 3)
    assert NearestCentroid().fit(places, LABELS).score(places, LABELS) > 0.95


def test_distances_are_scipys_and_equal_rows_have_none():
    rows = CLUSTERS[np.arange(90) % 60]

    squares = graph_embedding._squared_distances(rows)

    np.testing.assert_allclose(squares, squareform(pdist(rows, "sqeuclidean")), rtol=1e-6)


@pytest.mark.parametrize("n_rows", [80, graph_embedding.MOST_ROWS_SOLVED_WHOLE + 1])
def test_the_eigenmap_is_scikit_learns(n_rows):
    points = np.random.default_rng(0).normal(size=(n_rows, 3)) * [3, 2, 1]
    graph = squareform(np.exp(-pdist(points, "sqeuclidean") / 20) + 0.2)

    expected = spectral_embedding(graph, n_components=3, random_state=0)

    np.testing.assert_allclose(graph_embedding._eigenmap(graph, 0), expected, atol=1e-6)


def test_the_classes_do_not_move_the_points():
    first, second = (gpucurve.embed(CLUSTERS, labels) for labels in (LABELS, np.arange(60) % 2))

    np.testing.assert_allclose(first.coordinates, second.coordinates)


def test_a_sample_keeps_the_rare_class(monkeypatch):
    monkeypatch.setattr("gpucurve.api.embed.MOST_ROWS", 36)

    drawn = gpucurve.embed(CLUSTERS, LABELS).classes

    assert pd.Series(drawn).value_counts().to_dict() == {"low": 13, "high": 13, "$odd$": 10}


def test_each_class_is_drawn_where_it_lies():
    placed = gpucurve.embed(CLUSTERS, LABELS)

    from_above = draw_embedding(placed).axes[1]

    for name, drawn in zip(placed.dataset.class_names, from_above.collections, strict=True):
        np.testing.assert_array_equal(drawn.get_offsets(), placed.coordinates[name == LABELS, :2])


def test_the_command_writes_a_picture_or_numbers_but_never_over_its_input(tmp_path, capsys):
    table = tmp_path / "pilot.csv"
    pd.DataFrame(CLUSTERS).add_prefix("f").assign(grade=LABELS).to_csv(table, index=False)

    def embed(name):
        return main(["embed", str(table), "--label", "grade", "-o", str(tmp_path / name)])

    assert list(map(embed, ["a.png", "a.csv", "a.csv", "pilot.csv", "a.doc"])) == [0, 0, 0, 2, 2]
    assert "is not an embedding" in capsys.readouterr().err
    assert np.ptp(Image.open(tmp_path / "a.png")) > 0
    assert pd.read_csv(tmp_path / "a.csv").label.tolist() == LABELS.tolist()


def test_too_few_distinct_rows_are_refused():
    with pytest.raises(gpucurve.InputError, match="there are 3"):
        gpucurve.embed(CLUSTERS[np.arange(60) % 3], np.arange(60) % 2)


@pytest.mark.parametrize("suffix", [".png", ".svg", ".pdf", ".csv"])
def test_only_the_same_embedding_is_replaced_without_overwrite(tmp_path, suffix):
    (theirs := tmp_path / f"theirs{suffix}").write_text("mine")
    ours = tmp_path / f"ours{suffix}"
    for _ in range(2):
        gpucurve.embed(CLUSTERS, LABELS, output=ours)
    ours.write_bytes(edited := ours.read_bytes() + b"\n")

    for path in (theirs, ours):
        with pytest.raises(gpucurve.InputError, match="Give a new name"):
            gpucurve.embed(CLUSTERS, LABELS, output=path)

    assert (theirs.read_text(), ours.read_bytes()) == ("mine", edited)
    gpucurve.embed(CLUSTERS, LABELS, output=ours, overwrite=True)
    assert ours.read_bytes() == edited[:-1]
