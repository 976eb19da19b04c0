"""The parts that cover a family. With the start 2 and the period 2, the sizes from 1 on are split into

1,  2,  3,  2 + 2n,  3 + 2n        for n >= 1
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import prod
from typing import Generic, Self, TypeVar

from .family import NetworkFamily, RowPattern
from .terms import ONE, Term, apply

n = Term("n")

AnyFamily = TypeVar("AnyFamily", bound=NetworkFamily, covariant=True)
OtherFamily = TypeVar("OtherFamily", bound=NetworkFamily)


@dataclass(frozen=True)
class Members(Generic[AnyFamily]):
    """The members in which the key that grows is start + period*n, for n >= 1. If none grows, all members."""

    family: AnyFamily
    start: int = 0
    period: int = 0

    def of(self, family: OtherFamily) -> "Members[OtherFamily]":
        """The same sizes, in a family that has other keys or rows."""
        return Members(family, self.start, self.period)

    def with_rows(self, rows: RowPattern) -> Self:
        return replace(self, family=self.family.changed({"rows": rows}))

    @property
    def size(self) -> Term:
        """The value of the key that grows."""
        return Term(self.period) * n + self.start

    @property
    def first_size(self) -> int:
        """That value at n = 1."""
        return self.start + self.period

    @property
    def shape(self) -> list[Term]:
        family = self.family
        if family.grows is None:
            return [Term(side) for side in family.network.shape]
        side = Term(family.window) ** self.size if family.grows == "layers" else self.size
        return [side] * family.axes

    @property
    def patches(self) -> Term:
        return prod(self.shape, start=ONE)

    @property
    def row_patches(self) -> Term:
        family = self.family
        if family.rows == "all":
            return Term("I")
        if family.grows is None:
            return Term(family.row_count)
        height, width = [ONE, *self.shape][-2:]
        if family.halved_axis == 0:
            return height // 2 * width
        if family.halved_axis is not None:
            return height * (width // 2)
        total = Term(0)
        for down, line in enumerate(family.mask):
            for across, bit in enumerate(line):
                if bit == "1":
                    copies = _repeats(height, down, len(family.mask)) * _repeats(width, across, len(line))
                    total = apply("Add", total, copies)
        return total

    @property
    def fewest_patches(self) -> int:
        """No member has fewer. Where the layers grow, all have more."""
        return self.first_size if self.family.grows else self.family.network.size

    def __str__(self) -> str:
        if self.family.grows is None:
            return f"N = {'x'.join(map(str, self.shape))}"
        name = "L" if self.family.grows == "layers" else "N"
        return f"{name} = {self.size}, for n >= 1"


def _repeats(length: Term, offset: int, period: int) -> Term:
    """How many of 0, 1, ..., length - 1 are `offset` modulo the period."""
    return (length + (period - 1 - offset)) // period


def covering(family: NetworkFamily, start: int, period: int) -> Iterator[Members[NetworkFamily]]:
    """Each small member by itself, and then one progression for each remainder modulo the period."""
    if family.grows is None:
        yield Members(family)
        return
    for size in range(family.first, start + period):
        yield Members(family.member(size))
    for shifted_start in range(start, start + period):
        yield Members(family, shifted_start, period)
