"""A line on standard error that shows, for any work that turns out to be long, how far it has come."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from time import monotonic

from expressive.errors import MachineError

# Called with the jobs done and their total, if it is known. It may raise to cancel the work.
Progress = Callable[[int, int | None], None]

QUIET_SECONDS = 2.0
_SECONDS_BETWEEN_REDRAWS = 0.25
_SECONDS_BETWEEN_LOG_LINES = 10.0


@dataclass
class _Task:
    label: str
    done: int | None = None
    total: int | None = None
    start: float = field(default_factory=monotonic)

    def __str__(self) -> str:
        spent = monotonic() - self.start
        if self.done is None:
            return f"{self.label}: working for {_duration(spent)}"
        if not (self.done and self.total):
            return f"{self.label}: {self.done:,} done in {_duration(spent)}"
        left = spent * (self.total - self.done) / self.done
        return f"{self.label}: {self.done:,} of {self.total:,}, about {_duration(left)} left"


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:,.0f} h"


# The tasks in hand, from the whole question to the innermost, which is the one shown.
_tasks: ContextVar[list[_Task] | None] = ContextVar("tasks", default=None)


@contextmanager
def watched(label: str) -> Iterator[None]:
    """Show that this work goes on. A thread does it, so the work itself need not report anything."""
    if _tasks.get() is not None:
        yield
        return
    tasks, finished = [_Task(label)], threading.Event()
    watcher = threading.Thread(target=_show, args=(tasks, finished), daemon=True)
    try:
        watcher.start()
    except RuntimeError:
        raise MachineError("cannot start a thread, for lack of memory or of processes.") from None
    token = _tasks.set(tasks)
    try:
        yield
    finally:
        finished.set()
        _tasks.reset(token)
        watcher.join()


@contextmanager
def progress_bar(label: str) -> Iterator[Progress]:
    """A function with which a loop inside `watched` work can say how much of it is done."""
    tasks, task = _tasks.get() or [], _Task(label)

    def report(done: int, total: int | None) -> None:
        task.done, task.total = done, total

    tasks.append(task)
    try:
        yield report
    finally:
        tasks.pop()


def _show(tasks: list[_Task], finished: threading.Event) -> None:
    """Redraw one line in a terminal or a notebook. In a log, add a line now and then."""
    if finished.wait(QUIET_SECONDS) or sys.stderr is None:
        return
    with suppress(OSError):  # The answer must not depend on whether anyone reads this.
        if sys.stderr.isatty() or "ipykernel" in sys.modules:
            width = 0
            while not finished.is_set():
                line = f"{tasks[-1]}. Ctrl-C stops it."
                width = max(width, len(line))
                print(line.ljust(width), end="\r", file=sys.stderr, flush=True)
                finished.wait(_SECONDS_BETWEEN_REDRAWS)
            print(" " * width, end="\r", file=sys.stderr, flush=True)
        while not finished.is_set():
            print(tasks[-1], file=sys.stderr, flush=True)
            finished.wait(_SECONDS_BETWEEN_LOG_LINES)
