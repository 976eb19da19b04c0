"""Bounds on the largest rank of recurrent, attention and graph networks."""

from collections.abc import Iterator, Sequence

from ...description.architectures.cells import Cell
from ...description.architectures.layer_list import INPUT, LayerTable
from ...graph.graph import Graph
from ...graph.partition import Rows, columns_of
from ...operators.degrees import Degrees, of_operator
from ...operators.operator import POOLINGS
from ...rules.closed_form import (
    AttentionSizes,
    has_one_gram_matrix,
    is_attention,
    is_product_recurrence,
    rank_by_multisets,
)
from ...rules.monomials import score_polynomial
from ..family import LayeredFamily
from ..terms import ONE, L, M, Term, apply, minimum, product
from ..widths import FIRST, LEAST, MOST, WidthNames
from .fact import BEST, COLUMNS, ROWS, SHORTER, TERMS, TWO_SIDES, WALK_INDEX, CitedFact, multisets
from .hypotheses import has_any_bias, is_graph_network, is_linear_product, is_pooled_recurrence

_MOST_FACTORS = 6


def layered_facts(family: LayeredFamily, widths: WidthNames) -> Iterator[CitedFact]:
    graph = family.sample
    if is_attention(graph):
        yield from _attention(family)
        return
    if is_graph_network(family) and is_linear_product(family) and not has_any_bias(family):
        reason = (
            "Unroll the network into a tree with a node for each walk, and cut the root and each node whose "
            "vertex has a neighbour on the other side. Their number at least doubles from layer to layer."
        )
        yield CitedFact(BEST <= MOST ** (Term(2) * WALK_INDEX + 1), "facts", reason)
    if family.rows == "left-right":
        yield from _affine_state(family)
        if is_product_recurrence(graph):
            yield from _product_recurrence(family, widths)
    if graph.is_polynomial and family.depth and family.given_rows:
        yield from _counted(graph, family.given_rows)


def _product_recurrence(family: LayeredFamily, widths: WidthNames) -> Iterator[CitedFact]:
    """The rows are the early steps, and the columns the late ones."""
    reason = "One layer counts the templates of the early steps, and the next one tells the counts apart."
    lower = rank_by_multisets(TERMS, M, LEAST, ROWS)
    yield CitedFact(BEST >= lower, "closed_form", reason, (L >= 2, *TWO_SIDES))
    used = minimum(M, LEAST)
    reason += " Each channel of the top layer that is put to use takes one early step."
    lower = used * rank_by_multisets(TERMS, M, LEAST, ROWS - used)
    yield CitedFact(BEST >= lower, "closed_form", reason, (L >= 2, used <= ROWS))
    if not is_linear_product(family) or has_any_bias(family):
        return
    reason = (
        "The score is a polynomial in the states that the early steps leave, with the degree "
        "comb(J + k - 1, k) in the state that is k layers below the top. Count its monomials."
    )
    if family.depth and family.depth <= _MOST_FACTORS:
        degrees = [multisets(COLUMNS, Term(below)) if below else ONE for below in range(family.depth)]
        from_the_top = [Term(widths.at_most(layer)) for layer in reversed(range(family.depth))]
        upper = product(*map(multisets, from_the_top, degrees))
    else:
        upper = multisets(L * MOST, apply("comb", COLUMNS + L - 1, L - 1))
    yield CitedFact(BEST <= upper, "facts", reason, TWO_SIDES)


def _affine_state(family: LayeredFamily) -> Iterator[CitedFact]:
    """If a step is affine in the state, the score is affine in the state that the early steps leave."""
    architecture = family.network.architecture
    if isinstance(architecture, Cell) and family.sample.is_polynomial:
        tables = _affine_tables_of_state(architecture.cells[0].tables)
    else:
        is_affine = family.activation.has("affine") and family.pooling.has("multilinear")
        tables = 1 if is_pooled_recurrence(family) and is_affine else None
    if tables is not None:
        reason = (
            "Each late step is an affine map of the state. So the score is an affine function of the state "
            "that the early steps leave, with coefficients that depend only on the late steps."
        )
        yield CitedFact(BEST <= Term(tables) * FIRST + 1, "facts", reason, (L <= 1,))


def _affine_tables_of_state(tables: Sequence[LayerTable]) -> int | None:
    """How many tables are read at the step before, if they and the last table are affine in those.

    The tables are polynomial. A kernel, with or without a bias, does not raise a degree.
    """
    variable = Degrees.of_variable(0, groups=1)
    degrees = {INPUT: Degrees.of_constant(groups=1)}
    state: set[int] = set()
    for place, table in enumerate(tables):
        sources = list(zip(table.feed.sources, table.feed.steps_back))
        state.update(source for source, steps_back in sources if steps_back)
        read = [variable if steps_back else degrees[source] for source, steps_back in sources]
        joined = of_operator(POOLINGS[table.feed.join], read) if table.feed.join else read[0]
        degrees[place] = of_operator(table.layer.activation, [joined])
    scored = len(tables) - 1
    return len(state) if all(degrees[place].most[0] <= 1 for place in (*state, scored)) else None


def _attention(family: LayeredFamily) -> Iterator[CitedFact]:
    keys = family.network.architecture.keys
    sizes = AttentionSizes(TERMS, keys, M, FIRST, Term(family.depth) if family.depth else L)
    if has_one_gram_matrix(family.sample):
        reason = (
            "The score is linear in the last patch, and has the degree (3**L - 1)/2 in the Gram matrix of "
            "the embedded patches. That is a sum of one part for each side. Count the monomials of each part."
        )
        upper = sizes.rank_by_gram(sizes.gram_entries, minimum(M, FIRST))
        yield CitedFact(BEST <= upper, "closed_form", reason)
        if not keys.positions:
            reason = "The score has the degree (3**L - 1)/2 in the counts of the templates on one side."
            yield CitedFact(BEST <= multisets(M, sizes.degree(sizes.layers)), "closed_form", reason)
    reason = (
        "The score is a function of the side with the last patch, plus a term that is linear in that patch's "
        "embedding, with coefficients that depend on the other side."
    )
    yield CitedFact(BEST <= minimum(M, FIRST) + 1, "facts", reason, (L <= 1,))
    reason = "Let the score count the patches that show the same template as the last one."
    yield CitedFact(BEST >= sizes.embedding_rank, "closed_form", reason, (L <= 1, *TWO_SIDES))
    if not keys.causal:
        reason = "Each layer multiplies the answers to more queries about the templates of the other side."
        queries = minimum(sizes.most_queries, SHORTER // 2 - 1)
        yield CitedFact(BEST >= sizes.rank_by_queries(queries), "closed_form", reason, (SHORTER >= 2,))


def _counted(graph: Graph, rows: Rows) -> Iterator[CitedFact]:
    """On a given wiring, the degrees do not depend on the widths. The frontier is grouped by its layers."""
    if len(rows) == graph.size:
        return
    reason = "The score is a polynomial in the channels that pass from one side. Count its monomials."
    for side in (rows, columns_of(graph.size, rows)):
        factors = []
        for owners, least, most in score_polynomial(graph, side, frontier=True).groups("layer"):
            variables = Term(len(owners)) * (M if owners[0].layer < 0 else MOST)
            if least < most:
                variables += 1  # One more variable makes up the degree of the lower monomials.
            factors.append(multisets(variables, Term(most)) if most else ONE)
        if len(factors) <= _MOST_FACTORS:
            yield CitedFact(BEST <= product(*factors), "monomials", reason)
