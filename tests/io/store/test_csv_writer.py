import csv

import numpy as np
import pytest

from gpucurve.io.store.csv_writer import write_csv


def written(path, header, rows):
    write_csv(path, header, rows)
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\tx", "\rx"])
def test_text_cannot_become_a_formula(text, tmp_path):
    assert written(tmp_path / "out.csv", [text], [[text]]) == [[f"'{text}"]] * 2


def test_numbers_and_harmless_text_are_unchanged(tmp_path):
    row = [-3, np.float64(-0.1) / 3, None, np.nan, "-1", 'a "b", é\nc']

    _, cells = written(tmp_path / "out.csv", "abcdef", [row])

    assert cells == ["-3", repr(-0.1 / 3), "", "", "-1", 'a "b", é\nc']


def test_a_failure_midway_leaves_the_earlier_file(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("earlier")

    with pytest.raises(ZeroDivisionError):
        write_csv(path, ["x"], ([1 / number] for number in (1, 0)))

    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]
