"""Degrees of a polynomial in groups of variables."""

from dataclasses import dataclass
from operator import add
from typing import Any

from .formulas import Formula
from .meter import spend
from .reader import require


@dataclass(frozen=True)
class Degrees:
    """Every term has a degree from `least[g]` to `most[g]` in group g. A plain number has no variables."""

    least: tuple[int, ...]
    most: tuple[int, ...]

    def __add__(self, other: Any) -> "Degrees":
        if not isinstance(other, Degrees):
            return Degrees((0,) * len(self.least), self.most)
        return Degrees(tuple(map(min, self.least, other.least)), tuple(map(max, self.most, other.most)))

    def __mul__(self, other: Any) -> "Degrees":
        if not isinstance(other, Degrees):
            return self
        spend(len(self.most) * (1 + max(self.most).bit_length() // 1000))
        return Degrees(tuple(map(add, self.least, other.least)), tuple(map(add, self.most, other.most)))

    __radd__, __rmul__ = __add__, __mul__


def activation_degrees(activation: Formula) -> tuple[int, int]:
    require(activation.polynomial, "the activation is not a polynomial")
    found = activation(Degrees((1,), (1,)))
    return (found.least[0], found.most[0]) if isinstance(found, Degrees) else (0, 0)
