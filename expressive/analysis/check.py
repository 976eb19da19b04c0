"""Does a certificate prove what it states?"""

from dataclasses import dataclass, field, replace

from expressive import checker
from expressive.analysis.result import REFUTED, Result, decided, status_of
from expressive.checker.certificate import FORMAT, MALFORMED, malformed
from expressive.checker.errors import Rejected
from expressive.checker.proof import Proof
from expressive.running.progress import progress_bar


@dataclass(frozen=True)
class Check(Result):
    """`statement` is what was proved, in words, by the `rules`.

    `reason` says why nothing was proved. `coq_command` compiles the script for Coq, if one was written.
    `migration` says what was done to a certificate of an earlier version.
    """

    valid: bool
    statement: str | None
    reason: str | None
    too_large: bool
    rules: tuple[str, ...]
    proved: Proof | None = field(repr=False, compare=False)
    coq_command: str | None = None
    migration: str | None = None

    @property
    def status(self) -> int:
        return status_of(None if self.too_large else self.valid)

    def __bool__(self) -> bool:
        return decided(None if self.too_large else self.valid, "valid")


def check(certificate: object) -> Check:
    """The verdict on a certificate of any version."""
    if not (isinstance(certificate, dict) and _is_of_earlier_version(certificate)):
        return replayed(certificate)
    from expressive.analysis.migration import translations

    try:
        # A later translation says less, so the first that is not rejected counts.
        for translated, note in translations(certificate):
            found = replace(replayed(translated), migration=note)
            if found.status != REFUTED:
                break
    except (*MALFORMED, RecursionError, Rejected) as fault:
        return Check(*malformed(fault))
    return found


def _is_of_earlier_version(certificate: dict[str, object]) -> bool:
    version = certificate.get("version")
    return certificate.get("format") == FORMAT and type(version) is int and version in (1, 2)


def replayed(certificate: object) -> Check:
    """The verdict on a certificate in today's format."""
    with progress_bar("Steps checked") as report:
        return Check(*checker.check(certificate, report))
