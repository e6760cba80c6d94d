"""From a model's source to its file."""
