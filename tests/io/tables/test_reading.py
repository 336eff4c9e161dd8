import csv
import gzip
import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpucurve import InputError
from gpucurve.io.tables.reading import read_table
from gpucurve.io.tables.sources import dataset_from_table


def text(frame, **options):
    return frame.to_csv(**{"index": False, "lineterminator": "\n"} | options)


def workbook(frame, cover=False, **options):
    file = io.BytesIO()
    with pd.ExcelWriter(file) as book:
        if cover:
            pd.DataFrame({"Exported by": ["the lab"]}).to_excel(book, sheet_name="About")
        frame.to_excel(book, index=False, **options)
    return file.getvalue()


SAVED_AS = {
    "plain.csv": text,
    "tabs.tsv": lambda frame: text(frame, sep="\t"),
    "bars.txt": lambda frame: text(frame, sep="|"),
    "german.csv": lambda frame: text(frame, sep=";", decimal=","),
    "quoted-commas.csv": lambda frame: text(frame, decimal=","),
    "all-quoted.csv": lambda frame: text(frame, quoting=csv.QUOTE_ALL),
    "mark.csv": lambda frame: text(frame).encode("utf-8-sig"),
    "windows.csv": lambda frame: text(frame, lineterminator="\r\n"),
    "old-mac.csv": lambda frame: text(frame, lineterminator="\r"),
    "unicode.txt": lambda frame: text(frame, sep="\t").encode("utf-16"),
    "gaps.csv": lambda frame: text(frame).replace("\n", "\n\n,,,\n  \n"),
    "title.csv": lambda frame: "Pilot study\nExported 3 May, by AB\n\n" + text(frame),
    "padded-title.csv": lambda frame: "Pilot study,,,\n,,,\n" + text(frame),
    "separator-hint.csv": lambda frame: "sep=;\n" + text(frame, sep=";"),
    "spaces.csv": lambda frame: text(frame).replace(",", " , "),
    "margins.csv": lambda frame: text(frame).replace("\n", ",,\n"),
    "index.csv": lambda frame: text(frame, index=True),
    "capitals.csv": lambda frame: text(frame.rename(columns={"label": " LABEL "})),
    "zipped.csv.gz": lambda frame: gzip.compress(text(frame).encode()),
    "comments.txt": lambda frame: "#a\tb\tc\td\n#1\t1\t1\t1\n" + text(frame, sep="\t"),
    "long-comments.csv": lambda frame: "# exported, by, our, scanner\n" * 40 + text(frame),
    "numpy.csv": lambda frame: "# " + text(frame),
    "r.txt": lambda frame: text(frame, index=True, index_label=False, sep=" ", quoting=2),
    "r.tsv": lambda frame: text(frame, index=True, index_label=False, sep="\t"),
    "closing-commas.csv": lambda frame: text(frame).replace("\n", ",\n").replace(",\n", "\n", 1),
    "units.csv": lambda frame: text(frame).replace("\n", "\n,mm3,[a.u.],\n", 1),
    "descriptions.csv": lambda frame: text(frame).replace(
        "\n", "\nID,Size,Height,Class\n,ml,,\n", 1
    ),
    "totals.csv": lambda frame: text(frame) + "\nTotal,250000,3.2,\nMean,10416.7,0.1,\n",
    "units.xlsx": lambda frame: workbook(
        pd.concat([pd.DataFrame({"volume": ["mm3"]}), frame])[[*frame]]
    ),
    "totals.xlsx": lambda frame: workbook(
        pd.concat([frame, pd.DataFrame({"patient": ["Sum"], "volume": 9})])
    ),
    "book.xlsx": workbook,
    "offset.XLSX": lambda frame: workbook(frame, startrow=3, startcol=1),
    "cover.xlsx": lambda frame: workbook(frame, cover=True),
    "columns.parquet": lambda frame: frame.to_parquet(),
    "indexed.parquet": lambda frame: frame.set_index("patient").to_parquet(),
}


@pytest.mark.parametrize("name", SAVED_AS)
def test_however_a_table_is_saved_it_gives_the_same_dataset(name, pilot, save):
    dataset = dataset_from_table(read_table(save(SAVED_AS[name](pilot), name)))

    assert dataset.feature_names == ("volume", "größe")
    np.testing.assert_allclose(dataset.features, pilot[["volume", "größe"]], rtol=1e-14)
    assert list(dataset.patients) == list(pilot.patient)
    assert [dataset.class_names[code] for code in dataset.labels] == list(pilot.label)


def test_lines_count_titles_empty_rows_and_breaks_inside_cells(save):
    table = read_table(save('Title\n\nimage,note\na,"two\nlines"\n\n   \nb,\n'))

    assert table.column("note") == ["two\nlines", ""]
    assert list(table.lines) == [4, 8]
    assert table.place(1).endswith("pilot.csv, line 8")


def test_a_workbook_keeps_its_row_numbers_and_text_cells(save):
    frame = pd.DataFrame({"patient": ["007", 7], "age": [61.0, 61.5]})

    table = read_table(save(workbook(frame, cover=True, startrow=2), "pilot.xlsx"))

    assert (table.column("patient"), table.column("age")) == (["007", "7"], ["61", "61.5"])
    assert list(table.lines) == [4, 5]
    assert "'Sheet1'" in table.notes[0]


