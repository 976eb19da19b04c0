"""SymPy expressions for the generalized tensor product, and for operators over a set."""

from functools import reduce
from typing import Any

import numpy as np
import sympy


class GeneralizedProduct(sympy.Expr):  # type: ignore[misc]
    """(A ⊗_g B)[i, j] = g(A[i], B[j]). The first argument is g, and `doit` expands explicit arrays.

    >>> a, b = sympy.symbols("a b")
    >>> g = sympy.Lambda((a, b), sympy.Max(a, b, 0))
    >>> GeneralizedProduct(g, sympy.Array([1, -2]), sympy.Array([-1, 3])).doit()
    [[1, 3], [0, 3]]
    """

    is_commutative = True  # As a factor beside scalars. Its own arguments keep their order.

    def __new__(cls, g: Any, *factors: Any) -> Any:
        return sympy.Expr.__new__(cls, g, *factors)

    def doit(self, **hints: Any) -> Any:
        g, *factors = (argument.doit(**hints) for argument in self.args)
        if not all(isinstance(factor, sympy.NDimArray) for factor in factors):
            return GeneralizedProduct(g, *factors)
        arrays = (np.array(factor.tolist(), dtype=object) for factor in factors)
        return sympy.Array(reduce(np.frompyfunc(g, 2, 1).outer, arrays).tolist())

    def _sympystr(self, printer: Any) -> str:
        return f"({' ⊗_g '.join(printer._print(factor) for factor in self.args[1:])})"

    def _latex(self, printer: Any) -> str:
        factors = r" \otimes_g ".join(_grouped(printer, factor) for factor in self.args[1:])
        return rf"\left({factors}\right)"


class Over(sympy.Expr):  # type: ignore[misc]
    """`Over(sign, body, index, window)`: the sign "g" (for ⊗_g), or a pooling's name, over a window."""

    is_commutative = True

    def _sympystr(self, printer: Any) -> str:
        sign, body, index, window = map(printer._print, self.args)
        return f"{'⊗_g' if sign == 'g' else sign}({body} for {index} in {window})"

    def _latex(self, printer: Any) -> str:
        sign, _, index, window = map(printer._print, self.args)
        symbol = r"\bigotimes^{g}" if sign == "g" else rf"\mathrm{{{self.args[0].name}}}"
        return rf"{symbol}_{{{index} \in {window}}} {_grouped(printer, self.args[1])}"


def _grouped(printer: Any, expression: Any) -> str:
    text = printer._print(expression)
    return rf"\left({text}\right)" if isinstance(expression, sympy.Sum | sympy.Add) else str(text)
