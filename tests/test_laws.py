"""The checker decides an operator's laws by its own procedure. z3 is the second opinion."""

import random
from fractions import Fraction

import brute
import pytest
import sympy
import z3

from expressive import ExpressiveError
from expressive.inputs import operators

ACTIVATION_LAWS = {
    "identity": lambda s, a, b, c: s(a) == a,
    "fixes_positives": lambda s, a, b, c: z3.Implies(a >= 0, s(a) == a),
    "kills_negatives": lambda s, a, b, c: z3.Implies(a <= 0, s(a) == 0),
    "homogeneous": lambda s, a, b, c: z3.Implies(c >= 0, s(c * a) == c * s(a)),
    "affine": lambda s, a, b, c: 2 * s(a) == s(a - b) + s(a + b),
    "monotone": lambda s, a, b, c: z3.Implies(a <= b, s(a) <= s(b)),
}
POOLING_LAWS = {
    "product": lambda p, a, b, c: p(a, b) == a * b,
    "maximum": lambda p, a, b, c: p(a, b) == z3.If(a >= b, a, b),
    "minimum": lambda p, a, b, c: p(a, b) == z3.If(a >= b, b, a),
    "additive": lambda p, a, b, c: p(a, b) == a + b,
    "multilinear": lambda p, a, b, c: z3.And(
        2 * p(a, b) == p(a - c, b) + p(a + c, b), 2 * p(a, b) == p(a, b - c) + p(a, b + c)
    ),
    "selects": lambda p, a, b, c: z3.Or(p(a, b) == a, p(a, b) == b),
    "monotone": lambda p, a, b, c: z3.Implies(a <= b, z3.And(p(a, c) <= p(b, c), p(c, a) <= p(c, b))),
    "commutative": lambda p, a, b, c: p(a, b) == p(b, a),
    "associative": lambda p, a, b, c: p(p(a, b), c) == p(a, p(b, c)),
}
IN_Z3 = {
    "max": lambda x, y: z3.If(x >= y, x, y),
    "min": lambda x, y: z3.If(x >= y, y, x),
    "abs": lambda x: z3.If(x >= 0, x, -x),
    "relu": lambda x: z3.If(x >= 0, x, 0),
}
ACTIVATIONS = ["linear", "relu", "max(z, z/10)", "z*z", "z*z*z", "z*z*z - z", "(z - 1)*(z - 1)*(z - 1) + z*z"]
POOLINGS = ["product", "max", "sum", "a + b + a*b", "(a + b + abs(a - b)) / 2", "(a + b)*(a + b)*(a + b)"]
POOLINGS += [
    "a*a*a + a*b*b + a*a*b + b*b*b",
    "(a - b)*(a - b)*(a - b) + 9*b",
    "max(min(a, b), min(max(a, b), 0))",
]


def laws_by_z3(text, variables):
    """The text is Python, so z3 reads it without any code of the package."""

    def function(*values):
        return eval(brute.OPERATORS.get(text, text), IN_Z3 | dict(zip(variables, values))) + 0 * values[0]

    found = set()
    for name, law in (ACTIVATION_LAWS if variables == "z" else POOLING_LAWS).items():
        solver = z3.Solver()
        solver.add(z3.Not(law(function, *z3.Reals("a b c"))))
        answer = solver.check()
        assert answer != z3.unknown
        found |= {name} if answer == z3.unsat else set()
    return found


def random_expression(rng, variables, depth):
    if depth == 0:
        variable = rng.choice(variables)
        return rng.choice([variable, variable, f"(2*{variable})", f"({variable} + 1)", f"(0*{variable})"])
    forms = ["({} + {})", "({} - {})", "({} * {})", "max({}, {})", "min({}, {})", "abs({})", "relu({})", "{}"]
    return rng.choice(forms).format(*(random_expression(rng, variables, depth - 1) for _ in "ab"))


@pytest.mark.parametrize(("variables", "known"), [("z", ACTIVATIONS), ("ab", POOLINGS)])
def test_it_decides_the_laws_as_z3_does(variables, known):
    rng, seen = random.Random(variables), set()
    for text in known + [random_expression(rng, variables, 2) for _ in range(60)]:
        try:
            operator = (operators.activation if variables == "z" else operators.pooling)(text)
        except ExpressiveError:
            assert text not in known
            continue
        point = [Fraction(rng.randint(-9, 9), 4) for _ in variables]
        assert brute._number(operator(*point)) == brute._function(text, ", ".join(variables))(
            *map(brute._number, point)
        )
        assert operator.properties == laws_by_z3(text, variables), text
        seen |= operator.properties
    assert seen >= set(ACTIVATION_LAWS if variables == "z" else POOLING_LAWS) - {"minimum"}


def test_monotony_is_decided_where_a_slope_touches_zero():
    assert operators.pooling("(a + b)**7 + (a + 2*b)**5").has("monotone")
    assert not operators.pooling("(a + b)**7 + (a + 2*b)**5 - a/1000000").has("monotone")
    assert operators.activation("z**5/5 - 4*z**3/3 + 4*z").has("monotone")  # The slope is (z² - 2)².
    assert not operators.activation("z**5/5 - 4*z**3/3 + 3.999999*z").has("monotone")


def test_a_sympy_expression_is_an_operator():
    z, a, b = sympy.symbols("z a b")
    assert operators.activation(sympy.Max(z, 0)).rectifies
    assert operators.activation(sympy.Abs(z) / 2 + z / 2).rectifies
    assert operators.activation(sympy.tanh(z)).name == "tanh"
    assert operators.pooling(sympy.Min(a, b)).law == "minimum"
