"""Text as both training and queries read it."""
