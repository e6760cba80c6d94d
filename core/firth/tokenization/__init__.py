"""Text as both training and queries read it: tokens, phrases, normal forms and character n-grams."""
