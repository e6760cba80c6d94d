"""The counting methods: counts, then a weighting, then a reduction."""
