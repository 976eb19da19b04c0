"""What is the rank of a matricization?"""

from dataclasses import dataclass, field
from typing import Literal

from expressive.analysis.result import Proof, Result, Statement, WithFormula
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.checker.graph.weights import Weights
from expressive.inputs.network import Network, network_of
from expressive.search.bounds import DEFAULT_EFFORT, Bracket, Count, Effort, Probable
from expressive.search.closed_form import Formula

Quantifier = Literal["weights", "almost-all", "best"]


@dataclass(frozen=True)
class RankStatement(Statement):
    """The rank lies between two bounds: for these weights, for almost all, or at its largest."""

    kind = "rank"
    rows: Rows
    of: Quantifier
    lower: Count
    upper: Count
    weights: Weights | None


@dataclass(frozen=True)
class RealRankStatement(RankStatement):
    """The same for the separation rank, where each patch is any real vector."""

    kind = "real_rank"


@dataclass(frozen=True)
class Rank(Result, WithFormula):
    """`lower <= rank <= upper`, with the reason for each side. `formula` is the lower bound's."""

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
    bracket: Bracket = field(repr=False, compare=False)
    weights: Weights | None = field(repr=False)

    @property
    def user_data(self) -> tuple[str, ...]:
        return () if self.weights is None else ("your weights",)

    def proof(self) -> Proof:
        kind = RealRankStatement if self.network.real else RankStatement
        statement = kind(self.rows, self.of, self.lower, self.upper, self.weights)
        return Proof(
            self.network.on_grid(), statement, self.bracket.lower.evidence() + self.bracket.upper.evidence()
        )


def rank(graph: Graph, rows: Rows, weights: Weights | None = None, effort: Effort = DEFAULT_EFFORT) -> Rank:
    """The rank for given weights, or else the largest, which almost all reach in a polynomial network."""
    from expressive.analysis.best_rank import best_rank
    from expressive.analysis.given_rank import given_rank

    if weights is not None:
        return rank_result(graph, rows, given_rank(graph, rows, weights, effort), weights)
    return rank_result(graph, rows, best_rank(graph, rows, effort))


def rank_result(graph: Graph, rows: Rows, bracket: Bracket, weights: Weights | None = None) -> Rank:
    lower, upper = bracket.lower, bracket.upper
    return Rank(
        network=network_of(graph),
        rows=rows,
        of="weights" if weights is not None else "almost-all" if graph.is_polynomial else "best",
        lower=lower.value,
        upper=upper.value,
        probable=None if bracket.closed else bracket.probable,
        lower_reason=lower.reason,
        upper_reason=upper.reason,
        advice=None if bracket.closed else bracket.advice,
        make_formula=lower.formula,
        bracket=bracket,
        weights=weights,
    )
