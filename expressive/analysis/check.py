"""Does a certificate prove what it states?"""

from dataclasses import dataclass, field, replace

from expressive import checker
from expressive.analysis.result import ANSWERED, FORMAT, REFUTED, UNDECIDED, Result, decided
from expressive.checker.certificate import MALFORMED, malformed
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
        return ANSWERED if self.valid else UNDECIDED if self.too_large else REFUTED

    def __bool__(self) -> bool:
        return decided(None if self.too_large else self.valid, "valid")


def check(certificate: object) -> Check:
    """The verdict on a certificate of any version."""
    if not isinstance(certificate, dict) or certificate.get("format") != FORMAT:
        return replayed(certificate)
    if type(certificate.get("version")) is not int or certificate["version"] not in (1, 2):
        return replayed(certificate)
    from expressive.analysis.migration import translations

    try:
        for translated, note in translations(certificate):
            found = replace(replayed(translated), migration=note)
            if found.status != REFUTED:
                break
    except (*MALFORMED, RecursionError, Rejected) as fault:
        return Check(*malformed(fault))
    return found


def replayed(certificate: object) -> Check:
    """The verdict on a certificate in today's format."""
    with progress_bar("Steps checked") as report:
        return Check(*checker.check(certificate, report))
