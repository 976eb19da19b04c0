"""A proof as the text of its certificate, and the last step of a proof that rests on a pending fact."""

import json

from expressive.analysis.check import replayed
from expressive.analysis.result import certificate_of
from expressive.checker.proof import Proof


def certificate_text(proof: Proof) -> str:
    return json.dumps(certificate_of(proof), separators=(",", ":")) + "\n"


def why_rejected(proof: Proof) -> str | None:
    """None if the rules have accepted every step. Those that the fast kernel took are taken again here."""
    if not proof.pending:
        return None
    verdict = replayed(certificate_of(proof))
    return None if verdict.valid else f"the checker did not accept the proof: {verdict.reason}"
