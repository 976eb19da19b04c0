"""Continuous piecewise polynomials in a, b and c, with exact tests for zero and for sign.

Such a function is zero everywhere exactly when its polynomial is zero on each piece that has an interior.
Fourier-Motzkin elimination finds those pieces.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

from flint import arb, fmpq, fmpq_mpoly, fmpq_mpoly_ctx, fmpq_poly

from ..exact import Number
from ..meter import spend

NAMES = ("a", "b", "c")
_RING = fmpq_mpoly_ctx.get(NAMES, "lex")

Region = tuple[fmpq_mpoly, ...]  # The points where all of these affine forms are positive.


@dataclass(frozen=True, eq=False)
class Piecewise:
    """Each piece is a region, and the polynomial that the function equals there."""

    pieces: tuple[tuple[Region, fmpq_mpoly], ...]

    @classmethod
    def variable(cls, name: str) -> "Piecewise":
        return cls((((), _RING.gen(NAMES.index(name))),))

    @classmethod
    def constant(cls, number: Number) -> "Piecewise":
        return cls((((), _RING.constant(fmpq(number.numerator, number.denominator))),))

    def __add__(self, other: "Piecewise") -> "Piecewise":
        return Piecewise(tuple((region, p + q) for region, p, q in self._overlaps(other)))

    def __sub__(self, other: "Piecewise") -> "Piecewise":
        return Piecewise(tuple((region, p - q) for region, p, q in self._overlaps(other)))

    def __mul__(self, other: "Piecewise") -> "Piecewise":
        return Piecewise(tuple((region, p * q) for region, p, q in self._overlaps(other)))

    def __neg__(self) -> "Piecewise":
        return Piecewise(tuple((region, -p) for region, p in self.pieces))

    def maximum(self, other: "Piecewise") -> "Piecewise":
        """Both functions must be piecewise linear, so that the new regions have flat sides."""
        pieces: list[tuple[Region, fmpq_mpoly]] = []
        for region, p, q in self._overlaps(other):
            assert (p - q).total_degree() <= 1
            pieces += [(region, p)] if p == q else [((*region, p - q), p), ((*region, q - p), q)]
        return Piecewise(tuple(piece for piece in pieces if _has_interior(piece[0])))

    def minimum(self, other: "Piecewise") -> "Piecewise":
        return -(-self).maximum(-other)

    def equals(self, other: "Piecewise") -> bool:
        return all(p == q for _, p, q in self._overlaps(other))

    def never_decreases(self, name: str) -> bool:
        """In one variable, for a function of a and b that is one polynomial or is piecewise linear."""
        return all(_is_never_negative(p.derivative(name)) for _, p in self.pieces)

    def exponents(self) -> list[tuple[int, ...]] | None:
        """The powers of a, b and c in each monomial, or None if the function is not one polynomial."""
        first, *others = (p for _, p in self.pieces)
        if any(other != first for other in others):
            return None
        return [tuple(map(int, monomial)) for monomial in first.monoms()]

    def _overlaps(self, other: "Piecewise") -> Iterator[tuple[Region, fmpq_mpoly, fmpq_mpoly]]:
        """Each region where a piece of each holds, and their two polynomials. An empty tuple is all space."""
        for (here, p), (there, q) in product(self.pieces, other.pieces):
            spend(50 + len(p) * len(q))
            region = here + tuple(form for form in there if form not in here)
            if not (here and there) or _has_interior(region):
                yield region, p, q


def _has_interior(region: Region) -> bool:
    """Eliminate each variable, by adding each form that rises in it to each one that falls."""
    forms = list(region)
    for name in NAMES:
        slopes = [(form.derivative(name)(0, 0, 0), form) for form in forms]
        rising = [form / slope for slope, form in slopes if slope > 0]
        falling = [form / -slope for slope, form in slopes if slope < 0]
        spend(50 * (len(forms) + len(rising) * len(falling)))
        forms = [form for slope, form in slopes if slope == 0]
        forms += [up + down for up, down in product(rising, falling)]
    return all(form(0, 0, 0) > 0 for form in forms)


def _is_never_negative(polynomial: fmpq_mpoly) -> bool:
    """For a polynomial in a and b, by trying one point of each open cell on which its sign is constant.

    The real roots in a move continuously with b, and neither meet nor vanish, except where the leading
    coefficient in a or the discriminant is zero. Repeated factors are dropped first, so that happens for only
    finitely many b.
    """
    if polynomial.is_constant():
        return bool(polynomial(0, 0, 0) >= 0)
    spend(1000 * len(polynomial) ** 2)
    distinct = _RING.constant(1)
    for factor, _ in polynomial.factor_squarefree()[1]:
        distinct *= factor
    # The resultant of a polynomial and its derivative is the leading coefficient times the discriminant.
    slope = distinct.derivative("a")
    critical = distinct if slope.is_zero() else distinct.resultant(slope, "a")
    return all(
        polynomial(a, b, 0) >= 0
        for b in _points_between_roots(critical, "b")
        for a in _points_between_roots(distinct.subs({"b": b}), "a")
    )


def _points_between_roots(polynomial: fmpq_mpoly, name: str) -> list[fmpq]:
    """A rational number in each interval between the real roots of a polynomial in one variable."""
    axis = NAMES.index(name)
    coefficients = {int(monomial[axis]): value for monomial, value in polynomial.terms()}
    univariate = fmpq_poly([coefficients.get(k, 0) for k in range(max(coefficients) + 1)])
    # FLINT isolates the roots in disjoint balls, and gives a real root an imaginary part of exactly 0.
    roots = [root.real for root, _ in univariate.numer().complex_roots() if root.imag.is_zero()]
    balls = sorted((_exact(root.mid()), _exact(root.rad())) for root in roots)
    if not balls:
        return [fmpq(0)]
    lows, highs = zip(*[(middle - radius, middle + radius) for middle, radius in balls])
    return [lows[0] - 1, *((high + low) / 2 for high, low in zip(highs, lows[1:])), highs[-1] + 1]


def _exact(point: arb) -> fmpq:
    mantissa, exponent = point.man_exp()
    return fmpq(mantissa) * fmpq(2) ** int(exponent)
