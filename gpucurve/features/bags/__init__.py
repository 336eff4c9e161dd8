"""Embeddings that another program has stored: a bag of tiles for each case."""
