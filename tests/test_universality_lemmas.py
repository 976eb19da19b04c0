"""The algebraic steps of the proofs about universality, for all real numbers."""

from itertools import product
from math import prod

import pytest
import sympy
import z3

from expressive.checker.operators.operator import ACTIVATIONS, POOLINGS
from expressive.search.violations import as_function

a, b, c, height = z3.Reals("a b c height")
relu = as_function(ACTIVATIONS["relu"].term, a.ctx)
maximum = as_function(POOLINGS["max"].term, a.ctx)


def minimum(x, y):
    return -maximum(-x, -y)


def bit(x):
    return z3.Or(x == 0, x == 1)


def holds(claim, *hypotheses):
    solver = z3.Solver()
    solver.add(*hypotheses)
    assert solver.check() == z3.sat, "the hypotheses contradict each other"
    solver.add(z3.Not(claim))
    answer = solver.check()
    assert answer != z3.unknown
    return answer == z3.unsat


@pytest.mark.parametrize(("activation", "pooling"), [("linear", "product"), ("relu", "max"), ("relu", "sum")])
def test_the_three_operators_are_associative_and_commutative(activation, pooling):
    active, pool = (
        as_function(ACTIVATIONS[activation].term, a.ctx),
        as_function(POOLINGS[pooling].term, a.ctx),
    )

    def g(x, y):
        return pool(active(x), active(y))

    assert holds(z3.And(g(a, b) == g(b, a), g(g(a, b), c) == g(a, g(b, c))))


def test_a_gate_multiplies_a_value_by_an_indicator():
    given = (bit(b), a >= 0, a <= height)
    assert holds(minimum(a, height * b) == a * b, *given)
    assert holds(maximum(relu(height - a), relu(height - height * b)) == height - a * b, *given)
    assert not holds(minimum(a, height * b) == a * b, bit(b), a >= 0)


def test_the_additive_identity():
    f, h = sympy.Function("f"), sympy.Function("h")
    x, x2, y, y2 = sympy.symbols("x x2 y y2")

    def mixed(score):
        return sympy.expand(score(x, y) + score(x2, y2) - score(x, y2) - score(x2, y))

    assert mixed(lambda left, right: (f(left) + h(right)) / 2) == 0
    assert mixed(lambda left, right: int((left, right) == (x, y))) == 1


@pytest.mark.parametrize("size", [2, 3, 4])
def test_terms_that_each_miss_a_patch_have_no_mixed_difference(size):
    def score(x):
        return sum(sympy.Function(f"f{i}")(*x[:i], *x[i + 1 :]) for i in range(size))

    assert sum((-1) ** sum(x) * score(x) for x in product((0, 1), repeat=size)) == 0


def test_a_relu_turns_a_distance_into_a_match():
    distance = z3.Or(c == 0, c >= 1)
    assert holds(relu(a - (a - b) * c) == z3.If(c == 0, a, 0), distance, b <= 0, a > 0)
    assert holds(
        z3.And((a + b == 0) == (maximum(a, b) == 0), (a + b == 0) == z3.And(a == 0, b == 0)), a >= 0, b >= 0
    )


def test_a_kink_turns_distances_into_a_flag():
    s = z3.Real("s")  # The activation at -1.

    def lowered(distance):
        return z3.If(distance == 0, s, distance - 1)

    flag = z3.If(z3.And(a == 0, b == 0), 0, 1)
    distances = [z3.Or(d == 0, d >= 1) for d in (a, b)]
    claim = maximum(a, b) - maximum(lowered(a), lowered(b)) + s == (1 + s) * flag
    assert holds(claim, *distances, s <= 0) and not holds(claim, *distances)
    assert holds(a - lowered(a) + s == (1 + s) * z3.If(a == 0, 0, 1), *distances)


@pytest.mark.parametrize("size", [2, 3])
def test_the_corners_cancel_unless_every_position_matches(size):
    pooled, corners = sympy.Function("P"), list(product((0, 1), repeat=size))

    def signed(matches):
        return sum((-1) ** (size - sum(s)) * pooled(*(i * j for i, j in zip(s, matches))) for s in corners)

    for matches in corners:
        assert signed(matches) == prod(matches) * signed((1,) * size)
