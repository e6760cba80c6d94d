"""A file mapped read-only.

Python's `mmap` keeps a descriptor for as long as the mapping lives (until Python 3.13), which would hold a
server to about a thousand models. So this calls the C library's `mmap`, and the descriptor can be closed.
"""

import ctypes
import mmap
import os
import stat
import weakref
from pathlib import Path

from firth.errors import ModelFileError

_libc = ctypes.CDLL(None, use_errno=True)
_libc.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long]
_libc.mmap.restype = ctypes.c_void_p
_libc.munmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t]
MAP_FAILED = ctypes.c_void_p(-1).value


def release_freed_memory() -> None:
    """glibc keeps the room of large temporary arrays until it is told. Other C libraries lack the call."""
    getattr(_libc, "malloc_trim", int)(0)


class Mapping:
    """`np.asarray(mapping)` gives the file's bytes. They are unmapped when the last array of them goes."""

    def __init__(self, path: Path) -> None:
        try:
            descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)  # a named pipe must not block
        except OSError as error:
            raise ModelFileError(f"Cannot open {path}: {error.strerror}. Check the path.") from error
        self.descriptor: int | None = descriptor
        self._close = weakref.finalize(self, os.close, descriptor)
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            raise ModelFileError(f"{path} is not a file. Name a .firth file.")
        if not (size := status.st_size):
            raise ModelFileError(f"{path} is empty. Copy or download it again.")
        address = _libc.mmap(None, size, mmap.PROT_READ, mmap.MAP_SHARED, descriptor, 0)
        if address == MAP_FAILED:
            raise OSError(code := ctypes.get_errno(), os.strerror(code), os.fspath(path))
        # Other threads and exit handlers may still be reading when the interpreter exits.
        self._close.atexit = weakref.finalize(self, _libc.munmap, address, size).atexit = False
        self.__array_interface__ = {"version": 3, "shape": (size,), "typestr": "|u1", "data": (address, True)}

    def close_descriptor(self) -> None:
        self.descriptor = None
        self._close()
