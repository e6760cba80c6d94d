"""Refuses work that cannot fit in memory, before the time is spent."""

import resource
from pathlib import Path

import psutil

from firth.errors import LimitError, option

CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def free_memory() -> int:
    """The bytes that this process can still take, under the machine's, a container's and its own limit."""
    used, room = psutil.Process().memory_info(), [psutil.virtual_memory().available]
    for path in map(Path, CONTAINER_LIMITS):
        if path.exists() and (limit := path.read_text().strip()).isdigit():
            room.append(int(limit) - used.rss)
    if (addresses := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
        room.append(addresses - used.vms)
    return int(max(0, min(room)))


def require_memory(size: int, what: str, advice: str = "") -> None:
    """The default advice is for weights, whose size is that of the vocabulary times the dimensions."""
    if size > (free := free_memory()):
        advice = advice or f"Raise {option('min_count')}, or lower {option('max_words')} or {option('dim')}."
        raise LimitError(
            f"{what} need {size / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB are free. {advice}"
        )
