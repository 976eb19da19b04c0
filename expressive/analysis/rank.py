"""What is the rank of a matricization: of a network, of a given tensor, or on the user's own templates?"""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from expressive.analysis.result import Result, WithFormula
from expressive.analysis.spectrum import effective_rank
from expressive.analysis.witness_inputs import WitnessInputs, witness_inputs
from expressive.checker.arithmetic.arithmetic import EXACT
from expressive.checker.exact import Count
from expressive.checker.graph.graph import Graph, build
from expressive.checker.graph.partition import Rows, full_rank
from expressive.checker.graph.templates import GivenTemplates
from expressive.checker.graph.weights import Numbers, Weights
from expressive.checker.proof import Proof, derive, prove
from expressive.checker.statements import quantities
from expressive.checker.statements.bound import Bounded
from expressive.errors import ExpressiveError
from expressive.inputs.network import Network, network_of
from expressive.inputs.templates import Templates
from expressive.numerics import float_matrix
from expressive.search.bounds import DEFAULT_EFFORT, Bracket, Effort, Probable, Witness
from expressive.search.closed_form import Formula
from expressive.search.rank.given_tensor import minor_and_relations
from expressive.search.rank.given_weights import given_rank
from expressive.search.rank.minor import on_templates, side_in_balls, template_minor
from expressive.search.rank.strategies import best_rank
from expressive.search.rank.witness_length import witness_bits

Quantifier = Literal["weights", "almost-all", "best"]


@dataclass(frozen=True)
class Rank(Result, WithFormula):
    """`lower <= rank <= upper`, with the reason for each side.

    `formula` is the lower bound's. `witness()` gives weights that reach it, if they can be written down.
    `witness_bits` is about the length of their longest entry in a hidden matrix, where that was measured.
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
    witness_bits: int | None = field(default=None, kw_only=True)
    make_formula: Formula | None = field(repr=False, compare=False)
    witness: Witness | None = field(repr=False, compare=False)
    proved: Proof = field(repr=False, compare=False)
    weights: Weights | None = field(repr=False)

    @property
    def user_data(self) -> tuple[str, ...]:
        return () if self.weights is None else ("your weights",)

    def witness_inputs(self) -> WitnessInputs:
        """The inputs on which `witness()` shows the rank `lower`."""
        if self.witness is None:
            raise ExpressiveError("this lower bound has no witness that can be written down.")
        return witness_inputs(self.proved.facts, self.rows)


def quantifier_of(graph: Graph) -> Quantifier:
    """The weights that reach the largest rank: almost all real ones if it is polynomial, or the best."""
    return "almost-all" if graph.is_polynomial and graph.net.weight_bits is None else "best"


def rank(graph: Graph, rows: Rows, weights: Weights | None = None, effort: Effort = DEFAULT_EFFORT) -> Rank:
    """The rank for given weights, or else the largest."""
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
        of=quantifier_of(graph) if weights is None else "weights",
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
        witness_bits=witness_bits(bracket.lower, rows) if weights is None else None,
    )


# For a given tensor.


@dataclass(frozen=True)
class TensorRank(Result):
    """`lower <= rank <= upper`. They differ only when the matrix passes `max_side`."""

    rows: Rows
    of: Literal["tensor"]
    lower: Count
    upper: Count
    probable: Probable | None
    advice: str | None
    network: Network = field(repr=False)
    proved: Proof = field(repr=False, compare=False)

    @property
    def user_data(self) -> tuple[str, ...]:
        return ("your tensor",)


def tensor_rank(net: Network, tensor: Numbers, rows: Rows, effort: Effort) -> TensorRank:
    """At least a minor's side, and at most the full rank less the relations. `net` only gives the sizes."""
    graph, found = build(net), minor_and_relations(tensor, rows, effort)
    side = full_rank(graph, rows)
    lower, upper = len(found.minor.rows), side - len(found.relations)
    advice = f"The exact rank needs --max-side {side}." if lower < upper else None
    proof = prove(derive(graph), Bounded(found, lower, upper))
    return TensorRank(rows, "tensor", lower, upper, None, advice, net, proof)


# For a trained function, whose separation rank is judged on the user's own templates.

_DEFAULT_SIDE = 64


@dataclass(frozen=True)
class TemplateRank(Result):
    """`lower` bounds the separation rank of the function. `upper` holds only on these templates.

    `rows` are blocks of the `grid`. When the bound `fills` the submatrix, a larger one may give more.
    `spectrum` has the submatrix's singular values, and `effective_rank` the number of them that carry
    99% of its variation about the mean. Both are floating point, and prove nothing.
    """

    network: Network
    grid: tuple[int, ...]
    block: tuple[int, ...]
    templates: int
    rows: Rows
    of: Literal["weights"]
    lower: Count
    upper: Count
    probable: None
    lower_reason: str
    submatrix: tuple[int, int]
    fills: bool
    spectrum: tuple[float, ...]
    effective_rank: int
    blocks: Network = field(repr=False, compare=False)  # The grid, as a network whose patches are the blocks.
    proved: Proof = field(repr=False, compare=False)
    weights: Weights = field(repr=False)

    @property
    def user_data(self) -> tuple[str, ...]:
        return ("your templates (the patches of your images or other inputs)", "your weights")


def template_rank(
    graph: Graph,
    weights: Weights,
    templates: Templates,
    rows: Rows,
    side: int | None = None,
    effort: Effort = DEFAULT_EFFORT,
) -> TemplateRank:
    """A bound from a random submatrix of at most `side` rows and columns."""
    grid, generator = templates.grid, np.random.default_rng(effort.seed)
    if side is None:
        affordable = float_matrix.affordable_side(graph, "To wait for one, give its side: --side 4.")
        side = min(_DEFAULT_SIDE, affordable)
        if graph.is_smooth:
            side = min(side, max(side_in_balls(graph, effort.max_side), 2))
    side = min(side, effort.max_side)
    left, right = float_matrix.random_lines(grid.templates, grid.size, rows, side, generator)
    sampled = on_templates(graph, weights, templates, rows, left, right)
    floats = float_matrix.float_entries(graph, sampled.weights, sampled.rows, sampled.left, sampled.right)
    bound = template_minor(sampled, weights, templates, rows, (left, right), effort.seed)
    upper = grid.templates ** min(len(rows), grid.size - len(rows))
    given = GivenTemplates(templates.block, EXACT.lift(templates.values))
    quantity = quantities.RankOnTemplates(rows, weights, given)
    return TemplateRank(
        network=network_of(graph),
        grid=grid.shape,
        block=templates.block,
        templates=grid.templates,
        rows=rows,
        of="weights",
        lower=bound.value,
        upper=upper,
        probable=None,
        lower_reason=bound.reason,
        submatrix=(len(left), len(right)),
        fills=bound.value == min(len(left), len(right)),
        spectrum=float_matrix.singular_values(floats),
        effective_rank=effective_rank(float_matrix.values_above_rounding(floats, centered=True)),
        blocks=grid,
        proved=prove(bound.facts, Bounded(quantity, bound.value, upper)),
        weights=weights,
    )
