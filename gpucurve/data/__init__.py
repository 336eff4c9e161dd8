"""Plain values that every other part shares: the dataset, its notes, and a study's counts."""
