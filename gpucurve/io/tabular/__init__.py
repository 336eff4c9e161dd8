"""Make a dataset of a table or of arrays, by one set of rules for features, labels and patients."""

from gpucurve.io.tabular.sources import dataset_from_arrays, dataset_from_table

__all__ = ["dataset_from_arrays", "dataset_from_table"]
