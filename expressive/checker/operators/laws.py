"""The laws that theorems ask of an operator, and the procedure that decides them for all real arguments.

An activation s(z) may be
    identity          s(z) = z
    fixes_positives   s(z) = z for z >= 0
    kills_negatives   s(z) = 0 for z <= 0
    homogeneous       s(cz) = c s(z) for c >= 0
    affine, monotone
A pooling P(a, b) may be
    product, maximum, minimum, additive   ab, max(a, b), min(a, b) or a + b
    multilinear                           affine in each argument
    selects                               always a or b
    monotone, commutative, associative
"""

import operator
from collections.abc import Callable
from functools import lru_cache, partial

from .piecewise import Piecewise
from .terms import OperatorTerm, compute

_OPERATIONS: dict[str, Callable[[Piecewise, Piecewise], Piecewise]] = {
    "add": operator.add,
    "mul": operator.mul,
    "max": Piecewise.maximum,
    "min": Piecewise.minimum,
}
Function = Callable[..., Piecewise]

a, b, c = map(Piecewise.variable, "abc")
zero, one, two = map(Piecewise.constant, (0, 1, 2))


def _is_affine(function: Function, x: Piecewise) -> bool:
    return function(x).equals(function(zero) + (function(one) - function(zero)) * x)


ACTIVATION_LAWS: dict[str, Callable[[Function], bool]] = {
    "identity": lambda s: s(a).equals(a),
    "fixes_positives": lambda s: s(a.maximum(zero)).equals(a.maximum(zero)),
    "kills_negatives": lambda s: s(a.minimum(zero)).equals(zero),
    # For a continuous piecewise polynomial, doubling implies every other positive factor.
    "homogeneous": lambda s: s(two * a).equals(two * s(a)),
    "affine": lambda s: _is_affine(s, a),
    "monotone": lambda s: s(a).never_decreases("a"),
}
POOLING_LAWS: dict[str, Callable[[Function], bool]] = {
    "product": lambda p: p(a, b).equals(a * b),
    "maximum": lambda p: p(a, b).equals(a.maximum(b)),
    "minimum": lambda p: p(a, b).equals(a.minimum(b)),
    "additive": lambda p: p(a, b).equals(a + b),
    "multilinear": lambda p: _is_affine(lambda x: p(x, b), a) and _is_affine(lambda x: p(a, x), b),
    "selects": lambda p: ((p(a, b) - a) * (p(a, b) - b)).equals(zero),
    "monotone": lambda p: p(a, b).never_decreases("a") and p(a, b).never_decreases("b"),
    "commutative": lambda p: p(a, b).equals(p(b, a)),
    "associative": lambda p: p(p(a, b), c).equals(p(a, p(b, c))),
}


def laws_of(variables: tuple[str, ...]) -> dict[str, Callable[[Function], bool]]:
    """The laws that an operator in these variables may obey."""
    return ACTIVATION_LAWS if variables == ("z",) else POOLING_LAWS


@lru_cache(maxsize=4096)
def obeys(term: OperatorTerm, variables: tuple[str, ...], law: str) -> bool:
    return laws_of(variables)[law](partial(applied, term, variables))


def are_equal(one: OperatorTerm, other: OperatorTerm, variables: tuple[str, ...]) -> bool:
    return applied(one, variables, a, b).equals(applied(other, variables, a, b))


def applied(term: OperatorTerm, variables: tuple[str, ...], *arguments: Piecewise) -> Piecewise:
    """The term as a piecewise polynomial of its arguments."""
    return compute(term, dict(zip(variables, arguments)), _OPERATIONS, Piecewise.constant)
