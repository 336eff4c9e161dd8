"""A study for people to read: its headline, its table and its figure."""
