"""A trained classifier: how it reads a text, its network, and when it abstains."""
