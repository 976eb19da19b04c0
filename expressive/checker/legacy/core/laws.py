"""A decision procedure for the laws of activations and poolings.

A formula is piecewise polynomial and continuous, so it is zero everywhere exactly when its polynomial
is zero on each piece that has an interior. Fourier-Motzkin elimination finds those pieces.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import product
from typing import Any

from .meter import spend
from .reader import Number, require

Polynomial = dict[str, Any]  # A monomial is its variables in order: "aab" is a*a*b, and "" the constant.
Piece = tuple[list[Polynomial], Polynomial]  # Affine forms that are positive on the piece, and its value.


class Piecewise:
    """A continuous piecewise polynomial. Numbers mix with it."""

    def __init__(self, pieces: list[Piece]) -> None:
        self.pieces = pieces

    def pairs(self, other: Any) -> Iterator[tuple[list[Polynomial], Polynomial, Polynomial]]:
        for (here, p), (there, q) in product(self.pieces, piecewise(other).pieces):
            spend(50 * (len(p) + 1) * (len(q) + 1))
            if _has_interior(here + there):
                yield here + there, p, q

    def __add__(self, other: Any) -> "Piecewise":
        return Piecewise([(where, _combine(1, p, 1, q)) for where, p, q in self.pairs(other)])

    def __mul__(self, other: Any) -> "Piecewise":
        return Piecewise([(where, _multiply(p, q)) for where, p, q in self.pairs(other)])

    __radd__, __rmul__ = __add__, __mul__

    def maximum(self, other: Any) -> "Piecewise":
        pieces: list[Piece] = []
        for where, p, q in self.pairs(other):
            gap = _combine(1, p, -1, q)
            require(all(len(m) <= 1 for m in gap), "an operator is neither polynomial nor piecewise linear")
            pieces += [([*where, gap], p), ([*where, _combine(1, q, -1, p)], q)] if gap else [(where, p)]
        return Piecewise([piece for piece in pieces if _has_interior(piece[0])])


def variable(name: str) -> Piecewise:
    return Piecewise([([], {name: 1})])


def piecewise(value: Any) -> Piecewise:
    return value if isinstance(value, Piecewise) else Piecewise([([], {"": value} if value else {})])


def _combine(s: Number, p: Polynomial, t: Number, q: Polynomial) -> Polynomial:
    return {m: c for m in p | q if (c := s * p.get(m, 0) + t * q.get(m, 0))}


def _multiply(p: Polynomial, q: Polynomial) -> Polynomial:
    total: Counter[str] = Counter()
    for (m, c), (n, d) in product(p.items(), q.items()):
        total["".join(sorted(m + n))] += c * d
    return {m: c for m, c in total.items() if c}


def _has_interior(forms: list[Polynomial]) -> bool:
    for name in "abc":
        up, down = ([f for f in forms if sign * f.get(name, 0) > 0] for sign in (1, -1))
        spend(100 * len(up) * len(down))
        forms = [f for f in forms if name not in f]
        forms += [_combine(-g[name], f, f[name], g) for f, g in product(up, down)]
    return all(form.get("", 0) > 0 for form in forms)


def maximum(x: Any, y: Any) -> Any:
    """Of two numbers, or of values of any type that has a method `maximum`."""
    if hasattr(x, "maximum"):
        return x.maximum(y)
    return y.maximum(x) if hasattr(y, "maximum") else max(x, y)


def minimum(x: Any, y: Any) -> Any:
    return -1 * maximum(-1 * x, -1 * y)


def _rises(f: Any, a: Any, c: Any) -> Any:
    """Zero everywhere exactly when f never decreases."""
    if any(len(m) > 1 for _, p in piecewise(f(a)).pieces for m in p):
        return 1  # Monotonicity is only established for piecewise-linear formulas.
    return maximum(f(a) + -1 * f(maximum(a, c)), 0)


# Each law is a list of (left, right) pairs that must be equal.
LAWS: dict[str, Callable[..., list[tuple[Any, Any]]]] = {
    "identity": lambda s, a, b, c: [(s(a), a)],
    "fixes_positives": lambda s, a, b, c: [(s(maximum(a, 0)), maximum(a, 0))],
    "kills_negatives": lambda s, a, b, c: [(s(minimum(a, 0)), 0)],
    "homogeneous": lambda s, a, b, c: [(s(2 * a), 2 * s(a))],
    "affine": lambda s, a, b, c: [(s(a), s(0) + (s(1) + -1 * s(0)) * a)],
    "product": lambda p, a, b, c: [(p(a, b), a * b)],
    "maximum": lambda p, a, b, c: [(p(a, b), maximum(a, b))],
    "minimum": lambda p, a, b, c: [(p(a, b), minimum(a, b))],
    "additive": lambda p, a, b, c: [(p(a, b), a + b)],
    "multilinear": lambda p, a, b, c: [
        (p(a, b), p(0, b) + (p(1, b) + -1 * p(0, b)) * a),
        (p(a, b), p(a, 0) + (p(a, 1) + -1 * p(a, 0)) * b),
    ],
    "selects": lambda p, a, b, c: [((p(a, b) + -1 * a) * (p(a, b) + -1 * b), 0)],
    "commutative": lambda p, a, b, c: [(p(a, b), p(b, a))],
    "associative": lambda p, a, b, c: [(p(p(a, b), c), p(a, p(b, c)))],
}


def obeys(formula: Callable[..., Any], arguments: int, law: str) -> bool:
    """Whether a formula obeys one of the `LAWS`, or is "monotone", for all real arguments."""
    a, b, c = map(variable, "abc")
    if law == "monotone":
        sections = [formula] if arguments == 1 else [lambda x: formula(x, b), lambda x: formula(b, x)]
        pairs = [(_rises(section, a, c), 0) for section in sections]
    else:
        pairs = LAWS[law](formula, a, b, c)
    return not any(p for x, y in pairs for _, p in piecewise(x + -1 * y).pieces)
