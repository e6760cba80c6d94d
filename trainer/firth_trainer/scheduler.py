"""These have moved to `firth.runtime.threads`."""

from firth.runtime.threads import in_parallel, usable_cores

__all__ = ["in_parallel", "usable_cores"]
