"""Brown clusters: a binary tree over words, from their bigrams."""
