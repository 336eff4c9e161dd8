"""The steps that every unit takes with one case: survey it, find its tissue, and draw it."""
