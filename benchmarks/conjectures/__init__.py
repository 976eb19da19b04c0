"""Conjectures on open ranges: how many `verify` decides.

Each file of `benchmarks/conjectures` holds claims whose truth is known. They are model-written and
model-labelled. `practice.toml` and `set_aside.toml` are two random halves of 60 that were written without
regard to what the prover can do. The prover was fitted to the first half, so only the second says how it does
on new claims. `manual.toml` has bounds that the manual and the proofs state in symbols. Each claim runs with
the default options on one core, and is stopped after 10 s of CPU time. The command
`python -m benchmarks.conjectures FILE...` prints a line for each claim.
"""

import multiprocessing
import signal
import time
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

import expressive

FOLDER = Path(__file__).parent
CPU_SECONDS = 10.0
LABELS = {"true": True, "false": False}


@dataclass(frozen=True)
class Conjecture:
    """A claim whose truth is known. `keys` are the arguments of `verify`."""

    name: str
    is_true: bool
    keys: dict[str, object]


@dataclass(frozen=True)
class Attempt:
    """`verdict` is that of `verify`, or "stopped" at the time limit, or "refused" for an input error."""

    conjecture: Conjecture
    verdict: str
    seconds: float
    remark: str = ""

    @property
    def is_right(self) -> bool:
        return self.verdict == ("holds" if self.conjecture.is_true else "refuted")

    @property
    def is_wrong(self) -> bool:
        return self.verdict == ("refuted" if self.conjecture.is_true else "holds")


def read_conjectures(path: Path) -> list[Conjecture]:
    """The claims of a claim file in which each name starts with "true:" or "false:"."""
    common = tomllib.loads(path.read_text(encoding="utf-8"))
    conjectures = []
    for table in common.pop("claim"):
        keys = common | table
        name = keys.pop("name", "")
        label = name.partition(":")[0]
        if label not in LABELS:
            raise SystemExit(f'{path}: the name {name!r} must start with "true:" or "false:".')
        keys.pop("source", None)
        keys["quantifier"] = keys.pop("for", None)
        conjectures.append(Conjecture(name, LABELS[label], keys))
    return conjectures


def attempts(conjectures: Sequence[Conjecture], limit: float = CPU_SECONDS) -> Iterator[Attempt]:
    """Each conjecture runs in a process of its own, so that the limit also stops compiled code."""
    _warm_up()
    context = multiprocessing.get_context("fork")
    for conjecture in conjectures:
        receiver, sender = context.Pipe(duplex=False)
        process = context.Process(target=_attempt, args=(conjecture, limit, sender))
        process.start()
        process.join()
        if process.exitcode == 0:
            yield receiver.recv()
        elif process.exitcode == -signal.SIGPROF:
            yield Attempt(conjecture, "stopped", limit)
        else:
            raise SystemExit(f"{conjecture.name}: the process ended with status {process.exitcode}.")


def _warm_up() -> None:
    """Load the prover and the search once, so that no conjecture pays for the imports."""
    for pooling in ("product", "max"):
        expressive.verify("rank <= 1", pooling=pooling, layers="1..", rows="even-odd", workers=1)


def _attempt(conjecture: Conjecture, limit: float, sender: Connection) -> None:
    signal.setitimer(signal.ITIMER_PROF, limit)
    start = time.process_time()
    try:
        found = expressive.verify(**conjecture.keys, workers=1)
        verdict = found.verdict
        remark = (found.unproved or "") if verdict == "undecided" else ""
    except expressive.ExpressiveError as fault:
        verdict, remark = "refused", str(fault)
    signal.setitimer(signal.ITIMER_PROF, 0)
    sender.send(Attempt(conjecture, verdict, time.process_time() - start, remark))


def summary(path: Path, results: Sequence[Attempt]) -> dict[str, str]:
    def share(is_true: bool) -> str:
        right = [result.is_right for result in results if result.conjecture.is_true == is_true]
        return f"{sum(right)} of {len(right)}"

    return {
        "file": path.name,
        "true, proved": share(True),
        "false, refuted": share(False),
        "wrong verdicts": str(sum(result.is_wrong for result in results)),
        "refused": str(sum(result.verdict == "refused" for result in results)),
        "stopped": str(sum(result.verdict == "stopped" for result in results)),
        "slowest": f"{max(result.seconds for result in results):.1f} s",
    }


def rows() -> Iterator[dict[str, str]]:
    for path in sorted(FOLDER.glob("*.toml")):
        yield summary(path, list(attempts(read_conjectures(path))))
