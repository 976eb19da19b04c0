"""Numbers that break a law of an operator, found by z3."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

import z3

from expressive.checker.operators.terms import Term, compute
from expressive.errors import ExpressiveError

Law = Callable[..., Any]

# Each law takes the pooling and three real variables.
POOLING_LAWS: dict[str, Law] = {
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
