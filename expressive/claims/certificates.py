"""A proof as the text of its certificate, and the checker's word on that text."""

import json
from dataclasses import dataclass

from expressive.analysis.check import replayed
from expressive.analysis.result import Proof, Result


@dataclass(frozen=True)
class _Proved(Result):
    """Certificates are written by results, so this makes a result of a bare proof."""

    proved: Proof

    def proof(self) -> Proof:
        return self.proved


def certificate_text(proof: Proof) -> str:
    return json.dumps(_Proved(proof).certificate(), separators=(",", ":")) + "\n"


def why_rejected(proof: Proof) -> str | None:
    """None if the checker accepts the proof."""
    verdict = replayed(json.loads(certificate_text(proof)))
    return None if verdict.valid else f"the checker did not accept the proof: {verdict.reason}"
