"""Is an activation-pooling operator associative and commutative, as the tensor form needs?"""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from itertools import product
from typing import Any

from expressive.analysis.result import Result
from expressive.checker.exact import Number, simplest
from expressive.checker.operators.operator import Operator
from expressive.checker.operators.terms import ON_NUMBERS, Term, compute
from expressive.errors import ExpressiveError
from expressive.search.violations import POOLING_LAWS, violation

# The two sides of each law, and the number of arguments.
_SIDES: dict[str, tuple[Callable[..., tuple[Number, Number]], int]] = {
    "associative": (lambda g, a, b, c: (g(g(a, b), c), g(a, g(b, c))), 3),
    "commutative": (lambda g, a, b: (g(a, b), g(b, a)), 2),
}
_SMALL = (0, 1, -1, 2, -2)


@dataclass(frozen=True)
class Violation:
    """At these `numbers`, the law's two sides are `left` and `right`."""

    numbers: tuple[Number, ...]
    left: Number
    right: Number


@dataclass(frozen=True)
class OperatorLaws(Result):
    """The laws of g(a, b) = P(s(a), s(b)), and the properties of s and of P that theorems use."""

    activation: str
    pooling: str
    associative: bool
    commutative: bool
    violations: dict[str, Violation]
    activation_properties: tuple[str, ...]
    pooling_properties: tuple[str, ...]


def operator_laws(activation: Operator, pooling: Operator) -> OperatorLaws:
    if pooling.name == "none":
        raise ExpressiveError("pooling none pools nothing, so it has no laws.")
    g = _substitute(pooling.term, {name: _substitute(activation.term, {"z": name}) for name in "ab"})
    g = ("mul", Fraction(1, 2), g) if pooling.averaged else g
    violations = {law: found for law in _SIDES if (found := _violation(law, g))}
    # An average is stored as a sum with a divisor, and only the sum is associative.
    properties = pooling.properties - {"associative"} if pooling.averaged else pooling.properties
    return OperatorLaws(
        activation=activation.name,
        pooling=pooling.name,
        associative="associative" not in violations,
        commutative="commutative" not in violations,
        violations=violations,
        activation_properties=tuple(sorted(activation.properties)),
        pooling_properties=tuple(sorted(properties)),
    )


def _substitute(term: Term, values: dict[str, Term]) -> Term:
    if isinstance(term, tuple):
        return term[0], _substitute(term[1], values), _substitute(term[2], values)
    return values[term] if isinstance(term, str) else term


def _violation(law: str, term: Term) -> Violation | None:
    """Small integers if some break the law, and else z3's numbers. Either are replayed exactly."""
    sides, count = _SIDES[law]

    def g(a: Any, b: Any) -> Any:
        return compute(term, {"a": a, "b": b}, ON_NUMBERS, simplest)

    def broken(numbers: tuple[Number, ...]) -> Violation | None:
        left, right = sides(g, *numbers[:count])
        return Violation(numbers[:count], left, right) if left != right else None

    if small := next(filter(None, map(broken, product(_SMALL, repeat=count))), None):
        return small
    numbers = violation(POOLING_LAWS[law], term)
    if numbers is not None and not broken(numbers):
        raise ExpressiveError(f"the operator is not {law}, but no rational numbers that show it were found.")
    return None if numbers is None else broken(numbers)
