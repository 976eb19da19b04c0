"""What a search through a claim's cases has found, whether its ranges are listed or open."""

from dataclasses import dataclass
from typing import NamedTuple

from expressive.checker.proof import Proof
from expressive.claims.cases.architectures import Case
from expressive.claims.command import command
from expressive.claims.judge import Outcome, judge
from expressive.claims.language import Question
from expressive.claims.verification import Refutation
from expressive.search.bounds import Effort
from expressive.search.sizes.all_sizes import FamilyProof


class Refuted(NamedTuple):
    """A counterexample, and the proof of it that the checker has accepted."""

    outcome: Outcome
    refutation: Refutation
    proof: Proof


@dataclass(frozen=True)
class Findings:
    """`outcomes` go from small to large, and are all smaller than any counterexample.

    `excluded` counts the cases that fail `where`, and `stopped` says that a limit ended the search. On open
    ranges, `proofs` are those for all sizes, or else `unproved` says why there are none.
    """

    outcomes: list[Outcome]
    excluded: int
    stopped: bool
    refuted: Refuted | None = None
    proofs: tuple[FamilyProof, ...] = ()
    unproved: str | None = None


def refute(question: Question, case: Case, effort: Effort, smallest: bool) -> Refuted | None:
    """Judge a failing case once more, with simple weights and the most telling box, and replay the proof."""
    judged = judge(question, case, effort, for_display=True)
    if not (judged and judged.proof and judged.outcome.verdict == "refuted"):
        return None
    outcome, example = judged.outcome, judged.weights.example
    refutation = Refutation(
        network=case.network,
        rows=case.rows,
        weights=example() if example else None,
        box=judged.weights.box,
        of=outcome.of,
        values=outcome.values,
        command=command(question, case, effort),
        smallest=smallest,
    )
    return Refuted(outcome, refutation, judged.proof)
