"""Word senses, found at query time from a model that has one vector for each word."""
