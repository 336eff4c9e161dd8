"""Fit classifiers and count their mistakes, with batched kernels or with estimators."""
