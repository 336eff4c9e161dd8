import numpy as np
import pandas as pd
import pytest

from gpucurve import InputError
from gpucurve.io.tables.options import FeatureColumns, RoleOptions
from gpucurve.io.tables.reading import read_table
from gpucurve.io.tables.sources import dataset_from_arrays, dataset_from_table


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


@pytest.mark.parametrize(
    "name",
    [
        *("backtest/fetal_ctg", "backtest/segmentation", "backtest_more/radiomics_Arita2018"),
        *("backtest_more/spectf", "backtest_more/1030_ERA", "backtest_more/vowel"),
        *("backtest_more/titanic", "sites/fcon1000_sex", "sites/tcga_hif_lusc_hrd"),
    ],
)
def test_the_tables_that_look_most_like_repeated_patients_are_not_stopped(name, real_data):
    table = pd.read_csv(real_data / f"{name}.csv.gz")

    for size in (20, 55, 120, len(table)):
        for pilot in (table[:size], table[:size].sort_values("label", kind="stable")):
            assert len(dataset_from_arrays(pilot, check_rows=True).patient_names) == size


@pytest.mark.parametrize("name", ["cbis_ddsm_mass", "hancock_he_p16", "parkinson_naranjo"])
def test_real_tables_that_lost_their_patient_column_are_stopped(name, real_data):
    pilot = pd.read_csv(real_data / f"clustered/{name}.csv.gz")[:120]

    assert dataset_from_arrays(pilot, check_rows=True).has_patient_ids
    with pytest.raises(InputError, match="do not look like different people"):
        dataset_from_arrays(pilot.drop(columns="patient"), check_rows=True)
