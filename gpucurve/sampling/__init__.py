"""Which rows train, which rows test, and under which labels."""
