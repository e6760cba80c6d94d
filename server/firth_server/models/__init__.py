"""Which models are served, and keeping them in step with their files."""
