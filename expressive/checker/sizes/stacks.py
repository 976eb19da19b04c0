"""Recurrent, attention and graph networks of any size, and their bounds. See proofs/all_sizes.md."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial

from ..description.description import Description
from ..errors import require
from ..graph.graph import Graph, build
from ..graph.partition import columns_of
from ..rules.closed_form import (
    Arithmetic,
    AttentionSizes,
    has_one_gram_matrix,
    is_attention,
    is_product_recurrence,
    rank_by_multisets,
)
from ..rules.monomials import score_polynomial
from .family import Fact, Family, Sizes
from .terms import ONE, M, N, Term, apply, minimum, product

L, FIRST, LEAST, MOST = Term("L"), Term("r0"), Term("rmin"), Term("rmax")
TERMS: Arithmetic[Term] = Arithmetic(
    number=Term,
    minimum=minimum,
    power=lambda base, exponent: Term(base) ** exponent,
    binomial=partial(apply, "comb"),
    half=lambda even: even / 2,
)

_SIZES = {"kind", "patches", "templates", "channels", "shared"}
_KEYS = {
    "rnn": {"pooling", "activation", "bias"},
    "attention": {"heads", "positions", "causal", "embedding"},
    "gnn": {"pooling", "activation", "bias", "edges"},
}
_MOST_FACTORS = 6


class Stack(Family):
    """A family of one of these kinds. Its layers have a span of their own, and only its patches grow."""

    def require_rules(self) -> None:
        require(self.network["kind"] in _KEYS, "this kind of network has no rule for all sizes")
        self.require_keys(_SIZES | _KEYS[self.network["kind"]])
        lists = {key for key, value in self.network.items() if isinstance(value, list)}
        require(lists <= {"channels", "edges"}, "the layers are not all alike")
        can_grow = self.grows == "patches" and "edges" not in self.network
        require(self.layers and (self.grows is None or can_grow), "this key cannot grow")
        require(self.depth in (None, len(self.network["channels"])), "the channels do not match the layers")

    def changed(self, changes: Mapping[str, object]) -> Family:
        require(set(changes) <= {"rows", "shared"}, "this key has no rule for all sizes")
        return super().changed(changes)

    @property
    def shape_name(self) -> str:
        return "stack"

    @property
    def depth(self) -> int | None:
        return self.layers.least if self.layers and self.layers.least == self.layers.most else None

    def member(self, size: int) -> Family:
        return replace(self, network={**self.network, "patches": size}, grows=None)

    @cached_property
    def sample(self) -> Graph:
        """The keys are printed as they stand, so they must be the resolved ones, with no default left out."""
        keys = (self.member(2) if self.grows else self).network
        net = Description(**keys)
        require(net.describe() == keys, "the keys of the family are not the resolved ones")
        return build(net)

    @property
    def is_tree(self) -> bool:
        return False


def stack_facts(rank: Term, sizes: Sizes) -> Iterator[Fact]:
    """Bounds on the largest rank, in the names of the claim language.

    A stored proof names facts by their place and their form, so neither may change.
    """
    family = sizes.family
    assert isinstance(family, Stack)
    if not sizes.has_two_sides:
        return
    halves = family.rows in ("left-right", "even-odd")
    if halves:
        yield Fact(rank <= M ** (N // 2), "rank")
    if is_attention(family.sample):
        yield from _attention(rank, family, halves and sizes.fewest_patches >= 4)
        return
    if agreeing := agreement(rank, sizes):
        yield agreeing
    if is_product_recurrence(family.sample) and family.rows == "left-right":
        yield from _recurrent(rank, family)
    if family.sample.is_polynomial and family.depth and not family.grows and family.rows != "all":
        yield from _counted(rank, family)


def agreement(rank: Term, sizes: Sizes) -> Fact | None:
    """Under products, identity matrices everywhere ask all patches to show one template."""
    sample = sizes.family.sample
    fits = (
        sizes.has_two_sides and sample.poolings_are("product") and sample.activations_are("fixes_positives")
    )
    return Fact(rank >= minimum(M, LEAST), "all_sizes") if fits else None


def _forms(variables: Term, degree: Term) -> Term:
    """The number of monomials of exactly this degree."""
    return variables if degree == ONE else TERMS.multisets(variables, degree)


def _recurrent(rank: Term, family: Stack) -> Iterator[Fact]:
    early, late = N // 2, apply("ceil", N / 2)
    if family.layers and family.layers.least > 1:
        yield Fact(rank >= rank_by_multisets(TERMS, M, LEAST, early), "closed_form")
    if not family.sample.activations_are("identity") or family.sample.has_bias:
        return
    if family.depth and family.depth <= _MOST_FACTORS:
        degrees = [_forms(late, Term(below)) if below else ONE for below in range(family.depth)]
        yield Fact(rank <= product(*(_forms(MOST, degree) for degree in degrees)), "all_sizes")
    else:
        yield Fact(rank <= _forms(L * MOST, apply("comb", late + L - 1, L - 1)), "all_sizes")


def _attention(rank: Term, family: Stack, has_long_sides: bool) -> Iterator[Fact]:
    keys = family.sample.net.architecture.keys
    sizes = AttentionSizes(TERMS, keys, M, FIRST, Term(family.depth) if family.depth else L)
    if has_one_gram_matrix(family.sample):
        yield Fact(rank <= sizes.rank_by_gram(sizes.gram_entries, minimum(M, FIRST)), "closed_form")
    if family.depth == 1:
        yield Fact(rank >= sizes.embedding_rank, "closed_form")
    elif has_long_sides and not keys.causal:
        # Each side has at least N//2 patches, which is room for N//4 - 1 queries.
        yield Fact(rank >= sizes.rank_by_queries(minimum(sizes.most_queries, N // 4 - 1)), "closed_form")


def _counted(rank: Term, family: Stack) -> Iterator[Fact]:
    """On a given wiring, the degrees do not depend on the widths. The frontier is grouped by its layers."""
    graph = family.sample
    rows = tuple(patch for patch, is_row in enumerate(family.sides(graph.shape)) if is_row)
    for side in (rows, columns_of(graph.size, rows)):
        factors = []
        for owners, least, most in score_polynomial(graph, side, frontier=True).groups("layer"):
            count = Term(len(owners)) * (M if owners[0].layer < 0 else MOST)
            factors.append(_forms(count if least == most else count + 1, Term(most)) if most else ONE)
        if len(factors) <= _MOST_FACTORS:
            yield Fact(rank <= product(*factors), "monomials")
