"""What is the rank of a matricization?"""

from dataclasses import dataclass, field
from typing import Literal

from expressive.analysis.result import Result, WithFormula
from expressive.checker.exact import Count
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.checker.graph.weights import Weights
from expressive.checker.proof import Proof, prove
from expressive.checker.statements import quantities
from expressive.checker.statements.bound import Bounded
from expressive.inputs.network import Network, network_of
from expressive.search.bounds import DEFAULT_EFFORT, Bracket, Effort, Probable, Witness
from expressive.search.closed_form import Formula
from expressive.search.rank.strategies import best_rank

Quantifier = Literal["weights", "almost-all", "best"]


@dataclass(frozen=True)
class Rank(Result, WithFormula):
    """`lower <= rank <= upper`, with the reason for each side.

    `formula` is the lower bound's. `witness()` gives weights that reach it, if they can be written down.
    """

    network: Network
    rows: Rows
    of: Quantifier
    lower: Count
    upper: Count
    probable: Probable | None
    lower_reason: str
    upper_reason: str
    advice: str | None
    make_formula: Formula | None = field(repr=False, compare=False)
    witness: Witness | None = field(repr=False, compare=False)
    proved: Proof = field(repr=False, compare=False)
    weights: Weights | None = field(repr=False)

    @property
    def user_data(self) -> tuple[str, ...]:
        return () if self.weights is None else ("your weights",)


def rank(graph: Graph, rows: Rows, weights: Weights | None = None, effort: Effort = DEFAULT_EFFORT) -> Rank:
    """The rank for given weights, or else the largest, which almost all reach in a polynomial network."""
    from expressive.search.rank.given_weights import given_rank

    if weights is not None:
        return rank_result(graph, rows, given_rank(graph, rows, weights, effort), weights)
    return rank_result(graph, rows, best_rank(graph, rows, effort))


def rank_result(
    graph: Graph, rows: Rows, bracket: Bracket, weights: Weights | None = None, real: bool = False
) -> Rank:
    """The answer that the bracket's facts give."""
    quantity, facts = quantities.Rank(rows, weights, real), bracket.facts
    [(lower, upper)] = quantity.intervals(facts)
    assert upper is not None, "a bracket has an upper bound"
    return Rank(
        network=network_of(graph).replace(inputs="real") if real else network_of(graph),
        rows=rows,
        of="weights" if weights is not None else "almost-all" if graph.is_polynomial else "best",
        lower=lower,
        upper=upper,
        probable=None if lower == upper else bracket.probable,
        lower_reason=bracket.lower.reason,
        upper_reason=bracket.upper.reason,
        advice=None if lower == upper else bracket.advice,
        make_formula=bracket.lower.formula,
        witness=bracket.lower.witness,
        proved=prove(facts, Bounded(quantity, lower, upper)),
        weights=weights,
    )
