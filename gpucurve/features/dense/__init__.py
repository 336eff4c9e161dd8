"""Pixels and regions: rows that cover an image in a regular grid, and so can be mapped."""
