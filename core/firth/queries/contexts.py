class ContextQueries:
    pass
