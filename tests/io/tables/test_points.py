import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpucurve import InputError
from gpucurve.io.tables.points import read_points
from tests.features.nuclei.tissue import as_csv


@pytest.mark.parametrize(
    ("text", "in_microns"),
    [
        ("x,y\n1.5,20\n3,4", False),
        ("Y;X;class\r\n20;1,5;a\r\n\r\n4;3;b\r\n", False),
        ("Image\tCentroid X \xb5m\tCentroid Y \xb5m\na.svs\t1.5\t20\na.svs\t3\t4", True),
        ("Centroid X px,Centroid Y px\n1.5,20\n3,4", False),
        ("x (um),y (um),x_px,y_px\n9,9,1.5,20\n8,8,3,4", False),
        (",label,centroid-0,centroid-1\n0,1,20,1.5\n1,2,4,3", False),
        ("ImageNumber,Location_Center_X,Location_Center_Y\n1,1.5,20\n1,3,4", False),
        (" ,Area,X,Y\n1,30,1.5,20\n2,31,3,4", False),
    ],
)
def test_exports_of_other_programs(cohort, text, in_microns):
    (path := cohort.path(".txt")).write_bytes(text.encode())

    points = read_points(path)

    assert points.centres_xy.tolist() == [[1.5, 20], [3, 4]]
    assert points.in_microns == in_microns


@given(places=st.lists(st.lists(st.floats(0, 1e6), min_size=2, max_size=2), min_size=1))
def test_coordinates_keep_every_digit(tmp_path_factory, places):
    (path := tmp_path_factory.getbasetemp() / "points.csv").write_text(as_csv(places))

    assert read_points(path).centres_xy.tolist() == places


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,2\n3,4", "none is 'x'"),
        ("x,y\n1,2\n3,\n", "line 3, column 'y': '' is not a coordinate"),
        ("x,y\n1,2\n3,4\nTotal,6", "line 4, column 'x': 'Total' .* delete the row"),
        ("x,y\n1,2\ninf,4", "line 3"),
        ("x,centroid_x,y\n1,1,2", "could mean any of"),
        ("x um,y px\n1,2", "different units"),
        ("Image,x,y\na.svs,1,2\nb.svs,3,4", "several images"),
    ],
)
def test_doubtful_files_are_refused(cohort, text, message):
    with pytest.raises(InputError, match=message):
        read_points(cohort.text(text, ".csv"))
