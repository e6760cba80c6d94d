class TextQueries:
    pass
