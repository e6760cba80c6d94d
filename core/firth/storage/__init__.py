"""The `.firth` file, and the words and vectors in it. docs/format.md gives the layout."""
