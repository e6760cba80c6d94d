"""HTTP in, one call to core, JSON out."""
