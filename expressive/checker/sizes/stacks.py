"""Recurrent, attention and graph networks of any size, and their bounds. See proofs/all_sizes.md."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

from ..legacy.core.graph import Net
from ..legacy.core.lowering import lower
from ..legacy.core.reader import require
from ..legacy.rules.monomials import monomial_groups
from .family import Fact, Family, Sizes
from .terms import ONE, M, N, Term, apply, minimum, product

L, FIRST, LEAST, MOST = Term("L"), Term("r0"), Term("rmin"), Term("rmax")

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
        self.require_keys(_SIZES | _KEYS[self.network["kind"]])
        lists = {key for key, value in self.network.items() if isinstance(value, list)}
        require(lists <= {"channels", "edges"}, "the layers are not all alike")
        can_grow = self.grows == "patches" and "edges" not in self.network
        require(self.layers and (self.grows is None or can_grow), "this key cannot grow")
        require(self.depth in (None, len(self.network["channels"])), "the channels do not match the layers")

    def changed(self, changes: Mapping[str, Any]) -> Family:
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
    def sample(self) -> Net:
        return lower(dict((self.member(2) if self.grows else self).network))

    @property
    def is_tree(self) -> bool:
        return False


def stack_facts(rank: Term, sizes: Sizes) -> Iterator[Fact]:
    """Bounds on the largest rank, in the names of the claim language."""
    family = sizes.family
    if not sizes.has_two_sides:
        return
    halves = family.rows in ("left-right", "even-odd")
    if halves:
        yield Fact(rank <= M ** (N // 2), "rank")
    if family.network["kind"] == "attention":
        yield from _attention(rank, family, halves and sizes.fewest_patches >= 4)
        return
    sample = family.sample
    if agreeing := agreement(rank, sizes):
        yield agreeing
        if family.network["kind"] == "rnn" and family.rows == "left-right":
            yield from _recurrent(rank, family)
    if sample.is_polynomial and family.depth and not family.grows and family.rows != "all":
        yield from _counted(rank, family)


def agreement(rank: Term, sizes: Sizes) -> Fact | None:
    """Under products, identity matrices everywhere ask all patches to show one template."""
    sample = sizes.family.sample
    fits = (
        sizes.has_two_sides and sample.poolings_are("product") and sample.activations_are("fixes_positives")
    )
    return Fact(rank >= minimum(M, LEAST), "all_sizes") if fits else None


def _forms(variables: Term, degree: Term | int) -> Term:
    """The number of monomials of exactly this degree."""
    return variables if degree in (1, ONE) else apply("comb", variables + degree - 1, degree)


def _recurrent(rank: Term, family: Family) -> Iterator[Fact]:
    late = apply("ceil", N / 2)
    if family.layers and family.layers.least > 1:
        yield Fact(rank >= _forms(minimum(M, LEAST), N // 2), "multisets")
    if not family.sample.activations_are("identity") or family.sample.has_bias:
        return
    if family.depth and family.depth <= _MOST_FACTORS:
        degrees = [_forms(late, below) if below else ONE for below in range(family.depth)]
        yield Fact(rank <= product(*(_forms(MOST, degree) for degree in degrees)), "all_sizes")
    else:
        yield Fact(rank <= _forms(L * MOST, apply("comb", late + L - 1, L - 1)), "all_sizes")


def _attention(rank: Term, family: Family, has_long_sides: bool) -> Iterator[Fact]:
    keys = family.network
    embedded = minimum(M, FIRST, *([Term(keys["embedding"])] if "embedding" in keys else []))
    layers = Term(family.depth) if family.depth else L
    if keys["shared"] and not keys.get("causal"):
        spanned = FIRST if keys.get("positions", True) else embedded
        entries, degree = spanned * (spanned + 1) / 2, (Term(3) ** layers - 1) / 2
        far, near = (apply("comb", entries + part, entries) for part in (degree // 2, (degree - 1) // 2))
        yield Fact(rank <= far + minimum(M, FIRST) * near, "gram")
    if family.depth == 1:
        yield Fact(rank >= embedded, "queries")
    elif has_long_sides and not keys.get("causal"):
        letters = minimum(embedded // 2, (M - 1) // 2)
        queries = minimum((Term(3) ** (layers - 1) - 1) / 2, N // 4 - 1)
        yield Fact(rank >= (queries + 1) * apply("comb", letters + queries, queries + 1), "queries")


def _counted(rank: Term, family: Family) -> Iterator[Fact]:
    """On a given wiring, the degrees do not depend on the widths. The frontier is grouped by its layers."""
    net = family.sample
    rows = frozenset(patch for patch, is_row in enumerate(family.sides(net.shape)) if is_row)
    for side in (rows, frozenset(range(net.size)) - rows):
        factors = []
        for variables, least, most in monomial_groups(net, side, True, "layer"):
            count = Term(len(variables)) * (M if variables[0].layer < 0 else MOST)
            factors.append(_forms(count if least == most else count + 1, most) if most else ONE)
        if len(factors) <= _MOST_FACTORS:
            yield Fact(rank <= product(*factors), "monomials")
