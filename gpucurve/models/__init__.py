"""Classifiers that are fitted once and kept: trained models, readable trees and embeddings."""
