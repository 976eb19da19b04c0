"""Replay the evidence into facts, then compare the statement with them. Nothing here searches."""

import json
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from .core.lowering import lower
from .core.meter import WORK, Meter, Progress, TooLarge, metered
from .core.reader import Rejected, require
from .core.replay import Rulebook, confirm, replay, rulebook
from .rules import RULES
from .statements import STATEMENTS

VERSION = 2
MAX_BYTES = 2**27

# What reading a field of the wrong type or shape raises. Any of them means that nothing was proved.
MALFORMED = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, SyntaxError, StopIteration)


class Verdict(NamedTuple):
    """A valid certificate has its `statement` in words, and the `rules` and `libraries` that it rests on."""

    valid: bool
    statement: str | None = None
    reason: str | None = None
    too_large: bool = False
    rules: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        """True if valid, and false if rejected. A certificate that is too large to check is neither."""
        if self.too_large:
            raise ValueError(
                "an undecided verdict is neither true nor false. Test its field `valid` instead."
            )
        return self.valid


def load(path: Any) -> Any:
    """Read a certificate. Raises OSError or ValueError."""
    with open(path, encoding="utf-8-sig") as file:
        text = file.read(MAX_BYTES + 1)
    if len(text) > MAX_BYTES:
        return TooLarge(f"the file is too large to check: the limit is {MAX_BYTES // 2**20} MiB")
    try:
        return json.loads(text, object_pairs_hook=_without_duplicates)
    except RecursionError:
        raise ValueError("the file is nested too deeply") from None


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(dict(pairs)) < len(pairs):
        raise ValueError("a key is given twice")
    return dict(pairs)


def check(
    certificate: Any,
    libraries: Mapping[str, Callable[[], Any]] | None = None,
    progress: Progress | None = None,
    patience: float = 1,
) -> Verdict:
    """Decide whether the certificate's evidence proves its statement.

    The checker may borrow the `libraries` that the caller lends. `patience` multiplies the limit on work.
    Lack of memory says nothing of the certificate, so it is no verdict: MemoryError is raised.
    """
    meter, book = Meter(int(WORK * patience), libraries or {}, progress), Rulebook(RULES, STATEMENTS)
    rulebook.set(book)
    try:
        with metered(meter):
            words = _proved(certificate)
        return Verdict(True, words, rules=tuple(sorted(book.used)), libraries=tuple(sorted(meter.borrowed)))
    except Rejected as fault:
        return Verdict(False, reason=f"{fault}.")
    except TooLarge as fault:
        return Verdict(False, reason=f"{fault}.", too_large=True)
    except RecursionError:
        return Verdict(False, reason="the evidence is too large to check.", too_large=True)
    except MALFORMED as fault:
        return malformed(fault)


def malformed(fault: Exception) -> Verdict:
    cause = f"{type(fault).__name__}: {str(fault)[:80]!a}"
    return Verdict(False, reason=f"the certificate is malformed ({cause}).")


def _proved(certificate: Any) -> str:
    if isinstance(certificate, TooLarge):
        raise certificate
    form = certificate.get("format") if isinstance(certificate, dict) else None
    require(form == "expressive-certificate", "this is not a certificate")
    version = certificate["version"]
    require(
        type(version) is int and version == VERSION,
        f"this checker reads version {VERSION}. `expressive check` also reads earlier ones",
    )
    net = lower(certificate["network"])
    words = confirm(net, certificate["statement"], replay(net, certificate["evidence"]))
    return f"For the network with {net.words}: {words}"
