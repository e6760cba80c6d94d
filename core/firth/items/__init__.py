"""What a log of sessions says of its items, and recommending from that."""
