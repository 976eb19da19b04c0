"""The rules that need no search: what they refuse, and that all sizes say no more than each size."""

import random
import runpy

import numpy as np
import pytest

import expressive
from expressive import Network, checker
from expressive.analysis.rank import rank_result
from expressive.analysis.real_inputs import real_upper
from expressive.analysis.result import certificate_of
from expressive.checker.description.architectures.attention import Attention
from expressive.checker.description.architectures.recurrent import Recurrent
from expressive.checker.description.architectures.table import KINDS
from expressive.checker.errors import Rejected
from expressive.checker.facts import Fact
from expressive.checker.graph.graph import build
from expressive.checker.proof import derive, prove
from expressive.checker.rules.closed_form import ClosedFormBound
from expressive.checker.rules.counting import Counting
from expressive.checker.rules.dimension import DimensionCount
from expressive.checker.rules.monomials import Monomials
from expressive.checker.sizes.family import LayeredFamily, SizeRange
from expressive.checker.sizes.terms import Term
from expressive.checker.sizes.theorems.layered import layered_facts
from expressive.checker.sizes.widths import WidthNames
from expressive.checker.statements.bound import Bounded
from expressive.checker.statements.quantities import Dimension
from expressive.claims.intervals import decide
from expressive.inputs.partition import read_rows
from expressive.search.bounds import Bracket, obvious
from expressive.search.closed_form import to_sympy
from expressive.search.dimension.counts import dimension_bound
from expressive.search.rank.closed_forms import gram_bound, multiset_bound, query_bound
from expressive.search.rank.strategies import structural_upper

Ring = runpy.run_path("examples/ring.py", run_name="expressive.checker.description.architectures.ring")[
    "Ring"
]

SMALL = {"patches": 6, "templates": 3, "channels": [2, 2]}
RNN = SMALL | {"kind": "rnn", "pooling": "product"}
ATTENTION = SMALL | {"kind": "attention", "positions": False}
HALF = (0, 1, 2)


def test_a_ring_gets_certified_upper_bounds(monkeypatch):
    """With one channel, the score is a sum of 8 products of neighbours, and two of them cross the border."""
    monkeypatch.setitem(KINDS, "ring", Ring)
    graph = build(Network(kind="ring", patches=8, templates=2, channels=1, pooling="product", shared=False))
    rows, nothing = (0, 1, 2, 3), obvious(graph, 0, "no rank is negative")
    on_grid = rank_result(graph, rows, Bracket(nothing, structural_upper(graph, rows)))
    on_reals = rank_result(graph, rows, Bracket(nothing, real_upper(graph, rows)), real=True)
    assert on_grid.upper == on_reals.upper == 4
    assert expressive.check(on_grid).valid and expressive.check(on_reals).valid
    weights = prove(dimension_bound(graph).facts, Bounded(Dimension(), 0, 17))
    assert checker.check(certificate_of(weights)).valid
    with pytest.raises(expressive.ExpressiveError, match="no rule for all sizes"):
        expressive.formula(kind="ring", pooling="product", rows="left-right")


def test_counting_does_not_trust_an_architecture_to_refuse_a_long_window(monkeypatch):
    class Careless(Ring):
        def wire(self, builder):
            builder.layer = 0
            mixed = builder.linear(builder.input.sites[:, None], 1)
            return builder.reduce(self.layers[0].pooling, mixed.sites, np.array([self.size]))

    monkeypatch.setitem(KINDS, "careless", Careless)
    net = Network(kind="careless", patches=6, templates=2, channels=1, pooling="a*b + 1")
    with pytest.raises(Rejected, match="not associative"):
        derive(build(net), Counting(HALF))


@pytest.mark.parametrize(
    ("parent", "keys", "theorem"), [(Recurrent, RNN, "multisets"), (Attention, ATTENTION, "gram")]
)
def test_a_closed_form_is_not_inherited(parent, keys, theorem, monkeypatch):
    monkeypatch.setitem(KINDS, "child", type("Child", (parent,), {}))
    derive(build(Network(**keys)), ClosedFormBound(HALF, theorem))
    with pytest.raises(Rejected, match="this is not"):
        derive(build(Network(**keys | {"kind": "child"})), ClosedFormBound(HALF, theorem))


