"""One way to run independent jobs: in this process, on all cores, or on a Dask cluster."""

import logging
import os
import signal
import sys
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain, islice
from multiprocessing import current_process, resource_tracker
from time import monotonic, sleep
from typing import Generic, NamedTuple, TypeVar

from expressive.errors import ExpressiveError, MachineError, Notice, optional
from expressive.running.interrupts import held_back, stopping_tidily

Job = TypeVar("Job")
Answer = TypeVar("Answer")

# Starting a process takes about this long, so shorter work stays in this one.
_SECONDS_ALONE = 1.0
_SECONDS_BETWEEN_CHECKS = 1.0


class _Team(NamedTuple, Generic[Job, Answer]):
    """Where jobs go, and how many run at once. `check` is called while an answer is slow to come."""

    submit: Callable[[Job], Future[Answer]]
    slots: int
    check: Callable[[], None] = lambda: None


@dataclass(frozen=True)
class Workers:
    """`count` processes (None: all cores, once the work proves long), or the cluster at `scheduler`."""

    count: int | None = None
    scheduler: str | None = None

    def map(self, function: Callable[[Job], Answer], jobs: Iterable[Job]) -> Iterator[Answer]:
        """The answers in the order of the jobs, which are drawn only as needed. Both must pickle."""
        pending = iter(jobs)
        # The workers of a `multiprocessing.Pool` may not start processes of their own.
        count = 1 if current_process().daemon else self.count
        if self.scheduler is None and count in (None, 1):
            start = monotonic()
            for job in pending:
                yield function(job)
                if count is None and monotonic() - start > _SECONDS_ALONE and _cores() > 1:
                    break
        if first := list(islice(pending, 1)):
            team = _cluster(function, self.scheduler) if self.scheduler else _processes(function, count)
            with stopping_tidily(), team as started:
                yield from _in_order(started, chain(first, pending))


@cache
def _cores() -> int:
    from joblib import cpu_count

    return int(cpu_count())


def _in_order(team: _Team[Job, Answer], jobs: Iterator[Job]) -> Iterator[Answer]:
    running = deque(map(team.submit, islice(jobs, 2 * team.slots)))
    while running:
        try:
            answer = running[0].result(_SECONDS_BETWEEN_CHECKS)
        except TimeoutError:
            team.check()
            continue
        running.popleft()
        running.extend(map(team.submit, islice(jobs, 1)))
        yield answer


@contextmanager
def _processes(function: Callable[[Job], Answer], count: int | None) -> Iterator[_Team[Job, Answer]]:
    # Unlike the standard pool, loky needs no `if __name__ == "__main__"` in the user's script.
    from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

    count = count or _cores()
    threads = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    if os.name == "posix":
        resource_tracker.ensure_running()  # Started later, it would undo `held_back`.
    # loky replaces a worker whose memory has grown, as it does when Numba compiles. No job is lost by that.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs were given", UserWarning)
    executor = ProcessPoolExecutor(count, initializer=follow, initargs=(os.getpid(),), env=threads)

    def submit(job: Job) -> Future[Answer]:
        with held_back():
            future: Future[Answer] = executor.submit(function, job)
            # Killing the workers crashes loky's own thread unless it has taken up every job.
            while not (future.running() or future.done()):
                sleep(0.001)
        return future

    try:
        yield _Team(submit, count)
    except BrokenProcessPool:
        raise MachineError(
            "a worker process was killed, perhaps for lack of memory. Try fewer --workers."
        ) from None
    finally:
        with held_back():
            executor.shutdown(kill_workers=sys.exception() is not None)


def follow(parent: int) -> None:
    """Leave Ctrl-C to the parent, and exit when it is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _cluster(function: Callable[[Job], Answer], address: str) -> Iterator[_Team[Job, Answer]]:
    distributed = optional("distributed", "dask")
    try:
        client = distributed.Client(address, timeout=10, set_as_default=False)
    except ValueError as fault:
        raise ExpressiveError(f"scheduler: {address} is not the address of a cluster: {fault}") from None
    except OSError as fault:
        raise MachineError(f"scheduler: cannot reach {address}: {fault}") from None
    lost = MachineError(f"scheduler: the cluster at {address} has closed, or has lost its workers.")
    told = False

    def check() -> None:
        nonlocal told
        if client.status != "running":
            raise lost
        # An adaptive cluster starts its workers only once it has jobs, so waiting may be right.
        if not told and not client.nthreads():
            warnings.warn(f"The cluster at {address} has no workers. Waiting for one.", Notice, stacklevel=2)
            told = True

    with _without_dasks_log(), client:
        try:
            slots = max(sum(client.nthreads().values()), 1)
            yield _Team(partial(client.submit, function, pure=False), slots, check)
        except (OSError, CancelledError, distributed.KilledWorker):
            raise lost from None
        except Exception:
            check()
            raise


@contextmanager
def _without_dasks_log() -> Iterator[None]:
    """Dask logs pages of tracebacks when its cluster goes away. Our one line says the same."""
    loggers = [logging.getLogger(f"distributed.{name}") for name in ("client", "batched")]
    levels = [logger.level for logger in loggers]
    try:
        for logger in loggers:
            logger.setLevel(logging.CRITICAL)
        yield
    finally:
        for logger, level in zip(loggers, levels):
            logger.setLevel(level)
