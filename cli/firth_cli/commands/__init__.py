"""One function for each command. Its signature gives the arguments, and its docstring the help."""
