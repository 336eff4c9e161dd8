"""Conduct a study, answer questions about it, and store it."""
