"""How every kernel is compiled: without the GIL, and cached on disk where a folder is writable.

Importing numba takes a large part of a second. So a query's kernels have a module of their own, which the
part that needs them imports when it is made, after `budget.block()`.
"""

import inspect
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast, overload

from llvmlite import ir
from numba import njit, typeof, types
from numba.core.caching import FunctionCache
from numba.core.runtime.nrt import rtsys
from numba.extending import intrinsic, is_jitted

from firth.runtime import budget

Function = TypeVar("Function", bound=Callable[..., Any])


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(**options: Any) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, **options: Any) -> Any:
    """`@kernel`, or `@kernel(fastmath=True)` with any of numba's options."""
    if function is None:
        return lambda function: kernel(function, **options)
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options}
    # numba names its cache after the function, and notices neither options nor changes in other files.
    stamp = repr((sorted(options), _times_of_imports(function)))
    function.__qualname__ += f"_{zlib.crc32(stamp.encode()):x}"
    compiled = njit(**options)(function)
    with suppress(RuntimeError):  # no folder is writable
        compiled._cache = _Cache(function)  # type: ignore[no-untyped-call]
    compile_for = compiled._compile_for_args

    def compile_off_the_event_loop(*arguments: Any) -> Any:
        budget.block()
        return compile_for(*arguments)

    compiled._compile_for_args = compile_off_the_event_loop
    return compiled


def entry_point(compiled: Any, *examples: Any) -> Callable[..., Any]:
    """A kernel for arguments of exactly these types. Not checking them halves the time of a tiny call."""
    budget.block()
    entry: Callable[..., Any] = compiled.compile(tuple(map(typeof, examples)))
    return entry


class _Cache(FunctionCache):
    """numba's own cache first imports the whole compiler and scipy, which compiled code does not need."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        return self._load_overload(sig, target_context)  # type: ignore[no-untyped-call]


def inlined(function: Function) -> Function:
    """A part of kernels. Python cannot call it, and it cannot allocate."""
    part: Any = kernel(forceinline=True, no_cpython_wrapper=True, _nrt=False)(function)
    # numba would compile it again for each constant that it is given, which inlining folds in anyway.
    template = part.get_call_template
    part.get_call_template = lambda given, named: template(tuple(map(types.unliteral, given)), named)
    return cast(Function, part)


def _times_of_imports(function: Any) -> list[float]:
    """When each file was written from which the function's module took compiled code."""
    compiled = (x for x in function.__globals__.values() if is_jitted(x) or isinstance(x, type(prefetch)))
    files = {__file__} | {inspect.getfile(inspect.unwrap(x)) for x in compiled}
    return sorted(Path(file).stat().st_mtime for file in files)


def emit_prefetch(builder: Any, pointer: Any, writing: bool = True) -> None:
    byte, i32 = ir.IntType(8).as_pointer(), ir.IntType(32)
    shape = ir.FunctionType(ir.VoidType(), [byte, i32, i32, i32])
    call = builder.module.declare_intrinsic("llvm.prefetch", [byte], shape)
    for_writing, into_every_cache, data = i32(int(writing)), i32(3), i32(1)
    builder.call(call, [builder.bitcast(pointer, byte), for_writing, into_every_cache, data])


def instruction(define: Callable[..., Any]) -> Callable[..., Any]:
    """numba's `intrinsic`: `define` takes the argument types, and gives a signature and its emitter."""
    defined: Callable[..., Any] = intrinsic(define)
    return defined


@instruction
def prefetch(_: Any, address: Any) -> Any:
    """Start loading the cache line at an int64 address. A wrong address is harmless."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        emit_prefetch(builder, builder.inttoptr(arguments[0], ir.IntType(8).as_pointer()), writing=False)

    return types.void(types.int64), emit
