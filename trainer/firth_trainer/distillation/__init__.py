"""Static word vectors from a transformer."""
