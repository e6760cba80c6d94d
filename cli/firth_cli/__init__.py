"""The `firth` command: arguments in, one call, tables out."""
