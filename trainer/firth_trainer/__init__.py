"""All that learns from data: text in, words and vectors out."""
