"""Numbers at which an operator g(a, b) is not associative, or not commutative."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import product
from operator import add, mul
from typing import TypeVar

import z3

from expressive.checker.exact import Number, simplest
from expressive.checker.operators.terms import ON_NUMBERS, OperatorTerm, compute
from expressive.errors import ExpressiveError

Value = TypeVar("Value")

_ARGUMENTS = {"associative": 3, "commutative": 2}  # How many numbers each law is about.
_SMALL: tuple[Number, ...] = (0, 1, -1, 2, -2)
_ON_REALS: dict[str, Callable[[z3.ArithRef, z3.ArithRef], z3.ArithRef]] = {
    "add": add,
    "mul": mul,
    "max": lambda a, b: z3.If(a >= b, a, b),
    "min": lambda a, b: z3.If(a >= b, b, a),
}


@dataclass(frozen=True)
class Violation:
    """At these `numbers`, the law's two sides are `left` and `right`."""

    numbers: tuple[Number, ...]
    left: Number
    right: Number


def find_violations(g: OperatorTerm) -> dict[str, Violation]:
    """One for each law that fails. z3 has proved the others for all real numbers."""
    found = {law: _violation(law, g) for law in _ARGUMENTS}
    return {law: violation for law, violation in found.items() if violation}


def _sides(law: str, g: Callable[[Value, Value], Value], *numbers: Value) -> tuple[Value, Value]:
    if law == "commutative":
        a, b = numbers
        return g(a, b), g(b, a)
    a, b, c = numbers
    return g(g(a, b), c), g(a, g(b, c))


def _violation(law: str, term: OperatorTerm) -> Violation | None:
    """Small integers if some break the law, and else z3's numbers. Either are tried in exact arithmetic."""

    @cache
    def g(a: Number, b: Number) -> Number:
        return compute(term, {"a": a, "b": b}, ON_NUMBERS, simplest)

    for numbers in product(_SMALL, repeat=_ARGUMENTS[law]):
        left, right = _sides(law, g, *numbers)
        if left != right:
            return Violation(numbers, left, right)
    solution = _solve(law, term)
    if solution is None:
        return None
    left, right = _sides(law, g, *solution)
    if left == right:
        raise ExpressiveError(f"the operator is not {law}, but no rational numbers that show it were found.")
    return Violation(solution, left, right)


def as_function(term: OperatorTerm, context: z3.Context) -> Callable[..., z3.ArithRef]:
    """The term as a function of z3 reals: of one for an activation, of two for a pooling."""

    def apply(*values: z3.ArithRef) -> z3.ArithRef:
        named = dict(zip("z" if len(values) == 1 else "ab", values))
        return compute(term, named, _ON_REALS, lambda number: z3.RealVal(str(number), context))

    return apply


def _solve(law: str, term: OperatorTerm) -> tuple[Number, ...] | None:
    """Numbers that break the law, rounded if they are irrational, or None if it holds for all reals."""
    context = z3.Context()  # The shared one must not be used from two threads.
    variables = z3.Reals("a b c", context)[: _ARGUMENTS[law]]
    left, right = _sides(law, as_function(term, context), *variables)
    solver = z3.Solver(ctx=context)
    solver.set(timeout=10_000)
    solver.add(z3.Not(left == right))
    answer = solver.check()
    if answer == z3.unknown:
        raise ExpressiveError("the operator is too involved: its laws could not be decided in 10 seconds.")
    if answer == z3.unsat:
        return None
    values = [solver.model().eval(variable, model_completion=True) for variable in variables]
    rationals = [value.approx(30) if z3.is_algebraic_value(value) else value for value in values]
    return tuple(value.as_fraction() for value in rationals)
