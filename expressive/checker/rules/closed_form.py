"""The closed forms for the ranks of recurrent and attention networks. See proofs/closed_form.md.

Each formula is written once, over an arithmetic. The rule evaluates it on the integers of one network, and
sizes/theorems/layered.py on the symbols of a whole family. Both ask the same predicates.

The side that has the last patch is *near*, and the other one is *far*.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from math import comb
from typing import Generic, Literal, TypeVar

from ..counts import binomial, power
from ..description.architectures.attention import Attention
from ..description.architectures.recurrent import Recurrent
from ..description.keys import NetworkKeys
from ..errors import Rejected, require
from ..facts import Fact, RankAtLeast, RankAtMost, RealRankAtMost
from ..graph.graph import Graph
from ..graph.partition import Rows, columns_of, row_mask
from ..proof import Evidence
from ..sizes.terms import Term

Size = TypeVar("Size", int, Term)


# The hypotheses that do not depend on the sizes. A subclass may be wired otherwise, so it does not count.


def is_product_recurrence(graph: Graph) -> bool:
    """Whether it is a recurrent network that pools by products, and leaves positive numbers as they are."""
    is_recurrent = type(graph.net.architecture) is Recurrent and graph.output_activation is None
    return is_recurrent and graph.poolings_are("product") and graph.activations_are("fixes_positives")


def is_attention(graph: Graph) -> bool:
    return type(graph.net.architecture) is Attention and graph.output_activation is None


def has_one_gram_matrix(graph: Graph) -> bool:
    """Whether it is attention in which every position attends to all, with the same weights."""
    keys = graph.net.architecture.keys
    return is_attention(graph) and keys.shared and not keys.causal


# The formulas.


@dataclass(frozen=True)
class Arithmetic(Generic[Size]):
    """What the formulas need beside Python's signs, and the counts that all of them are made of."""

    number: Callable[[int], Size]
    minimum: Callable[..., Size]
    power: Callable[[int, Size], Size]
    binomial: Callable[[Size, Size], Size]
    half: Callable[[Size], Size]  # Of an even number.

    def multisets(self, kinds: Size, size: Size) -> Size:
        """It is also the number of monomials of one degree, in so many variables."""
        return self.binomial(kinds + size - 1, size)

    def monomials_up_to(self, variables: Size, degree: Size) -> Size:
        return self.binomial(variables + degree, variables)


