"""Vectors for whole texts, and how alike two texts are."""
