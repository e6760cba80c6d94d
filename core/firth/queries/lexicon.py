class LexiconQueries:
    pass
