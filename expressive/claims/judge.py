"""The verdict on one case. It is decided only by a proof that the checker's rules have derived."""

from dataclasses import dataclass, replace
from math import inf
from typing import Literal, NamedTuple

from expressive.analysis.result import conjoin
from expressive.checker.exact import Count
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.checker.proof import Proof
from expressive.checker.statements.quantities import Parameters
from expressive.claims.all_sizes import NoProof, prove_case
from expressive.claims.cases.architectures import Case
from expressive.claims.certificates import all_sizes_proof, why_rejected
from expressive.claims.intervals import Bounds, why_undefined
from expressive.claims.language import OF_WEIGHTS, Efficiency, Extent, Question
from expressive.claims.quantities import Known, counted, known_of, score_graph, truth_of
from expressive.claims.weights.search import WeightSearch, WeightSet
from expressive.errors import ExpressiveError
from expressive.inputs.network import Network
from expressive.search.bounds import Effort

Verdict = Literal["holds", "refuted", "undecided"]

NOT_BY_BOUNDS = "the proved bounds do not decide it"


@dataclass(frozen=True)
class Between:
    lower: Count | Literal["infinite"]
    upper: Count | Literal["infinite"]


@dataclass(frozen=True)
class Outcome:
    """`values` are proved for the weights that `of` names. `reason` says why a case is undecided.

    A `pending` outcome rests on a step of the fast kernel, which the checker has not repeated.
    """

    network: Network
    rows: Rows | None
    verdict: Verdict
    of: Extent
    values: dict[str, Between | bool | str]
    probably_false: bool = False
    reason: str | None = None
    pending: bool = False


class Judged(NamedTuple):
    """An outcome, the weights that its values are about, and its proof if it is decided."""

    outcome: Outcome
    weights: WeightSet
    proof: Proof | None = None


def judge(
    question: Question, case: Case, effort: Effort, for_display: bool = False, quick: bool = False
) -> Judged | None:
    """None if the `where` condition excludes the case.

    `for_display` also seeks simple weights. A `quick` judgement replays nothing, so its outcome may be
    pending, and it asks no theorem for all sizes, which could not refute.
    """
    formula, where = question.formula, question.where
    fixed, is_selected = Known(), True
    if where:
        fixed = known_of(where.names, question, case, effort)
        selection = truth_of(where, fixed.values)
        if selection is False:
            return None
        is_selected = selection is True
    fixed &= known_of(formula.names - fixed.values.keys(), question, case, effort)
    if case.network.real and formula.names & OF_WEIGHTS:
        raise ExpressiveError("with real inputs, write best_rank: almost all weights reach it.")

    graph = score_graph(case.network)
    tried: list[WeightSet] = []
    reason = None
    for weights in WeightSearch(question, graph, case.rows or (), fixed, effort, for_display):
        tried.append(weights)
        truth = truth_of(formula, weights.known.values)
        if truth is None or not question.is_settled_by(truth, weights.extent):
            continue
        if not truth and not is_selected:
            reason = "the claim fails here, but it is not known whether the where condition holds"
            break
        proof = _proof(weights.known, graph)
        reason = None if quick else why_rejected(proof)
        if reason is None:
            outcome = _outcome(question, case, weights, "holds" if truth else "refuted")
            return Judged(replace(outcome, pending=quick and proof.pending), weights, proof)
    # The bounds for the best weights say more than those for all.
    shown = next((weights for weights in tried if weights.extent != "all"), tried[-1])
    if formula.variants and not quick:
        found = prove_case(question, case)  # A theorem may compare two networks whose brackets are open.
        if not isinstance(found, NoProof):
            proof = all_sizes_proof([found])
            reason = why_rejected(proof)
            if reason is None:
                return Judged(_outcome(question, case, shown, "holds"), shown, proof)
    return Judged(_undecided(question, case, shown, tried, reason), shown)


def left_open(question: Question, case: Case, reason: str) -> Outcome:
    """The outcome of a case of which nothing is known."""
    unknown: dict[str, Between | bool | str] = dict.fromkeys(sorted(question.names), "unknown")
    return Outcome(case.network, case.rows, "undecided", question.quantifier, unknown, reason=reason)


def _proof(known: Known, graph: Graph) -> Proof:
    """A formula in the sizes alone rests on no proof. Its certificate then only names the network."""
    proofs = known.proofs or counted("parameters", graph, Parameters()).proofs
    return conjoin(*(make() for make in dict.fromkeys(proofs)))


def _undecided(
    question: Question, case: Case, shown: WeightSet, tried: list[WeightSet], reason: str | None
) -> Outcome:
    return replace(
        _outcome(question, case, shown, "undecided"),
        probably_false=any(_probably_refutes(question, weights) for weights in tried),
        reason=reason or _why_undecided(question, shown, tried),
    )


def _probably_refutes(question: Question, weights: WeightSet) -> bool:
    known = weights.known
    if not known.probable or not question.is_settled_by(False, weights.extent):
        return False
    return truth_of(question.formula, known.values | known.probable) is False


def _why_undecided(question: Question, shown: WeightSet, tried: list[WeightSet]) -> str:
    term = question.formula.term
    large_enough = [weights for weights in tried if question.is_settled_by(True, weights.extent)]
    for weights in (shown, large_enough[-1]):
        if cause := why_undefined(term, weights.known.values):
            return f"the formula may have no value here: {cause}"
    if truth_of(question.formula, shown.known.values) is None:
        return NOT_BY_BOUNDS
    return "what is proved does not cover the weights that the quantifier asks about"


def _outcome(question: Question, case: Case, weights: WeightSet, verdict: Verdict) -> Outcome:
    known, names = weights.known.values, question.names
    values = {name: _shown(question.variant(name).name, known[name]) for name in known if name in names}
    values |= dict.fromkeys(sorted(names - known.keys()), "unknown")
    return Outcome(case.network, case.rows, verdict, weights.extent, values)


def _shown(name: str, bounds: Bounds) -> Between | bool | str:
    low, high = bounds
    if name not in ("universal", "efficiency"):
        return Between("infinite" if low == inf else int(low), "infinite" if high == inf else int(high))
    if low < high:
        return "unknown"
    return bool(low) if name == "universal" else Efficiency(int(low)).name
