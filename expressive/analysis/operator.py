"""Is an activation-pooling operator associative and commutative, as the tensor form needs?"""

from dataclasses import dataclass
from fractions import Fraction

from expressive.analysis.result import Result
from expressive.checker.operators.operator import Operator
from expressive.checker.operators.terms import OperatorTerm
from expressive.errors import ExpressiveError
from expressive.search.violations import Violation, find_violations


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
    activated = {variable: _substitute(activation.term, {"z": variable}) for variable in ("a", "b")}
    g = _substitute(pooling.term, activated)
    violations = find_violations(("mul", Fraction(1, 2), g) if pooling.averaged else g)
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


def _substitute(term: OperatorTerm, values: dict[str, OperatorTerm]) -> OperatorTerm:
    if isinstance(term, tuple):
        return term[0], _substitute(term[1], values), _substitute(term[2], values)
    return values[term] if isinstance(term, str) else term
