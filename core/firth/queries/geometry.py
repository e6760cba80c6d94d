class GeometryQueries:
    pass