@pytest.mark.parametrize(
    ("keys", "evidence", "reason"),
    [
        (RNN, Counting((-1,)), "out of range"),
        (RNN, Monomials((1, 1), False, True, "all"), "increasing order"),
        (RNN, Monomials((6,), True, True, "all"), "out of range"),
        (ATTENTION, ClosedFormBound((2, 1), "gram"), "increasing order"),
        (RNN | {"activation": "relu"}, Monomials(HALF, False, True, "all"), "not polynomial"),
        (RNN | {"activation": "relu"}, DimensionCount(), "not polynomial"),
        (RNN | {"channels": 2}, ClosedFormBound(HALF, "multisets"), "one layer"),
        (RNN | {"output_activation": "0*z"}, ClosedFormBound(HALF, "multisets"), "this is not"),
        (ATTENTION, ClosedFormBound(HALF, "gram", -3), "past the degree"),
        (ATTENTION, ClosedFormBound(HALF, "gram", 3), "past the degree"),
        (ATTENTION | {"causal": True}, ClosedFormBound(HALF, "real_gram"), "causal"),
        (ATTENTION | {"causal": True}, ClosedFormBound(HALF, "template_counts"), "causal"),
        (ATTENTION, ClosedFormBound((0,), "queries"), "too few patches"),
        (ATTENTION, ClosedFormBound((5,), "queries"), "too few patches"),
        (ATTENTION | {"causal": True}, ClosedFormBound((0, 4), "queries"), "too few patches"),
    ],
)
def test_a_hypothesis_that_fails_is_named(keys, evidence, reason):
    with pytest.raises(Rejected, match=reason):
        derive(build(Network(**keys)), evidence)


WIDE = {"kind": "attention", "patches": 20, "templates": 5, "channels": 4}
UNEVEN = {
    "patches": 9,
    "templates": 3,
    "window": [2, "global"],
    "pooling": ["max", "product"],
    "shared": True,
}
TEN = tuple(range(10))


@pytest.mark.parametrize(
    ("keys", "evidence", "rank"),
    [
        (WIDE | {"embedding": 2}, ClosedFormBound(TEN, "gram", 1), 9),  # n = 8, and no term is counted near.
        (WIDE | {"templates": 2}, ClosedFormBound(TEN, "real_gram"), 4),  # w = 3.
        (WIDE | {"templates": 2}, ClosedFormBound(TEN, "gram"), 3),  # w = M.
        (WIDE | {"layers": 3}, ClosedFormBound(TEN, "queries"), 30),  # n = 2, t = 4.
        (WIDE | {"layers": 3, "causal": True}, ClosedFormBound(TEN, "queries"), 20),  # n = 2, t = 3.
        (WIDE | {"layers": 2, "templates": 4}, ClosedFormBound(TEN, "queries"), 2),  # n = 1, t = 1.
        # The last two windows have 3 classes each, but differ in shape, so they are no twins.
        (UNEVEN | {"channels": [1, 20], "activation": "abs(z)"}, Counting((6, 7, 8)), 9),
    ],
)
def test_values_worked_out_from_the_proof_pages(keys, evidence, rank):
    """Brute force cannot tell these from a slightly stronger bound, which nothing proves."""
    assert [fact.rank for fact in derive(build(Network(**keys)), evidence).of(Fact)] == [rank]


def random_stack(rng):
    keys = {"patches": rng.randint(4, 40), "templates": rng.randint(1, 9)}
    keys["channels"] = [rng.randint(1, 9) for _ in range(rng.randint(1, 4))]
    if rng.random() < 0.3:
        return Network(kind="rnn", pooling="product", **keys)
    switches = {key: rng.random() < 0.7 for key in ("positions", "shared")}
    return Network(
        kind="attention", causal=rng.random() < 0.2, embedding=rng.choice([None, 3]), **switches, **keys
    )


def test_a_closed_form_for_all_sizes_says_no_more_than_the_rule_at_one_size():
    rng, any_size, compared = random.Random(0), SizeRange(1, None), 0
    for _ in range(60):
        net, partition = random_stack(rng), rng.choice(["left-right", "even-odd"])
        graph, rows, layers = build(net), read_rows(net, partition), len(net.channels)
        family = LayeredFamily(
            net, None, 1, any_size, (any_size,), False, partition, SizeRange(layers, layers)
        )
        sizes = {"M": net.templates, "r0": net.channels[0], "rmin": min(net.channels), "L": layers}
        sizes |= {"I": len(rows), "J": net.size - len(rows)}
        numbers = {name: Term(size) for name, size in sizes.items()}
        for fact in layered_facts(family, WidthNames.of(family, ())):
            formula = fact.formula
            if fact.page != "closed_form" or not all(
                decide(each.substitute(numbers), {}) for each in fact.given
            ):
                continue
            compared += 1
            value = int(to_sympy(formula.arguments[1].substitute(numbers)).doit())
            if formula.head == "LtE":
                assert gram_bound(graph, rows, 10**4).value <= value, net
            else:
                lower = multiset_bound(graph, rows) or query_bound(graph, rows)
                assert value <= (lower.value if lower else 0), net
    assert compared >= 50


def test_the_words_of_a_family_have_the_keys_that_it_leaves_out():
    certificate = expressive.formula(kind="rnn", pooling="product", layers=2, rows="left-right").certificate()
    [proof] = certificate["statement"]["families"]
    network = {key: value for key, value in proof["family"]["network"].items() if key != "activation"}
    certificate["statement"]["families"].append(proof | {"family": proof["family"] | {"network": network}})
    _, whole, short = checker.check(certificate).statement.splitlines()
    assert short == whole and "activation linear" in short
