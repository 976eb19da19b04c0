"""The properties of an operator, decided over the reals by z3."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

import z3

from expressive.errors import ExpressiveError
from expressive.inputs.expression import Term, compute

Law = Callable[..., Any]

# Each law takes the operator and three real variables.
ACTIVATION_LAWS: dict[str, Law] = {
    "identity": lambda s, a, b, c: s(a) == a,
    "fixes_positives": lambda s, a, b, c: z3.Implies(a >= 0, s(a) == a),
    "kills_negatives": lambda s, a, b, c: z3.Implies(a <= 0, s(a) == 0),
    # For a continuous piecewise polynomial, doubling implies every other positive factor.
    "homogeneous": lambda s, a, b, c: s(2 * a) == 2 * s(a),
    "affine": lambda s, a, b, c: 2 * s(a) == s(a - b) + s(a + b),
    "monotone": lambda s, a, b, c: z3.Implies(a <= b, s(a) <= s(b)),
}
POOLING_LAWS: dict[str, Law] = {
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

_OPERATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "add": lambda a, b: a + b,
    "mul": lambda a, b: a * b,
    "max": lambda a, b: z3.If(a >= b, a, b),
    "min": lambda a, b: z3.If(a >= b, b, a),
}


def as_function(term: Term, context: Any) -> Callable[..., Any]:
    """The term as a function of z3 reals: of one for an activation, of two for a pooling."""

    def apply(*values: Any) -> Any:
        named = dict(zip("z" if len(values) == 1 else "ab", values))
        return compute(term, named, _OPERATIONS, lambda number: z3.RealVal(str(number), context))

    return apply


def violation(law: Law, term: Term) -> tuple[Fraction, ...] | None:
    """Three numbers that break the law, or None when it holds for all reals."""
    context = z3.Context()  # The shared one must not be used from two threads.
    variables = z3.Reals("a b c", context)
    solver = z3.Solver(ctx=context)
    solver.set(timeout=10_000)
    solver.add(z3.Not(law(as_function(term, context), *variables)))
    answer = solver.check()
    if answer == z3.unknown:
        raise ExpressiveError("the operator is too involved: its laws could not be decided in 10 seconds.")
    if answer == z3.unsat:
        return None
    values = [solver.model().eval(variable, model_completion=True) for variable in variables]
    return tuple((v.approx(30) if z3.is_algebraic_value(v) else v).as_fraction() for v in values)


def derive(term: Term, arity: int) -> frozenset[str]:
    """The names of the laws that an activation (arity 1) or a pooling (arity 2) obeys."""
    laws = ACTIVATION_LAWS if arity == 1 else POOLING_LAWS
    return frozenset(name for name, law in laws.items() if violation(law, term) is None)
