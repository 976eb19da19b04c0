"""The letters that all formulas share, and an operator or a linear map written in them.

w is a weight and f a feature of a patch. j and k are positions, t is a tap of a kernel, alpha is a channel
that is read, and gamma one that is computed. W is a window, and tap gives the position that a tap reads.
"""

from typing import TypeAlias

import sympy
from sympy import Expr

from expressive.checker.operators.operator import Operator
from expressive.checker.operators.terms import Smooth

Index: TypeAlias = int | Expr

w, f = sympy.IndexedBase("w"), sympy.IndexedBase("f")
j, k, t, alpha, gamma = sympy.symbols("j k t alpha gamma", integer=True)
W, tap, size = sympy.symbols("W tap size", cls=sympy.Function)

_OPERATIONS = {"add": sympy.Add, "mul": sympy.Mul, "max": sympy.Max, "min": sympy.Min}


def applied(operator: Operator, *arguments: Expr) -> Expr:
    """An activation of one expression, or a pooling of two. An average is not yet divided."""
    if not isinstance(operator.term, Smooth):
        return operator.compute(arguments, _OPERATIONS, sympy.Rational)
    has_defaults = operator.name == operator.term.name
    parameters = () if has_defaults else operator.term.parameters
    return sympy.Function(operator.term.name)(*arguments, *parameters)


def weighted(row: tuple[Index, ...], below: Expr, width: int, bias: bool, taps: int | None = None) -> Expr:
    """A row of weights, times the channels alpha of what is `below`. Given `taps`, it also sums over t."""
    if taps is None:
        total = sympy.Sum(w[*row, alpha] * below, (alpha, 0, width - 1))
    else:
        total = sympy.Sum(w[*row, width * t + alpha] * below, (alpha, 0, width - 1), (t, 0, taps - 1))
    return total + w[*row, width * (taps or 1)] if bias else total
