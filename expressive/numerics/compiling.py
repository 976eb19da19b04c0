"""Compiling with Numba, and keeping the result on disk."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import TypeVar, cast

import numba
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., object])


def compiled(function: Function) -> Function:
    """Compile on first use. Fusing a multiplication with an addition cannot change an exact result."""
    # Numba notices a change only in the function's own file. It names the cached code by the function.
    function.__qualname__ += f"_{_helpers_hash(function)}"
    jit = numba.njit(nogil=True, fastmath={"contract"}, error_model="numpy", forceinline=True)(function)
    with suppress(RuntimeError):  # Without a writable cache directory, every process compiles.
        jit._cache = _ForgivingCache(function)
    return cast(Function, jit)


def _helpers_hash(function: Callable[..., object]) -> str:
    """A hash of all else that is compiled into the function: constants, and other modules' functions."""
    parts = [_source_hash(__file__)]
    for name, value in function.__globals__.items():
        if isinstance(value, int | float):
            parts.append(f"{name} = {value}")
        elif (helper := getattr(value, "py_func", None)) and helper.__module__ != function.__module__:
            parts += [helper.__qualname__, _source_hash(inspect.getfile(helper))]
    return sha256(str(parts).encode()).hexdigest()[:12]


@cache
def _source_hash(file: str) -> str:
    return sha256(Path(file).read_bytes()).hexdigest()


class _ForgivingCache(FunctionCache):  # type: ignore[misc]
    """A cache only saves time. If it is damaged or the disk is full, compile again."""

    def load_overload(self, signature: object, context: object) -> object:
        try:
            return super().load_overload(signature, context)
        except Exception:  # Unpickling a damaged file can raise nearly anything.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: object, code: object) -> None:
        with suppress(Exception):
            super().save_overload(signature, code)
