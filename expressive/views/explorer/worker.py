"""The process that answers questions, one at a time, and the session's end of its pipe."""

import gc
import os
import signal
import traceback
from _thread import interrupt_main
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from html import escape
from multiprocessing.connection import Connection
from threading import Thread
from time import sleep
from types import FrameType

import numpy as np

from expressive.errors import ExpressiveError
from expressive.running.executor import follow
from expressive.views.explorer.messages import Cancelled, Message, Reply, Request, sentence

_RETRY_SECONDS = 0.01
_OBJECTS_BETWEEN_COLLECTIONS = 100_000  # With Python's 700, every third stroke waits 0.2 s for the collector.


class Worker:
    def __init__(self) -> None:
        # Unlike the standard processes, loky's need no `if __name__ == "__main__"` in the user's script.
        from joblib.externals.loky.backend import get_context

        context = get_context("loky")
        self._pipe: Connection
        self._pipe, far_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(far_end, os.getpid()), daemon=True)
        self._process.start()
        far_end.close()
        self._greeted = False

    def ready(self) -> Connection:
        """The pipe, once the worker has loaded. Loading must not count against its patience."""
        if not self._greeted:
            self._greeted = self._pipe.recv()
        return self._pipe

    def stop(self) -> None:
        self._process.terminate()
        self._process.join()


def _serve(pipe: Connection, parent: int) -> None:
    """Answer each request from the pipe. None cancels the one in hand."""
    follow(parent)
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    _interrupt_when_cancelled(pipe)
    from expressive.views.explorer.questions import answer

    def send(message: Message) -> None:
        if pipe.poll():
            raise Cancelled
        pipe.send(message)

    with suppress(EOFError, ConnectionError):
        pipe.send(True)
        while True:
            if request := pipe.recv():
                pipe.send(_ending(answer, request, Reply(send)))
                if request["ask"] == "rank":
                    _load_ahead()


def _interrupt_when_cancelled(pipe: Connection) -> None:
    """Raise `Cancelled` in the middle of a search, which may send nothing for seconds."""

    def stop(number: int, frame: FrameType | None) -> None:
        if _is_in_own_code(frame) and pipe.poll():
            raise Cancelled

    def watch() -> None:
        with suppress(OSError):
            while pipe.poll(None):
                interrupt_main()
                sleep(_RETRY_SECONDS)

    signal.signal(signal.SIGINT, stop)
    Thread(target=watch, daemon=True).start()


def _is_in_own_code(frame: FrameType | None) -> bool:
    """Whether an answer is under way, and in no library. An import or a compilation must not stop halfway."""
    while frame:
        module = frame.f_globals.get("__name__", "")
        if module == "expressive.views.explorer.questions":
            return True
        is_decorator = module == "functools" or (module, frame.f_code.co_name) == ("contextlib", "inner")
        if not (module.startswith("expressive.") or is_decorator):
            return False
        frame = frame.f_back
    return False


@cache
def _load_ahead() -> None:
    """Load the compiled elimination while the user reads. Some later click would wait a second for it."""

    def load() -> None:
        from expressive.numerics.kernel import echelon

        echelon(np.eye(256, dtype=np.int64), 101, reduced=True)

    Thread(target=load, daemon=True).start()


def _ending(answer: Callable[[Request, Reply], None], request: Request, reply: Reply) -> Message:
    try:
        answer(request, reply)
    except Cancelled:
        return {"end": "cancelled"}
    except ExpressiveError as fault:
        return {"end": "failed", "error": sentence(str(fault)), "keys": fault.keys}
    except MemoryError:
        return {"end": "failed", "error": "Out of memory. Try a smaller network."}
    except ConnectionError:
        raise
    except Exception as fault:
        traceback.print_exc()
        return {"end": "failed", "error": escape(f"A fault in expressive: {fault!r}")}
    return {"end": "done"}
