"""The limit on work. A certificate is short, but may ask for any amount of it.

Work is counted in *steps*. One step takes about as long as one operation on small integers in plain Python.
Nothing is counted unless a meter runs, so the analyzer pays only for the calls.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from .errors import OverBudget, TooLarge

WORK = 300_000_000
_STEPS_BETWEEN_REPORTS = 1_000_000

# Called with the steps done, and with those foreseen in all if more are known to come.
Progress = Callable[[int, int | None], None]


@dataclass
class Meter:
    limit: int = WORK
    progress: Progress | None = None
    spent: int = 0
    foreseen: int = 0
    next_report: int = 0


@dataclass
class Budget:
    """The work of a whole search. An inner meter takes the place of an outer one, but never of a budget."""

    limit: int
    spent: int = 0

    def charge(self, steps: int) -> None:
        """Work that is refused is not done, so it costs only what was left."""
        self.spent += steps
        if self.spent > self.limit:
            self.spent = self.limit + 1
            raise OverBudget

    @contextmanager
    def lowered_to(self, steps: int) -> Iterator[None]:
        """Inside the block, at most so many steps are left."""
        limit, self.limit = self.limit, min(self.limit, self.spent + steps)
        try:
            yield
        finally:
            self.limit = limit


_running: ContextVar[Meter | None] = ContextVar("meter", default=None)
_budget: ContextVar[Budget | None] = ContextVar("budget", default=None)


@contextmanager
def metered(meter: Meter) -> Iterator[None]:
    """Charge all work inside the block to this meter."""
    token = _running.set(meter)
    try:
        yield
    finally:
        _running.reset(token)


@contextmanager
def budgeted(budget: Budget) -> Iterator[None]:
    """Charge all work inside the block to this budget, as well as to any meter."""
    token = _budget.set(budget)
    try:
        yield
    finally:
        _budget.reset(token)


def spend(steps: int) -> None:
    """Call this before any work that the certificate's size does not already bound."""
    if budget := _budget.get():
        budget.charge(steps)
    meter = _running.get()
    if meter is None:
        return
    meter.spent += steps
    if meter.spent > meter.limit:
        raise TooLarge("the evidence is too large to check")
    if meter.progress and meter.spent >= meter.next_report:
        meter.next_report = meter.spent + _STEPS_BETWEEN_REPORTS
        meter.progress(meter.spent, meter.foreseen if meter.foreseen > meter.spent else None)


def foresee(steps: int) -> None:
    """Announce that at least so many steps will be spent, and refuse now if they cannot be."""
    meter = _running.get()
    if meter is None:
        return
    meter.foreseen = max(meter.foreseen, meter.spent + steps)
    if meter.foreseen > meter.limit:
        times = min((meter.foreseen - 1) // meter.limit + 1, 10**9)
        raise TooLarge(
            f"the evidence is too large to check: it needs about {times:,} times the limit on work"
        )
