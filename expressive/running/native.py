"""Libraries in C that end the process themselves.

Without memory, OpenBLAS calls `exit(1)`, and FLINT, GMP and LLVM call `abort()`. Python sees neither, and the
status 1 would read as "refuted".
"""

import ctypes
import os
import platform
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def catching_native_exits(report: Callable[[], object], status: int) -> Iterator[None]:
    """Inside, `exit` and `abort` call `report`, and end the process with this status."""
    # The hook must be gone before Python shuts down, and not every C library can take one back.
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    inside = True

    def end(unused: int) -> None:
        if inside:
            try:
                report()
            finally:
                os._exit(status)

    libc, hook = ctypes.CDLL(None), ctypes.CFUNCTYPE(None, ctypes.c_int)(end)
    libc.signal.restype = ctypes.c_void_p
    libc.__cxa_atexit(hook, None, hook)  # The last argument is the key by which it is taken back.
    on_abort = libc.signal(signal.SIGABRT, hook)
    try:
        yield
    finally:
        inside = False
        libc.signal(signal.SIGABRT, ctypes.c_void_p(on_abort))
        libc.__cxa_finalize(hook)  # This calls the hook once, and forgets it.
