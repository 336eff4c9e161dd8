"""Make a dataset of a table or of arrays, by one set of rules for features, labels and patients."""
