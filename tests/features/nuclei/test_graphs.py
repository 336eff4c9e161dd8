import math

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist, pdist

from gpucurve import InputError, graph_features
from gpucurve.features.nuclei.graph_features import COUNTS, MOST_POINTS
from tests.features.nuclei.tissue import scattered, square_lattice, triangular_lattice

ROOT_2, ROOT_3 = math.sqrt(2), math.sqrt(3)


def means(features, *quantities):
    return [features[f"{quantity}_mean"] for quantity in quantities]


def test_the_sets_have_12_and_50_features():
    grading, everything = graph_features(scattered(99), "grading"), graph_features(scattered(99))

    assert (len(grading), len(everything)) == (12, 50)
    assert grading.items() <= everything.items()


@pytest.mark.parametrize("angle", [0, 0.3])
def test_a_square_lattice(angle):
    turn = [[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]]
    features = graph_features(square_lattice(15, 10) @ turn + 1e5)

    cells = means(features, "voronoi_area", "voronoi_perimeter", "voronoi_diameter")
    assert cells == pytest.approx([100, 40, 10 * ROOT_2])
    assert means(features, "delaunay_area", "mst_edge", "nearest_3") == pytest.approx([50, 10, 10])
    assert features["delaunay_side_mean"] == pytest.approx((4200 + 1960 * ROOT_2) / 616)
    assert features["nearest_7_mean"] == pytest.approx((40 + 30 * ROOT_2) / 7)
    # Gauss's circle problem, less the point itself.
    assert means(features, *COUNTS) == [4, 12, 28, 48, 80]
    assert (features["count"], features["density"]) == pytest.approx((225, 0.01))


def test_a_triangular_lattice_has_no_disorder_even_at_its_border():
    features = graph_features(triangular_lattice(20, 12))

    cells = means(features, "voronoi_area", "voronoi_perimeter", "voronoi_diameter")
    assert cells == pytest.approx([72 * ROOT_3, 24 * ROOT_3, 8 * ROOT_3])
    assert means(features, "delaunay_area", "delaunay_side") == pytest.approx([36 * ROOT_3, 12])
    for name, value in features.items():
        if name.endswith(("std", "disorder", "evenness")):
            assert value == pytest.approx(float(name.endswith("evenness")), abs=1e-9), name


def test_a_ragged_border_makes_no_slivers():
    features = graph_features(triangular_lattice(12, 10) + scattered(144, side=0.01))

    assert features["delaunay_side_std"] < 0.01
    assert features["voronoi_area_std"] < 0.1


def test_random_points_have_the_moments_of_a_poisson_process():
    features = graph_features(scattered(10_000, side=1000))

    expected = [100, 40, 50, 320 / (9 * math.pi), 25 * math.pi]
    names = "voronoi_area", "voronoi_perimeter", "delaunay_area", "delaunay_side", "within_50"
    assert means(features, *names) == pytest.approx(expected, rel=0.02)


@given(st.integers(0, 999), st.integers(30, 80))
def test_cells_and_tree_match_outside_references(seed, n_points):
    points = scattered(n_points, seed=seed)
    cloud = shapely.MultiPoint(points)
    cells = [it for it in shapely.voronoi_polygons(cloud).geoms if cloud.convex_hull.contains(it)]
    areas, tree = shapely.area(cells), minimum_spanning_tree(cdist(points, points)).data
    diameter = np.mean([pdist(cell.exterior.coords).max() for cell in cells])

    features = graph_features(points)

    names = "voronoi_area", "voronoi_perimeter", "voronoi_diameter", "mst_edge"
    expected = [areas.mean(), shapely.length(cells).mean(), diameter, tree.mean()]
    assert means(features, *names) == pytest.approx(expected)
    assert features["mst_edge_disorder"] == pytest.approx(1 - 1 / (1 + tree.std() / tree.mean()))
    assert features["voronoi_area_evenness"] == pytest.approx(
        np.divide(*np.percentile(areas, [5, 95]))
    )


@given(st.lists(st.tuples(st.integers(0, 12), st.integers(0, 12)), max_size=40), st.randoms())
def test_order_repeats_and_position_do_not_matter(points, random):
    others = [(x + 1000, y - 77) for x, y in random.sample(points * 2, 2 * len(points))]

    features = graph_features(points)

    assert features == pytest.approx(graph_features(others), nan_ok=True)
    assert features["count"] == len(set(points))
    assert not any(value < 0 or math.isinf(value) for value in features.values())


@pytest.mark.parametrize(
    ("points", "edge"),
    [([], None), ([(1, 2)] * 3, None), ([(0, 0), (3, 4)], 5), ([(0, 9), (0, 0), (0, 3)], 4.5)],
)
def test_too_few_or_collinear_points_have_a_tree_at_most(points, edge):
    known = {name: it for name, it in graph_features(points).items() if not math.isnan(it)}

    assert known.get("mst_edge_mean") == pytest.approx(edge)
    assert all(name == "count" or name.startswith("mst") for name in known)


def test_points_a_rounding_error_apart_stay_in_the_tree():
    points = np.vstack([square_lattice(5, 10), [(20 + 1e-14, 20)]])

    assert graph_features(points)["mst_edge_mean"] == pytest.approx(240 / 25)


@pytest.mark.parametrize(
    ("points", "features", "message"),
    [
        ([(1, 2, 3)], "all", r"shape \(1, 3\)"),
        ([(1, 2), (3, math.nan)], "all", "Row 1"),
        ([("a", "b")], "all", "two numbers"),
        ([(1, 2)], "gradng", "Did you mean 'grading'"),
        (np.broadcast_to(0.0, (MOST_POINTS + 1, 2)), "all", "over the limit"),
    ],
)
def test_bad_points_are_refused(points, features, message):
    with pytest.raises(InputError, match=message):
        graph_features(points, features)
