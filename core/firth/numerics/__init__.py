"""Array types, and the numerical methods that several packages use."""
