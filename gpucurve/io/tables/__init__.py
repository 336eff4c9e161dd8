"""Make a dataset from a table or from arrays. The same rules find features, labels and patients."""
