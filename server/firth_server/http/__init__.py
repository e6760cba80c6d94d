"""Routes, middleware, and the reading and writing of HTTP."""
