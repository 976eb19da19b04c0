"""The degrees of a polynomial in groups of variables, as an arithmetic that operators run on."""

from collections.abc import Sequence
from functools import reduce
from operator import add
from typing import NamedTuple

from ..errors import require
from ..meter import spend
from .operator import Operator


class Degrees(NamedTuple):
    """Every term has a degree from `least[g]` to `most[g]` in the variables of group g."""

    least: tuple[int, ...]
    most: tuple[int, ...]

    @classmethod
    def of_constant(cls, groups: int) -> "Degrees":
        return cls((0,) * groups, (0,) * groups)

    @classmethod
    def of_variable(cls, group: int, groups: int) -> "Degrees":
        degrees = tuple(int(other == group) for other in range(groups))
        return cls(degrees, degrees)


def of_sum(*terms: Degrees) -> Degrees:
    least, most = zip(*terms)
    return Degrees(tuple(map(min, zip(*least))), tuple(map(max, zip(*most))))


def of_product(a: Degrees, b: Degrees) -> Degrees:
    spend(len(a.most) * (1 + max(a.most, default=0).bit_length() // 1000))
    return Degrees(tuple(map(add, a.least, b.least)), tuple(map(add, a.most, b.most)))


def of_operator(operator: Operator, arguments: Sequence[Degrees]) -> Degrees:
    """A polynomial activation of one argument, or a polynomial pooling of any number."""
    constant = Degrees.of_constant(len(arguments[0].least))

    def once(*values: Degrees) -> Degrees:
        return operator.compute(values, {"add": of_sum, "mul": of_product}, lambda number: constant)

    return once(*arguments) if len(operator.variables) == 1 else reduce(once, arguments)


def activation_degrees(activation: Operator) -> tuple[int, int]:
    """Bounds on the least and the largest degree of an activation's terms."""
    require(activation.polynomial, "the activation is not a polynomial")
    [least], [most] = of_operator(activation, [Degrees.of_variable(0, groups=1)])
    return least, most
