import numpy as np
import pandas as pd
import pytest

from gpucurve import InputError
from gpucurve.io.tables.options import FeatureColumns, RoleOptions
from gpucurve.io.tables.reading import read_table
from gpucurve.io.tables.sources import dataset_from_table


@pytest.mark.parametrize(
    ("name", "options", "shape", "class_sizes"),
    [
        ("fae_prostate/numeric_feature.csv", {}, (260, 258), [127, 133]),
        ("hosny2018/MUMC.csv", {"label": "surv2yr", "exclude": "logit_*"}, (88, 1004), [24, 64]),
        ("radmlbench/Arita2018.gz", {"label": "target"}, (168, 683), [57, 111]),
    ],
)
def test_published_tables_need_no_editing(name, options, shape, class_sizes, real_data):
    roles = RoleOptions(label=options.get("label"))
    columns = FeatureColumns(exclude=options.get("exclude"))

    dataset = dataset_from_table(read_table(real_data / "tables" / name), roles, columns)

    assert dataset.features.shape == shape
    assert sorted(np.bincount(dataset.labels)) == class_sizes
    assert len(dataset.patient_names) == shape[0]


def test_the_repeated_patients_of_lung1_are_noticed(real_data):
    table = read_table(real_data / "tables/pmtool_lung1/extracted_features_full.xlsx")
    label = "diagnostics_Versions_Numpy"  # The outcomes are in another file.

    with pytest.raises(InputError, match="145 patients of the 149 IDs"):
        dataset_from_table(table, RoleOptions(label=label))
    dataset = dataset_from_table(table, RoleOptions(label=label, patient_pattern=r"LUNG1-\d+"))
    assert len(dataset.patient_names) == 145
    assert dataset.features.shape == (149, 1258 - 37 - 3)


def test_backtest_tables_read_as_pandas_reads_them(real_data):
    paths = sorted(real_data.glob("backtest/*.csv.gz"))
    assert paths
    for path in paths:
        dataset, expected = dataset_from_table(read_table(path)), pd.read_csv(path)

        labels = expected.pop("label")
        expected = expected.loc[:, ~expected.columns.str.contains("diagnostics_|general_info_")]
        np.testing.assert_allclose(dataset.features, expected, rtol=1e-12, err_msg=path.name)
        np.testing.assert_array_equal(dataset.labels, labels)