def test_columns_are_found_whatever_their_case_and_spaces(save):
    table = read_table(save("Patient ID,t2,T2\n1,2,3\n"))

    assert table.find("patient_id") == "Patient ID"
    assert table.find("mask") is None
    assert table.column("T2") == ["3"]
    with pytest.raises(InputError, match="could mean any of 't2', 'T2'"):
        table.find("t 2")
    with pytest.raises(InputError, match="Did you mean 'Patient ID'"):
        table.column("patient")


@pytest.mark.parametrize("cell", ["\u22122,25", "é", "患者", "µ"])
def test_utf8_is_never_mistaken_for_a_windows_encoding(cell, save):
    assert read_table(save(f"x;label\n1,5;0\n{cell};1\n")).column("x") == ["1,5", cell]


@pytest.mark.parametrize(
    ("encoding", "label"),
    [
        ("gbk", "良性"),
        ("cp1251", "рак"),
        ("cp1252", "lésion"),
        ("cp932", "悪性"),
        ("utf-16-le", "a"),
    ],
)
@pytest.mark.parametrize("n_rows_before", [0, 2000])
def test_other_encodings_are_never_guessed(encoding, label, n_rows_before, save):
    path = save(("x,label\n" + "2,b\n" * n_rows_before + f"2,{label}\n").encode(encoding))

    with pytest.raises(InputError, match=r"pilot.csv, line \d+: .*`encoding='cp1252'`"):
        read_table(path)
    assert read_table(path, encoding).column("label")[-1] == label


def test_an_encoding_does_not_garble_a_table_that_is_in_utf8(save):
    assert read_table(save("x,label\n1,lésion\n"), "cp1252").column("label") == ["lésion"]


@pytest.mark.parametrize("summary", ["sum", "mean"])
def test_a_row_of_totals_with_no_word_is_refused(summary, pilot, load):
    numbers = pilot.drop(columns="patient").assign(label=[0.0, 1.0] * 12)
    numbers.loc[24] = numbers.agg(summary)

    with pytest.raises(InputError, match=f"line 26: this row holds the {summary}"):
        load(numbers)


def test_patients_are_not_taken_for_units_or_totals(pilot, load):
    extents = pilot.drop(columns="patient").assign(extent=["partial"] * 23 + ["total"])
    assert len(load(extents[["extent", "volume", "label"]]).labels) == 24

    pending = pilot.astype(str)
    pending.loc[0, ["volume", "größe"]] = "pending"
    with pytest.raises(InputError, match="line 2, column 'volume'"):
        load(pending)


def test_a_clean_table_is_read_without_pandas_or_a_second_pass(pilot, save):
    script = (
        "import sys; from gpucurve.io.tables import reading, sources;"
        "sources.dataset_from_table(reading.read_table(sys.argv[1]));"
        "print({'pandas', 'pyarrow.compute', 'pyarrow.parquet'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, save(pilot.assign(sex=["f", "m"] * 12, age=None))]

    assert subprocess.check_output(command, text=True).strip() == "set()"


def test_one_column_is_not_split(save):
    assert read_table(save("label\nlow\nhigh\n")).column("label") == ["low", "high"]


def test_a_line_may_be_longer_than_the_csv_modules_limit_on_a_cell(save):
    header = ",".join(f"{'wavelet' * 20}{place}" for place in range(1000))

    assert len(read_table(save(header + "\n" + ",".join("1" * 1000))).names) == 1000


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "holds no table"),
        ("a.csv", "a,label\n", "no rows below its header"),
        ("a.csv", "a,label", "no rows below its header"),
        ("a.csv", "a,b,c\n1,2,3\n\n1,2\n", "line 4: the header has 3 cells, but '1,2' has 2"),
        ("a.csv", "a,b,c\n0,1,2,3\n1,1,2,3\n", "line 2: the header has 3 cells"),
        ("a.csv", 'a,b,c\n1,2,"x\n1,2,y\n1,2,z"\n1,2,z\n', "line 2: a cell opens with a quot"),
        ("a.csv", 'a,b,c\n1,2,x\n1,2,"y\n1,2,z\n', "line 3: a cell opens with a quot"),
        ("a.csv", "a,a,label\n1,2,3\n", "more than one column named 'a'"),
        ("a.csv", bytes(range(256)), "is not text"),
        ("a.csv.gz", gzip.compress(b"a,b\n1,2\n")[:-9], "damaged"),
        ("a.xlsx", "a,b\n1,2\n", "damaged"),
        ("a.parquet", "a,b\n1,2\n", "damaged"),
    ],
)
def test_a_broken_file_is_refused_with_its_name_and_the_cause(name, content, message, save):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_table(save(content, name))


cells = st.text('ab7 ,;"é|', min_size=1, max_size=6).map(str.strip).filter(bool)


@given(st.lists(st.tuples(cells, cells, cells), min_size=1, max_size=8), st.sampled_from(",;\t"))
def test_cells_come_back_as_they_were_written(tmp_path_factory, rows, separator):
    path = tmp_path_factory.getbasetemp() / "cells.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=separator).writerows([("x", "y", "z"), *rows])

    table = read_table(path)

    assert list(zip(*map(table.column, "xyz"), strict=True)) == rows


@given(st.text('a1,;."\n\r\t -', max_size=40))
def test_any_text_gives_a_dataset_or_a_message(tmp_path_factory, body):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(f"x,label\n{body}".encode())

    try:
        outcome = dataset_from_table(read_table(path))
    except InputError as error:
        outcome = error

    assert "any.csv" in str(outcome) or outcome.features.shape == (len(outcome.labels), 1)