INTEGERS: Arithmetic[int] = Arithmetic(int, min, power, binomial, lambda even: even // 2)


def rank_by_multisets(arithmetic: Arithmetic[Size], templates: Size, width: Size, steps: Size) -> Size:
    """A lower bound: the histories of so many steps that a layer tells apart by counting their templates."""
    return arithmetic.multisets(arithmetic.minimum(templates, width), steps)


@dataclass(frozen=True)
class AttentionSizes(Generic[Size]):
    """The sizes of an attention network, and what follows from them. `width` is the first layer's."""

    arithmetic: Arithmetic[Size]
    keys: NetworkKeys
    templates: Size
    width: Size
    layers: Size

    @property
    def embedding_rank(self) -> Size:
        """The largest that E can have. One layer reaches this rank."""
        limits = [self.arithmetic.number(self.keys.embedding)] if self.keys.embedding else []
        return self.arithmetic.minimum(self.templates, self.width, *limits)

    def degree(self, layers: Size) -> Size:
        """So many layers compute a polynomial of this degree in the Gram matrix: 1, 4, 13 and so on."""
        return self.arithmetic.half(self.arithmetic.power(3, layers) - 1)

    @property
    def gram_entries(self) -> Size:
        """The dimension of a space of symmetric matrices that holds each side's Gram matrix."""
        side = self.width if self.keys.positions else self.embedding_rank
        return self.arithmetic.half(side * (side + 1))

    def rank_by_gram(self, entries: Size, last_patch: Size, shift: int = 0) -> Size:
        """An upper bound. The Gram matrices and the last patch stay in spaces of these dimensions.

        Terms up to half the degree, and `shift` more, are counted on the far side. The rest are counted near.
        """
        degree = self.degree(self.layers)
        far = self.arithmetic.monomials_up_to(entries, degree // 2 + shift)
        near = self.arithmetic.monomials_up_to(entries, (degree - 1) // 2 - shift)
        return far + last_patch * near

    @property
    def letters(self) -> Size:
        """How many templates can be keys, each with another as its query, beside one blank."""
        return self.arithmetic.minimum(self.embedding_rank // 2, (self.templates - 1) // 2)

    @property
    def most_queries(self) -> Size:
        """How many answers the layers can multiply the last position's by. A causal mask needs two layers."""
        if self.keys.causal:
            return self.arithmetic.power(3, self.layers - 2)
        return self.degree(self.layers - 1)

    def rank_by_queries(self, queries: Size) -> Size:
        """A lower bound, if so many queries fit: the letters, times their monomials of up to that degree."""
        return self.letters * self.arithmetic.binomial(self.letters + queries, queries)


# The rule.

Theorem = Literal["multisets", "queries", "template_counts", "gram", "real_gram"]


@dataclass(frozen=True)
class ClosedFormBound(Evidence):
    """The bound of one theorem. Only those about the Gram matrix read the `shift`."""

    rule = "closed_form"
    rows: Rows
    theorem: Theorem
    shift: int = 0

    def conclude(self, graph: Graph) -> Iterator[Fact]:
        row_mask(graph.size, self.rows)
        match self.theorem:
            case "multisets":
                yield RankAtLeast(_by_multisets(graph, self.rows), self.rows)
            case "queries":
                yield RankAtLeast(_by_queries(graph, self.rows), self.rows)
            case "template_counts":
                yield RankAtMost(_by_template_counts(graph), self.rows)
            case "gram":
                yield RankAtMost(_by_gram(graph, self.shift, real=False), self.rows)
            case "real_gram":
                yield RealRankAtMost(_by_gram(graph, self.shift, real=True), self.rows)


def _by_multisets(graph: Graph, rows: Rows) -> int:
    """One recurrent layer counts the templates, and the one above it tells the counts apart."""
    require(is_product_recurrence(graph), "this is not a recurrent network of products")
    *lower, top = graph.net.channels
    require(lower, "the network has only one layer")
    require(0 < len(rows) < graph.size, "one side has no patch")
    _, far = _near_and_far(graph, rows)
    early, late, narrowest = len(far), graph.size - 1 - far[-1], min(lower)
    counted = partial(rank_by_multisets, INTEGERS, graph.templates, narrowest)
    rank = counted(min(early, late))
    # Each channel of the top layer that is put to use takes one early step, and all take one late step.
    for used in range(1, min(graph.templates, narrowest, top, early) + 1):
        rank = max(rank, used * counted(min(early - used, late - 1)))
    return rank


def _by_queries(graph: Graph, rows: Rows) -> int:
    """Attention multiplies the answers to many queries about the far side."""
    sizes = attention_sizes(graph)
    require(0 < len(rows) < graph.size, "one side has no patch")
    if sizes.layers == 1:
        return sizes.embedding_rank
    require(sizes.letters > 0, "there are too few templates or channels")
    return sizes.rank_by_queries(queries_that_fit(graph, rows))


def queries_that_fit(graph: Graph, rows: Rows) -> int:
    """The most that the layers and both sides have room for, beside the last position's own."""
    sizes, (near, far) = attention_sizes(graph), _near_and_far(graph, rows)
    for queries in range(min(sizes.most_queries, len(near) - 2), -1, -1):
        # Under a causal mask, only the far patches before the first query are seen by all queries.
        seen = bisect_left(far, near[-queries - 2]) if sizes.keys.causal else len(far)
        if seen >= 2 * queries + 2:
            return queries
    raise Rejected("a side has too few patches")


def _by_template_counts(graph: Graph) -> int:
    """Without positions, the far side's Gram matrix is linear in how often each template comes there."""
    sizes = attention_sizes(graph)
    require(has_one_gram_matrix(graph), "the attention is unshared or causal")
    require(not sizes.keys.positions, "the network learns positions")
    return INTEGERS.multisets(sizes.templates, sizes.degree(sizes.layers))


def _by_gram(graph: Graph, shift: int, real: bool) -> int:
    """The score is a polynomial in the Gram matrix, which is a near part plus a far part."""
    sizes = attention_sizes(graph)
    require(has_one_gram_matrix(graph), "the attention is unshared or causal")
    degree = sizes.degree(sizes.layers)
    require(0 <= degree // 2 + shift <= degree, "the shift is past the degree")
    entries, last_patch = gram_dimensions(sizes)
    return sizes.rank_by_gram(entries, last_patch if real else min(last_patch, sizes.templates), shift)


def gram_dimensions(sizes: AttentionSizes[int]) -> tuple[int, int]:
    """The least dimensions of spaces that are known to hold a side's Gram matrix, and the last patch."""
    embedded = sizes.embedding_rank
    if not sizes.keys.positions:
        return sizes.gram_entries, embedded
    # The positions are constants, so they add only one dimension to what the embedding can move.
    moved = embedded * sizes.width - comb(embedded, 2)
    return min(sizes.gram_entries, moved + 1), min(sizes.width, embedded + 1)


def attention_sizes(graph: Graph) -> AttentionSizes[int]:
    require(is_attention(graph), "this is not an attention network without an output activation")
    net = graph.net
    return AttentionSizes(INTEGERS, net.architecture.keys, net.templates, net.channels[0], len(net.channels))


def _near_and_far(graph: Graph, rows: Rows) -> tuple[Rows, Rows]:
    columns = columns_of(graph.size, rows)
    return (rows, columns) if graph.size - 1 in rows else (columns, rows)
