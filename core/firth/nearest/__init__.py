"""Nearest neighbours: from stored lists, through the index, or by scanning."""
