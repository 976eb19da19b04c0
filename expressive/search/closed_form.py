"""A bound with its sizes as symbols, and the conditions under which it is true."""

import operator
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from expressive.checker.sizes.polynomials import Unsupported, normal
from expressive.checker.sizes.terms import ONE, Term, apply, minimum, show

if TYPE_CHECKING:  # SymPy takes half a second to load.
    from sympy import Basic

_SYMPY_NAMES = {"min": "Min", "max": "Max", "ceil": "ceiling", "comb": "binomial"}
_SIGNS: dict[object, Callable[..., "Basic"]] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mult": operator.mul,
    "Div": operator.truediv,
    "FloorDiv": operator.floordiv,
    "Mod": operator.mod,
    "Pow": operator.pow,
    "USub": operator.neg,
    "Lt": operator.lt,
    "LtE": operator.le,
    "GtE": operator.ge,
}


@dataclass(frozen=True)
class ClosedForm:
    """`value` is in N, M, L, one width r, the widths r0, r1, ..., and their least, rmin.

    It is a tree of operations, so that printing it does not load SymPy.
    """

    value: Term
    conditions: tuple[Term, ...] = ()

    def then(self, function: Callable[[Term], Term], *conditions: Term) -> "ClosedForm":
        return ClosedForm(function(self.value), self.conditions + conditions)


# A closed form costs a pass over the tree, and most bounds are never printed, so it is made when asked for.
Formula = Callable[[], ClosedForm | None]


def rewritten(term: Term, rewrite: Callable[[Term], Term] = lambda part: normal(part).term) -> Term:
    """The term with each largest part that speaks only of the patches or layers rewritten, or simplified."""
    if term.names <= {"n", "N", "L"}:
        with suppress(Unsupported):
            return rewrite(term)
    arguments = [rewritten(argument, rewrite) for argument in term.arguments]
    if term.head == "Pow":
        return ONE if arguments[1] == Term(0) else arguments[0] ** arguments[1]
    if term.head == "comb" and arguments[0] in (arguments[1], apply("Add", arguments[1], 0)):
        return ONE
    if term.head == "Mult":
        return arguments[0] * arguments[1]
    return minimum(*arguments) if term.head == "min" else Term(term.head, tuple(arguments))


def sympy_text(term: Term) -> str:
    """Text that SymPy reads, once N is declared a symbol."""
    if term.head == "Eq":
        return f"Eq({', '.join(map(sympy_text, term.arguments))})"
    return show(term, _SYMPY_NAMES)


def to_latex(expression: "Basic") -> str:
    import sympy

    names = {"rmin": r"r_{\min}", "rmax": r"r_{\max}", "rlast": "r_{L-1}"}
    return str(sympy.latex(expression, symbol_names={sympy.Symbol(name): names[name] for name in names}))


def to_sympy(term: Term) -> "Basic":
    import sympy

    if not term.arguments:
        return sympy.Symbol(term.head) if isinstance(term.head, str) else sympy.Rational(term.head)
    arguments = list(map(to_sympy, term.arguments))
    if term.head == "Pow" and not term.names:
        return sympy.Pow(*arguments, evaluate=bool(arguments[1] <= 64))  # Longer numbers stay as powers.
    if term.head in _SIGNS:
        return _SIGNS[term.head](*arguments)
    # SymPy takes milliseconds to compare the arguments of a minimum, only to leave them as they are.
    function = getattr(sympy, _SYMPY_NAMES.get(str(term.head), str(term.head)))
    return function(*arguments, evaluate=term.head not in ("min", "max"))
