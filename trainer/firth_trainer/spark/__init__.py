"""Training on a Spark cluster. It moves data; the reading, counting and learning are the local code."""
