"""Ctrl-C, and the signals with which `kill`, a job scheduler or a closed terminal ends a process.

Python sees a signal only between its own instructions, so not during a long call of FLINT or LAPACK, and
Numba's compiler swallows it. A command therefore lets the system end the process, except where there is
something to tidy up.
"""

import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

_CTRL_C = [signal.SIGINT]
_ENDINGS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]


@contextmanager
def _replacing(signals: Sequence[signal.Signals], old: Any, new: Any) -> Iterator[None]:
    """Any other handler is the user's choice, and stays."""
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
