"""Does a certificate prove what it states?"""

from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any

from expressive import checker
from expressive.analysis.result import ANSWERED, FORMAT, REFUTED, UNDECIDED, Result, decided
from expressive.checker.legacy.verdict import MALFORMED, malformed
from expressive.errors import ExpressiveError
from expressive.running.progress import progress_bar


@dataclass(frozen=True)
class Check(Result):
    """`statement` is what was proved, in words, by the `rules` and with the `libraries`.

    `reason` says why nothing was proved. `coq_command` compiles the script for Coq, if one was written.
    `migration` says what was done to a certificate of an earlier version.
    """

    valid: bool
    statement: str | None
    reason: str | None
    too_large: bool
    rules: tuple[str, ...]
    libraries: tuple[str, ...]
    coq_command: str | None = None
    migration: str | None = None

    @property
    def status(self) -> int:
        return ANSWERED if self.valid else UNDECIDED if self.too_large else REFUTED

    def __bool__(self) -> bool:
        return decided(None if self.too_large else self.valid, "valid")


def check(certificate: Any) -> tuple[Check, Any]:
    """The verdict, and the certificate that was checked: this one in today's format."""
    is_ours = isinstance(certificate, dict) and certificate.get("format") == FORMAT
    if not (is_ours and type(certificate.get("version")) is int and certificate["version"] == 1):
        return replayed(certificate), certificate
    from expressive.analysis.migration import Migration

    try:
        migration = Migration(certificate)
        found = replayed(migration.certificate)
        if found.status == REFUTED and migration.doubt:
            migration = Migration(certificate, cautious=True)
            found = replayed(migration.certificate)
    except (*MALFORMED, RecursionError, ExpressiveError) as fault:
        return Check(*malformed(fault)), certificate
    return replace(found, migration=migration.note), migration.certificate


def replayed(certificate: Any) -> Check:
    """The verdict on a certificate in today's format, by the checker with the libraries that we lend it."""
    with progress_bar("Steps checked") as report:
        return Check(*checker.check(certificate, {"vectors": _fast_vectors, "balls": _arb}, report))


def _arb() -> Any:
    from flint import arb, arb_mat, ctx, fmpq

    def ball(number: Any) -> Any:
        return arb(fmpq(number.numerator, number.denominator))

    return SimpleNamespace(name="Arb", ball=ball, matrix=arb_mat, precision=ctx.workprec)


def _fast_vectors() -> Any:
    from expressive.analysis.fast_vectors import FastVectors

    return FastVectors()
