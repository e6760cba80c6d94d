"""Collections of documents, and the search over them."""
