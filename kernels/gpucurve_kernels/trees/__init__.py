"""Decision trees: C4.5, the unpruned entropy tree, and random forests."""
