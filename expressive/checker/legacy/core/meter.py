"""The limit on work. A certificate is short, but may ask for any amount of it."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

WORK = 300_000_000  # In steps of roughly one operation on small integers.
_STEPS_BETWEEN_REPORTS = 1_000_000

# Called with the steps done, and with those foreseen in all if more are known to come.
Progress = Callable[[int, int | None], None]


class TooLarge(Exception):
    """Replaying the evidence would pass the checker's limits."""


@dataclass
class Meter:
    """`lent` makes each library that the caller lends. `borrowed` has the names of those that were used."""

    limit: int = WORK
    lent: Mapping[str, Callable[[], Any]] = field(default_factory=dict)
    progress: Progress | None = None
    spent: int = 0
    foreseen: int = 0
    next_report: int = 0
    borrowed: set[str] = field(default_factory=set)


# The analyzer may try a rule out before it writes a certificate. That work has no limit.
_UNLIMITED = Meter(2**256)
_meter: ContextVar[Meter] = ContextVar("meter", default=_UNLIMITED)


@contextmanager
def metered(meter: Meter | None = None) -> Iterator[None]:
    token = _meter.set(meter or Meter())
    try:
        yield
    finally:
        _meter.reset(token)


def spend(steps: int) -> None:
    """Call this before any work that the certificate's size does not already bound."""
    meter = _meter.get()
    meter.spent += steps
    if meter.spent > meter.limit:
        raise TooLarge("the evidence is too large to check")
    if meter.progress and meter.spent >= meter.next_report:
        meter.next_report = meter.spent + _STEPS_BETWEEN_REPORTS
        meter.progress(meter.spent, meter.foreseen if meter.foreseen > meter.spent else None)


def foresee(steps: int) -> None:
    """Announce that at least so many steps will be spent, and refuse now if they cannot be."""
    meter = _meter.get()
    meter.foreseen = max(meter.foreseen, meter.spent + steps)
    if meter.foreseen > meter.limit:
        times = min(-(-meter.foreseen // meter.limit), 10**9)
        raise TooLarge(
            f"the evidence is too large to check: it needs about {times:,} times the limit on work"
        )


def borrow(purpose: str) -> Any:
    """The library that the caller lends for this purpose, or None. The verdict will give its `name`."""
    meter = _meter.get()
    if purpose not in meter.lent:
        return None
    library = meter.lent[purpose]()
    meter.borrowed.add(library.name)
    return library
