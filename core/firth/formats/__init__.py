"""Other programs' vector files, a module each. `detection` lists the readers, and `export` the writers."""

from firth.formats.conversion import Converted, ConvertSettings, convert

__all__ = ["ConvertSettings", "Converted", "convert"]
