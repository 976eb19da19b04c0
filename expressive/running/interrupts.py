"""What ends a process: Ctrl-C, the signals of `kill` or of a closed terminal, and libraries in C.

Python sees a signal only between its own instructions, so not during a long call of FLINT or LAPACK, and
Numba's compiler swallows it. A command therefore lets the system end the process, except where there is
something to tidy up.
"""

import ctypes
import os
import platform
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from types import FrameType

Handler = Callable[[int, FrameType | None], object] | signal.Handlers

_CTRL_C = [signal.SIGINT]
_ENDINGS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]


@contextmanager
def _replacing(signals: Sequence[signal.Signals], old: Handler, new: Handler) -> Iterator[None]:
    """Inside, `new` handles those signals that `old` did. Another handler is the user's, and stays."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    ours = [number for number in signals if in_main_thread and signal.getsignal(number) == old]
    try:
        for number in ours:
            signal.signal(number, new)
        yield
    finally:
        for number in ours:
            signal.signal(number, old)


def _exit(number: int, frame: object) -> None:
    """End with the status that a shell reports for this signal."""
    # The signal often comes twice, to the process and to its group. The second must not stop the tidying.
    signal.signal(number, lambda number, frame: None)
    raise SystemExit(128 + number)


def stopping_at_once() -> AbstractContextManager[None]:
    """Inside, Ctrl-C ends the process, whatever it is doing."""
    return _replacing(_CTRL_C, signal.default_int_handler, signal.SIG_DFL)


@contextmanager
def stopping_tidily() -> Iterator[None]:
    """Inside, these signals raise `KeyboardInterrupt` or `SystemExit`, so that `finally` clauses run."""
    with (
        _replacing(_CTRL_C, signal.SIG_DFL, signal.default_int_handler),
        _replacing(_ENDINGS, signal.SIG_DFL, _exit),
    ):
        yield


@contextmanager
def held_back() -> Iterator[None]:
    """Put these signals off until the end of a step that must not be cut short, such as starting workers.

    Processes started inside inherit a block on Ctrl-C, so they cannot see it before they choose to ignore it.
    """
    caught: list[int] = []

    def remember(number: int, frame: object) -> None:
        caught.append(number)

    can_block = hasattr(signal, "pthread_sigmask")  # Windows cannot.
    # Another thread may still take the signal, and Python would then raise it in this one.
    with _replacing(_CTRL_C, signal.default_int_handler, remember), _replacing(_ENDINGS, _exit, remember):
        before = signal.pthread_sigmask(signal.SIG_BLOCK, _CTRL_C) if can_block else set()
        try:
            yield
        finally:
            if can_block:
                signal.pthread_sigmask(signal.SIG_SETMASK, before)
    if caught:
        signal.raise_signal(caught[0])


@contextmanager
def catching_native_exits(report: Callable[[], object], status: int) -> Iterator[None]:
    """Inside, `exit` and `abort` call `report`, and end the process with this status.

    Without memory, OpenBLAS calls `exit(1)`, and FLINT, GMP and LLVM call `abort()`. Python sees neither, and
    the status 1 would read as "refuted".
    """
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
