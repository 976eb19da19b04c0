"""Bounds on the largest rank of recurrent, attention and graph networks. See proofs/all_sizes.md."""

from collections.abc import Iterator, Sequence
from functools import partial

from ..description.architectures.cells import Cell
from ..description.architectures.layer_list import INPUT, LayerTable
from ..graph.partition import columns_of
from ..operators.degrees import Degrees, of_operator
from ..operators.operator import POOLINGS
from ..rules.closed_form import (
    Arithmetic,
    AttentionSizes,
    has_one_gram_matrix,
    is_attention,
    is_product_recurrence,
    rank_by_multisets,
)
from ..rules.monomials import score_polynomial
from .family import LayeredFamily, NetworkFamily
from .members import Members
from .terms import ONE, L, M, N, Term, apply, minimum, product
from .theorems import CitedFact
from .widths import LEAST, MOST

_FIRST = Term("r0")
_MOST_FACTORS = 6
_TERMS: Arithmetic[Term] = Arithmetic(
    number=Term,
    minimum=minimum,
    power=lambda base, exponent: Term(base) ** exponent,
    binomial=partial(apply, "comb"),
    half=lambda even: even / 2,
)


def layered_facts(rank: Term, members: Members[LayeredFamily]) -> Iterator[CitedFact]:
    """All the bounds, in the names of the claim language."""
    family = members.family
    if not members.has_two_sides:
        return
    is_balanced = family.rows in ("left-right", "even-odd")
    if is_balanced:
        yield CitedFact(rank <= M ** (N // 2), "rank")
    if is_attention(family.sample):
        yield from _attention(rank, family, has_long_sides=is_balanced and members.fewest_patches >= 4)
        return
    architecture = family.network.architecture
    if not isinstance(architecture, Cell):
        yield from agreement(rank, members)
    elif family.depth == 1 and family.rows == "left-right" and family.sample.is_polynomial:
        yield from _affine_state(rank, architecture.cells[0].tables)
    if is_product_recurrence(family.sample) and family.rows == "left-right":
        yield from _recurrent(rank, family)
    if family.sample.is_polynomial and family.depth and not family.grows and family.rows != "all":
        yield from _counted(rank, family)


def agreement(rank: Term, members: Members[NetworkFamily]) -> Iterator[CitedFact]:
    """Under products, identity matrices everywhere ask all patches to show one template."""
    sample = members.family.sample
    if members.has_two_sides and sample.poolings_are("product") and sample.activations_are("fixes_positives"):
        yield CitedFact(rank >= minimum(M, LEAST), "all_sizes")


def _monomials(variables: Term, degree: Term) -> Term:
    """The number of monomials of exactly this degree."""
    return variables if degree == ONE else _TERMS.multisets(variables, degree)


def _recurrent(rank: Term, family: LayeredFamily) -> Iterator[CitedFact]:
    """The rows are the early steps, and the columns the late ones."""
    early, late = N // 2, apply("ceil", N / 2)
    if family.layers.least > 1:
        yield CitedFact(rank >= rank_by_multisets(_TERMS, M, LEAST, early), "closed_form")
    if not family.sample.activations_are("identity") or family.sample.has_bias:
        return
    if family.depth and family.depth <= _MOST_FACTORS:
        degrees = [_monomials(late, Term(below)) if below else ONE for below in range(family.depth)]
        yield CitedFact(rank <= product(*(_monomials(MOST, degree) for degree in degrees)), "all_sizes")
    else:
        yield CitedFact(rank <= _monomials(L * MOST, apply("comb", late + L - 1, L - 1)), "all_sizes")


def _affine_state(rank: Term, tables: Sequence[LayerTable]) -> Iterator[CitedFact]:
    """If a step is affine in the state, the score is affine in the state that the early steps leave.

    The polynomial `tables` are the only layer, and all have its width. The state is those that are read at
    the step before. A kernel, with or without a bias, does not raise a degree.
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
    if all(degrees[place].most[0] <= 1 for place in (*state, scored)):
        yield CitedFact(rank <= Term(len(state)) * _FIRST + 1, "all_sizes")


def _attention(rank: Term, family: LayeredFamily, has_long_sides: bool) -> Iterator[CitedFact]:
    keys = family.network.architecture.keys
    sizes = AttentionSizes(_TERMS, keys, M, _FIRST, Term(family.depth) if family.depth else L)
    if has_one_gram_matrix(family.sample):
        yield CitedFact(rank <= sizes.rank_by_gram(sizes.gram_entries, minimum(M, _FIRST)), "closed_form")
    if family.depth == 1:
        yield CitedFact(rank >= sizes.embedding_rank, "closed_form")
    elif has_long_sides and not keys.causal:
        # Each side has at least N//2 patches, which is room for N//4 - 1 queries.
        queries = minimum(sizes.most_queries, N // 4 - 1)
        yield CitedFact(rank >= sizes.rank_by_queries(queries), "closed_form")


def _counted(rank: Term, family: LayeredFamily) -> Iterator[CitedFact]:
    """On a given wiring, the degrees do not depend on the widths. The frontier is grouped by its layers."""
    graph = family.sample
    rows = tuple(patch for patch, is_row in enumerate(family.sides(graph.shape)) if is_row)
    for side in (rows, columns_of(graph.size, rows)):
        factors = []
        for owners, least, most in score_polynomial(graph, side, frontier=True).groups("layer"):
            variables = Term(len(owners)) * (M if owners[0].layer < 0 else MOST)
            if least < most:
                variables += 1  # One more variable makes up the degree of the lower monomials.
            factors.append(_monomials(variables, Term(most)) if most else ONE)
        if len(factors) <= _MOST_FACTORS:
            yield CitedFact(rank <= product(*factors), "monomials")
