"""Every query, declared once. See `declaration`."""
