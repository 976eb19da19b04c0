"""The numbers that an activation never gives. See proofs/relation.md."""

from itertools import pairwise

from flint import fmpq, fmpq_poly

from ..exact import Number
from ..meter import spend
from .laws import applied
from .operator import Operator
from .piecewise import Piecewise, Region
from .terms import Smooth

# Every value of these lies strictly between the two ends. None is no end.
_SMOOTH_ENDS: dict[str, tuple[Number, Number | None]] = {
    "sigmoid": (0, 1),
    "tanh": (-1, 1),
    "softplus": (0, None),
    "gelu": (-1, None),
    "gelu_tanh": (-1, None),
    "silu": (-1, None),
}


def misses_some_number(activation: Operator) -> bool:
    """Whether it is seen to be bounded above or below."""
    if isinstance(activation.term, Smooth):
        return activation.term.name in (*_SMOOTH_ENDS, "elu")
    return {_limit(activation, end) for end in (-1, 1)} != {-1, 1}


def misses(activation: Operator, number: Number) -> bool:
    """Whether it is seen never to give this number."""
    term = activation.term
    if isinstance(term, Smooth):
        if term.name == "elu":
            return number < -term.parameters[0]
        if term.name not in _SMOOTH_ENDS:
            return False
        low, high = _SMOOTH_ENDS[term.name]
        return number <= low or (high is not None and number >= high)
    value = fmpq(number.numerator, number.denominator)
    return not any(_has_root(region, polynomial - value) for region, polynomial in _pieces(activation))


def _pieces(activation: Operator) -> list[tuple[Region, fmpq_poly]]:
    """Each is an interval, and either the only piece or an affine one."""
    function = applied(activation.term, activation.variables, Piecewise.variable("a"))
    pieces = []
    for region, polynomial in function.pieces:
        coefficients = {int(monomial[0]): value for monomial, value in polynomial.terms()}
        degree = max(coefficients, default=0)
        pieces.append((region, fmpq_poly([coefficients.get(power, 0) for power in range(degree + 1)])))
    return pieces


def _limit(activation: Operator, end: int) -> int:
    """As z tends to `end` times infinity: 1 if it rises without bound, -1 if it falls so, and else 0."""
    for region, polynomial in _pieces(activation):
        reaches_end = all(end * form.derivative("a")(0, 0, 0) >= 0 for form in region)
        if reaches_end and polynomial.degree() > 0:
            return _sign_at(polynomial, end)
    return 0


def _sign_at(polynomial: fmpq_poly, end: int) -> int:
    """The sign of a polynomial other than 0, as z tends to `end` times infinity."""
    leading = polynomial[polynomial.degree()] * end ** polynomial.degree()
    return 1 if leading > 0 else -1


def _has_root(region: Region, polynomial: fmpq_poly) -> bool:
    """In the interval or at one of its ends."""
    if polynomial.degree() < 1:
        return bool(polynomial == 0)
    if polynomial.degree() == 1:
        return all(form(-polynomial[0] / polynomial[1], 0, 0) >= 0 for form in region)
    return _count_real_roots(polynomial) > 0


def _count_real_roots(polynomial: fmpq_poly) -> int:
    """By Sturm's theorem. To isolate the roots instead takes minutes if they lie very close together."""
    spend(polynomial.degree() ** 3 * polynomial.numer().height_bits())
    chain = [polynomial, polynomial.derivative()]
    while (remainder := chain[-2] % chain[-1]) != 0:
        chain.append(-remainder)

    def sign_changes(end: int) -> int:
        return sum(_sign_at(one, end) != _sign_at(other, end) for one, other in pairwise(chain))

    return sign_changes(-1) - sign_changes(1)
