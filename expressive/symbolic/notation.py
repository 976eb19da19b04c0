"""Formulas as text and LaTeX, with the generalized tensor product and operators over a window."""

from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np
import sympy
from sympy import Expr
from sympy.printing.printer import Printer

from expressive.checker.operators.operator import Operator
from expressive.symbolic.symbols import k, size

LAYER_BY_LAYER = "layer-by-layer evaluation"  # The form of formulas that have no better name.
LONGEST_WINDOW = 4  # A longer window is not written out, but stands under a big operator.


@dataclass(frozen=True)
class Equation:
    """`left = right`, as SymPy expressions."""

    left: Expr
    right: Expr

    @cached_property
    def text(self) -> str:
        return f"{sympy.sstr(self.left)} = {sympy.sstr(self.right)}"

    @property
    def latex(self) -> str:
        return f"{sympy.latex(self.left)} = {sympy.latex(self.right)}"

    @property
    def mathml(self) -> str:
        from latex2mathml.converter import convert

        return convert(self.latex, display="block")


class Written(NamedTuple):
    """A network as formulas, with the name of their `form`. `notes` explain the symbols and any omission."""

    form: str
    formulas: list[Equation]
    notes: list[str]


class GeneralizedProduct(Expr):  # type: ignore[misc]
    """(A ⊗_g B)[i, j] = g(A[i], B[j]). The first argument is g, and `doit` expands explicit arrays.

    >>> a, b = sympy.symbols("a b")
    >>> g = sympy.Lambda((a, b), sympy.Max(a, b, 0))
    >>> GeneralizedProduct(g, sympy.Array([1, -2]), sympy.Array([-1, 3])).doit()
    [[1, 3], [0, 3]]
    """

    is_commutative = True  # As a factor beside scalars. Its own arguments keep their order.

    def doit(self, **hints: object) -> Expr:
        g, *factors = (argument.doit(**hints) for argument in self.args)
        if not all(isinstance(factor, sympy.NDimArray) for factor in factors):
            return GeneralizedProduct(g, *factors)
        arrays = (np.array(factor.tolist(), dtype=object) for factor in factors)
        return sympy.Array(reduce(np.frompyfunc(g, 2, 1).outer, arrays).tolist())

    def _sympystr(self, printer: Printer) -> str:
        return f"({' ⊗_g '.join(printer._print(factor) for factor in self.args[1:])})"

    def _latex(self, printer: Printer) -> str:
        factors = r" \otimes_g ".join(_grouped(printer, factor) for factor in self.args[1:])
        return rf"\left({factors}\right)"


class Over(Expr):  # type: ignore[misc]
    """`Over(sign, body, index, window)`: the sign "g" (for ⊗_g), or a pooling's name, over a window."""

    is_commutative = True

    def _sympystr(self, printer: Printer) -> str:
        sign, body, index, window = map(printer._print, self.args)
        return f"{'⊗_g' if sign == 'g' else sign}({body} for {index} in {window})"

    def _latex(self, printer: Printer) -> str:
        sign, _, index, window = map(printer._print, self.args)
        symbol = r"\bigotimes^{g}" if sign == "g" else rf"\mathrm{{{self.args[0].name}}}"
        return rf"{symbol}_{{{index} \in {window}}} {_grouped(printer, self.args[1])}"


def pooled_over(pooling: Operator, member: Expr, window: Expr) -> Expr:
    """The pooling of a `member` for each k in the window."""
    name = "sum" if pooling.has("additive") else pooling.law or pooling.name
    return Over(sympy.Symbol(name), member, k, window) / (size(window) if pooling.averaged else 1)


def _grouped(printer: Printer, expression: Expr) -> str:
    text = printer._print(expression)
    return rf"\left({text}\right)" if isinstance(expression, sympy.Sum | sympy.Add) else str(text)
