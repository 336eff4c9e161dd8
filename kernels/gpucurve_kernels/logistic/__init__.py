"""Penalised logistic regression: `regression` has the entry points, and `solver` the method."""
