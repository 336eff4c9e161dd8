"""A protocol: which rows train, which test, and under which labellings."""
