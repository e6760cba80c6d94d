"""Spelling correction and compound splitting, against any vocabulary."""
