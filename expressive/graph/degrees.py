"""Degrees of a polynomial network, and the number of monomials that have them."""

from collections.abc import Sequence
from functools import reduce
from math import comb
from operator import add
from typing import NamedTuple

from expressive.inputs.expression import compute
from expressive.inputs.operators import Operator


class Degrees(NamedTuple):
    """Every term has a degree from `least[g]` to `most[g]` in the variables of group g."""

    least: tuple[int, ...]
    most: tuple[int, ...]

    @classmethod
    def of_variable(cls, group: int | None, groups: int) -> "Degrees":
        """A variable of one group or, with None, a constant."""
        degrees = tuple(int(other == group) for other in range(groups))
        return cls(degrees, degrees)


def of_sum(terms: Sequence[Degrees]) -> Degrees:
    least, most = zip(*terms)
    return Degrees(tuple(map(min, zip(*least))), tuple(map(max, zip(*most))))


def applied(operator: Operator, arguments: Sequence[Degrees]) -> Degrees:
    """An activation of one argument, or a pooling of several."""
    constant = Degrees.of_variable(None, len(arguments[0].least))

    def once(**values: Degrees) -> Degrees:
        return compute(operator.term, values, _OPERATIONS, lambda number: constant)

    return once(z=arguments[0]) if len(arguments) == 1 else reduce(lambda a, b: once(a=a, b=b), arguments)


def activation_degrees(activation: Operator) -> tuple[int, int]:
    """Bounds on the degrees of a polynomial activation's terms."""
    [least], [most] = applied(activation, [Degrees.of_variable(0, 1)])
    return least, most


def monomials(variables: int, least: int, most: int) -> int:
    """How many monomials have a degree from `least` to `most`.

    >>> monomials(3, 2, 2), monomials(3, 0, 2)
    (6, 10)
    """
    return comb(variables + most, most) - (comb(variables + least - 1, least - 1) if least else 0)


def _of_product(a: Degrees, b: Degrees) -> Degrees:
    return Degrees(tuple(map(add, a.least, b.least)), tuple(map(add, a.most, b.most)))


_OPERATIONS = {"add": lambda a, b: of_sum([a, b]), "mul": _of_product}
