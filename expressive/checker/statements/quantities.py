"""The quantities that a statement can bound: what the facts say of each, and its sentence."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from math import prod
from typing import ClassVar, NamedTuple

from ..counts import power
from ..description.architectures.message_passing import MessagePassing
from ..errors import Rejected, require
from ..facts import (
    DimensionAtLeast,
    DimensionAtMost,
    RankAtLeast,
    RankAtMost,
    RankInBox,
    RealDimensionAtLeast,
    RealDimensionAtMost,
    RealRankAtMost,
    TemplateRankAtLeast,
)
from ..graph.cuts import least_cut
from ..graph.graph import Graph
from ..graph.partition import Rows, full_rank, row_mask
from ..graph.short_weights import are_allowed
from ..graph.templates import GivenTemplates
from ..graph.weights import Weights
from ..proof import Facts
from ..words import between, describe_rows, spell

REAL_INPUTS = "Each patch is any vector of real numbers, and not a template."


class Interval(NamedTuple):
    lower: int
    upper: int | None


class Quantity(ABC):
    kind: ClassVar[str]

    @abstractmethod
    def intervals(self, facts: Facts) -> list[Interval]:
        """Where the facts put it. A quantity that is about some box has an interval for each box."""

    @abstractmethod
    def sentence(self, graph: Graph, lower: int, upper: int) -> str: ...


def rank_reached(facts: Facts, rows: Rows, weights: Weights | None = None) -> int:
    """The best lower bound on the grid, for these weights or, without any, for some."""
    found = [fact for fact in facts.of(RankAtLeast) if fact.rows == rows]
    if weights is None:
        return max((fact.rank for fact in found if fact.is_reached_by(facts.graph)), default=0)
    return max((fact.rank for fact in found if _are_same(fact.weights, weights)), default=0)


def rank_allowed(facts: Facts, rows: Rows, weights: Weights | None = None) -> int:
    """The best upper bound on the grid, for these weights or, without any, for all."""
    found = [fact for fact in facts.of(RankAtMost) if fact.rows == rows]
    ranks = [fact.rank for fact in found if fact.weights is None or _are_same(fact.weights, weights)]
    return min([full_rank(facts.graph, rows), *ranks])


def _are_same(one: Weights | None, other: Weights | None) -> bool:
    return one is other or (one is not None and other is not None and one == other)


def _of_score(graph: Graph) -> str:
    return " of the first score" if graph.outputs > 1 else ""


def rank_is(rows: Rows, lower: int, upper: int) -> str:
    return f", with the patches {describe_rows(rows)} as rows, is {between(lower, upper)}"


@dataclass(frozen=True)
class Rank(Quantity):
    """The rank for these weights or, without any, the largest. See proofs/rank.md.

    With `real` inputs it is the separation rank of the function. See proofs/real_inputs.md.
    """

    kind = "rank"
    rows: Rows
    weights: Weights | None = None
    real: bool = False

    def intervals(self, facts: Facts) -> list[Interval]:
        graph, rows, weights = facts.graph, self.rows, self.weights
        row_mask(graph.size, rows)
        require(weights is None or weights.fit(graph), "the weights do not fit the network")
        require(weights is None or are_allowed(graph, weights), "the weights do not obey weight_bits")
        require(not (self.real and graph.net.weight_bits), "weight_bits is not for real inputs")
        on_grid = Interval(rank_reached(facts, rows, weights), rank_allowed(facts, rows, weights))
        return [self._on_real_inputs(facts, on_grid) if self.real else on_grid]

    def _on_real_inputs(self, facts: Facts, on_grid: Interval) -> Interval:
        """Templates are real inputs, so lower bounds on the grid hold. Upper bounds do only in a circuit."""
        require(facts.graph.is_polynomial, "the network is not polynomial")
        require(self.weights is None or self.weights.F is None, "real inputs have no F")
        reached = [
            fact.rank
            for fact in facts.of(TemplateRankAtLeast)
            if fact.rows == self.rows and prod(fact.templates.block) == 1 and fact.weights.F is None
            if self.weights is None or _are_same(fact.weights, self.weights)
        ]
        allowed = [fact.rank for fact in facts.of(RealRankAtMost) if fact.rows == self.rows]
        if facts.graph.is_circuit and on_grid.upper is not None:
            allowed.append(on_grid.upper)
        return Interval(max([on_grid.lower, *reached]), min(allowed, default=None))

    def sentence(self, graph: Graph, lower: int, upper: int) -> str:
        rank = "separation rank" if self.real else "rank"
        if self.weights is not None:
            subject = f"With the given weights, the {rank}"
        elif graph.net.weight_bits:
            subject = f"The largest rank that any weights of {graph.net.weight_bits} bits give"
        elif graph.is_polynomial:
            # A minor is then a polynomial in the weights, so it is zero everywhere or almost nowhere.
            subject = f"For almost all weights, the {rank}"
        else:
            subject = "The largest rank that any weights give"
        words = f"{subject}{_of_score(graph)}{rank_is(self.rows, lower, upper)}."
        return f"{REAL_INPUTS} {words}" if self.real else words


@dataclass(frozen=True)
class RankInABox(Quantity):
    """The rank on some box of weights where the score depends on so many `patches`. See proofs/box.md."""

    kind = "rank_in_a_box"
    rows: Rows
    patches: int

    def intervals(self, facts: Facts) -> list[Interval]:
        row_mask(facts.graph.size, self.rows)
        require(self.patches >= 0, "the number of patches is negative")
        ceiling = rank_allowed(facts, self.rows)
        boxes = [box for box in facts.of(RankInBox) if box.rows == self.rows and box.patches >= self.patches]
        found = [
            Interval(box.lower, ceiling if box.upper is None else min(box.upper, ceiling)) for box in boxes
        ]
        if self.patches == 0:
            # A minor that is not zero at one point stays so in some box around it.
            found.append(Interval(rank_reached(facts, self.rows), ceiling))
        return found

    def sentence(self, graph: Graph, lower: int, upper: int) -> str:
        words = f"At every point of a box of weights of positive volume, the rank{_of_score(graph)}"
        words += rank_is(self.rows, lower, upper)
        if self.patches == graph.size:
            return f"{words}, and the score depends on every patch."
        if self.patches > 0:
            return f"{words}, and the score depends on at least {self.patches} of the patches."
        return f"{words}."


@dataclass(frozen=True)
class RankOnTemplates(Quantity):
    """The rank for these weights on given templates. The rows are blocks. See proofs/minor.md."""

    kind = "rank_on_templates"
    rows: Rows
    weights: Weights
    templates: GivenTemplates

    def intervals(self, facts: Facts) -> list[Interval]:
        blocks = prod(self.templates.grid(facts.graph))
        row_mask(blocks, self.rows)
        require(self.weights.fit(facts.graph), "the weights do not fit the network")
        reached = [
            fact.rank
            for fact in facts.of(TemplateRankAtLeast)
            if fact.rows == self.rows and fact.templates == self.templates
            if _are_same(fact.weights, self.weights)
        ]
        shorter = min(len(self.rows), blocks - len(self.rows))
        return [Interval(max(reached, default=0), power(len(self.templates.values), shorter))]

    def sentence(self, graph: Graph, lower: int, upper: int) -> str:
        blocks = f"the blocks {describe_rows(self.rows)} of size {list(self.templates.block)}"
        return (
            f"With the given weights and {blocks} as rows, the separation rank{_of_score(graph)} is at least "
            f"{spell(lower)}. On the {len(self.templates.values)} given templates it is at most "
            f"{spell(upper)}."
        )


@dataclass(frozen=True)
class Dimension(Quantity):
    """The dimension of the set of grid tensors or, with `real` inputs, of functions."""

    kind = "dimension"
    real: bool = False

    def intervals(self, facts: Facts) -> list[Interval]:
        reached = [fact.dimension for fact in facts.of(DimensionAtLeast)]
        allowed = [fact.dimension for fact in facts.of(DimensionAtMost)]
        if self.real:
            reached += [fact.dimension for fact in facts.of(RealDimensionAtLeast)]
            allowed = allowed if facts.graph.is_circuit else []
            allowed += [fact.dimension for fact in facts.of(RealDimensionAtMost)]
        return [Interval(max(reached, default=0), min(allowed, default=None))]

    def sentence(self, graph: Graph, lower: int, upper: int) -> str:
        scores = f", for its {graph.outputs} scores together," if graph.outputs > 1 else ""
        if self.real:
            subject = f"{REAL_INPUTS} The dimension of the set of functions that it computes"
        else:
            subject = "The dimension of the set of grid tensors that it realizes"
        return f"{subject}{scores} is {between(lower, upper)}."


@dataclass(frozen=True)
class Parameters(Quantity):
    """The number of weights, F aside."""

    kind = "parameters"

    def intervals(self, facts: Facts) -> list[Interval]:
        return [Interval(facts.graph.parameters, facts.graph.parameters)]

    def sentence(self, graph: Graph, lower: int, upper: int) -> str:
        return f"There are {between(lower, upper)} weights."


@dataclass(frozen=True)
class LeastCut(Quantity):
    """The least product of the widths of vertices that separate the rows from the columns in a tree."""

    kind = "least_cut"
    rows: Rows

    def intervals(self, facts: Facts) -> list[Interval]:
        cost = least_cut(facts.graph, self.rows).cost
        return [Interval(cost, cost)]

    def sentence(self, graph: Graph, lower: int, upper: int) -> str:
        patches = describe_rows(self.rows)
        return f"The least cut that separates the patches {patches} is {between(lower, upper)}."


@dataclass(frozen=True)
class WalkIndex(Quantity):
    """The number of walks that start on the boundary of a partition, in a graph network."""

    kind = "walk_index"
    rows: Rows

    def intervals(self, facts: Facts) -> list[Interval]:
        architecture = facts.graph.net.architecture
        if not isinstance(architecture, MessagePassing):
            raise Rejected("this is not a graph network")
        row_mask(facts.graph.size, self.rows)
        walks = architecture.walk_index(self.rows)
        return [Interval(walks, walks)]

    def sentence(self, graph: Graph, lower: int, upper: int) -> str:
        return f"The walk index of the vertices {describe_rows(self.rows)} is {between(lower, upper)}."
