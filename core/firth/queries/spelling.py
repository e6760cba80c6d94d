class SpellingQueries:
    pass
