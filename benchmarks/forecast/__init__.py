"""Build the forecast's prior, and score it on data sets that it never saw."""
