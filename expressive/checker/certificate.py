"""A certificate is a proof as JSON. To check it is to read it, run its rules, and confirm its statement."""

import json
from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from typing import NamedTuple

from .errors import ExpressiveError, Rejected, TooLarge, at, require
from .meter import WORK, Meter, Progress, metered
from .proof import Proof, prove
from .reader import Context, read_facts, read_statement
from .rules.table import RULES
from .statements.table import STATEMENTS
from .words import describe_network

FORMAT = "expressive-certificate"
VERSION = 3
MAX_BYTES = 2**27

# What a rule raises on evidence of the wrong size or shape. Any of them means that nothing was proved.
MALFORMED = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError)


class Verdict(NamedTuple):
    """A valid certificate has its `statement` in words, the `rules` that it rests on, and its `proof`."""

    valid: bool
    statement: str | None = None
    reason: str | None = None
    too_large: bool = False
    rules: tuple[str, ...] = ()
    proof: Proof | None = None

    def __bool__(self) -> bool:
        """True if valid, and false if rejected. A certificate that is too large to check is neither."""
        if self.too_large:
            raise ValueError(
                "an undecided verdict is neither true nor false. Test its field `valid` instead."
            )
        return self.valid


def load(path: str | PathLike[str]) -> object:
    """A file's JSON data or, past the limit, a `TooLarge` for `check`. Raises OSError or ValueError."""
    with open(path, encoding="utf-8-sig") as file:
        text = file.read(MAX_BYTES + 1)
    if len(text) > MAX_BYTES:
        return TooLarge(f"the file is too large to check: the limit is {MAX_BYTES // 2**20} MiB")
    try:
        return json.loads(text, object_pairs_hook=_without_duplicates)
    except RecursionError:
        raise ValueError("the file is nested too deeply") from None


def _without_duplicates(pairs: list[tuple[str, object]]) -> dict[str, object]:
    if len(dict(pairs)) < len(pairs):
        raise ValueError("a key is given twice")
    return dict(pairs)


def check(certificate: object, progress: Progress | None = None, patience: float = 1) -> Verdict:
    """Decide whether the certificate's evidence proves its statement.

    `patience` multiplies the limit on work. Lack of memory says nothing of the certificate, so it is no
    verdict: MemoryError is raised.
    """
    context = Context(RULES, STATEMENTS)
    try:
        with metered(Meter(int(WORK * patience), progress)):
            proof = _read_proof(certificate, context)
    except Rejected as fault:
        return Verdict(False, reason=f"{fault}.")
    except TooLarge as fault:
        return Verdict(False, reason=f"{fault}.", too_large=True)
    except RecursionError:
        return Verdict(False, reason="the evidence is too large to check.", too_large=True)
    except MALFORMED as fault:
        return malformed(fault)
    words = f"For the network with {describe_network(proof.facts.graph.net)}: {proof.words}"
    return Verdict(True, words, rules=tuple(sorted(context.used)), proof=proof)


def malformed(fault: Exception) -> Verdict:
    cause = str(fault) if isinstance(fault, ExpressiveError) else f"{type(fault).__name__}: {fault}"
    return Verdict(False, reason=f"the certificate is malformed: {ascii(cause[:300])[1:-1]}")


def _read_proof(certificate: object, context: Context) -> Proof:
    if isinstance(certificate, TooLarge):
        raise certificate
    if not isinstance(certificate, Mapping) or certificate.get("format") != FORMAT:
        raise Rejected("this is not a certificate")
    version = certificate.get("version")
    require(
        type(version) is int and version == VERSION,
        f"this checker reads version {VERSION}. `expressive check` also reads earlier ones",
    )
    facts = read_facts({key: certificate.get(key) for key in ("network", "evidence")}, context)
    with at("statement"):
        statement = read_statement(certificate.get("statement"), replace(context, graph=facts.graph))
    return prove(facts, statement)
