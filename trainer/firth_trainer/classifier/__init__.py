"""Learns labels for texts with a deep averaging network (Iyyer et al. 2015)."""
