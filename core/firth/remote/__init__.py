"""The client of `firth serve`, and errors as they travel over HTTP."""
