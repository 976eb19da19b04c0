"""The verdict on one case. To refute a claim is to prove its negation for the opposite quantifier."""

import json
from dataclasses import dataclass
from math import inf
from typing import Literal, NamedTuple

from expressive.analysis.all_sizes import all_sizes_proof
from expressive.analysis.check import replayed
from expressive.analysis.result import Result, conjoin
from expressive.checker.exact import Count
from expressive.checker.graph.graph import build
from expressive.checker.graph.partition import Rows
from expressive.checker.proof import Proof
from expressive.claims.all_sizes import prove_case
from expressive.claims.claim import Extent, Question
from expressive.claims.language import EFFICIENCIES, OF_WEIGHTS, Formula
from expressive.claims.quantities import Known, counted, of_case
from expressive.claims.ranges import Case
from expressive.claims.regions import Region, Regions
from expressive.claims.truth import Range, decide, evaluate
from expressive.errors import ExpressiveError
from expressive.inputs.network import Network
from expressive.search.bounds import Effort

Verdict = Literal["holds", "refuted", "undecided"]


@dataclass(frozen=True)
class Between:
    lower: Count | Literal["infinite"]
    upper: Count | Literal["infinite"]


@dataclass(frozen=True)
class Outcome:
    """`values` are proved for the weights that `of` names. `reason` says why a case is undecided."""

    network: Network
    rows: Rows | None
    verdict: Verdict
    of: Extent
    values: dict[str, Between | bool | str]
    probably_false: bool = False
    reason: str | None = None


@dataclass(frozen=True)
class _Proved(Result):
    proved: Proof

    def proof(self) -> Proof:
        return self.proved


class Judged(NamedTuple):
    """A decided case has the proof that the checker accepted."""

    outcome: Outcome
    region: Region
    proof: Proof | None = None


def certificate_text(proof: Proof) -> str:
    return json.dumps(_Proved(proof).certificate(), separators=(",", ":")) + "\n"


def checked(proof: Proof) -> str | None:
    """Why the checker does not accept the proof, or None if it does."""
    verdict = replayed(json.loads(certificate_text(proof)))
    return None if verdict.valid else f"the checker did not accept the proof: {verdict.reason}"


def judge(question: Question, case: Case, effort: Effort, polish: bool = False) -> Judged | None:
    """None if the `where` condition excludes the case."""
    where, formula, enough = question.where, question.formula, question.enough
    fixed = of_case(where.names if where else frozenset(), question, case, effort)
    selected = decide(where.root, fixed.values) if where else True
    if selected is False:
        return None
    fixed &= of_case(formula.names - set(fixed.values), question, case, effort)
    if case.network.real and formula.names & OF_WEIGHTS:
        raise ExpressiveError("with real inputs, write best_rank: almost all weights reach it.")
    regions = Regions(
        question, build(case.network.on_grid().one_score()), case.rows or (), fixed, effort, polish
    )
    seen, doubt, reason = [], False, None
    for region in regions:
        seen.append(region)
        known, truth = region.known, decide(formula.root, region.known.values)
        if truth is False and region.extent in enough[False] and not selected:
            reason = "the claim fails here, but it is not known whether the where condition holds"
            break
        if truth is not None and region.extent in enough[truth]:
            makers = known.proofs or counted(regions.graph).proofs
            proof = conjoin(*(make() for make in dict.fromkeys(makers)))
            if (reason := checked(proof)) is None:
                verdict: Verdict = "holds" if truth else "refuted"
                return Judged(_outcome(question, case, region, verdict), region, proof)
        if known.probable and region.extent in enough[False]:
            doubt = doubt or decide(formula.root, known.values | known.probable) is False
    shown = next((region for region in seen if region.extent != "all"), seen[-1])
    if formula.variants and not isinstance(compared := prove_case(question, case), str):
        proof = all_sizes_proof(compared)
        if (reason := checked(proof)) is None:
            return Judged(_outcome(question, case, shown, "holds"), shown, proof)
    reason = reason or _why_open(formula, shown.known)
    return Judged(_outcome(question, case, shown, "undecided", doubt, reason), shown)


def _why_open(formula: Formula, known: Known) -> str:
    faults: list[str] = []
    evaluate(formula.root, known.values, faults)
    if faults:
        return f"the formula may have no value here: {faults[0]}"
    if decide(formula.root, known.values) is None:
        return "the proved brackets do not decide it"
    return "what is proved does not cover the weights that the quantifier asks about"


def _outcome(
    question: Question,
    case: Case,
    region: Region,
    verdict: Verdict,
    doubt: bool = False,
    why: str | None = None,
) -> Outcome:
    known = region.known.values
    names = [name for name in dict.fromkeys([*known, *sorted(question.names)]) if name in question.names]
    values = {
        name: _shown(question.variant(name).name, known[name]) if name in known else "unknown"
        for name in names
    }
    return Outcome(*case, verdict, region.extent, values, doubt, why)


def _shown(name: str, value: Range) -> Between | bool | str:
    low, high = value
    if name in ("universal", "efficiency"):
        return "unknown" if low < high else bool(low) if name == "universal" else EFFICIENCIES[int(low)]
    return Between("infinite" if low == inf else int(low), "infinite" if high == inf else int(high))
