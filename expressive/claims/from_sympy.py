"""A SymPy formula as the text of a claim, which the parser then reads like any other."""

import sympy
from sympy.printing.precedence import PRECEDENCE
from sympy.printing.str import StrPrinter

from expressive.errors import ExpressiveError

_FUNCTION_NAMES = {"Min": "min", "Max": "max", "Abs": "abs", "ceiling": "ceil", "binomial": "comb"}


def claim_text(formula: sympy.Basic) -> str:
    """The formula in the claim language.

    >>> rank, N = sympy.symbols("rank N")
    >>> claim_text(sympy.Eq(sympy.log(rank, 2), sympy.ceiling(N / 2)))
    'log2(rank) == ceil(N/2)'
    """
    if formula.has(sympy.I):
        raise ExpressiveError('sympy.I is the imaginary unit. For the row patches, use sympy.Symbol("I").')
    return str(_Printer().doprint(_with_binary_logarithms(formula)))


def _with_binary_logarithms(formula: sympy.Basic) -> sympy.Basic:
    """SymPy holds log(x, 2) as log(x)/log(2). Once each log(x) is log2(x)*log(2), the log(2) cancels."""
    log2, log_of_two = sympy.Function("log2"), sympy.Dummy()
    binary = formula.replace(sympy.log, lambda x: log_of_two if x == 2 else log2(x) * log_of_two)
    if binary.has(log_of_two):
        raise ExpressiveError("a claim has no natural logarithm. Write sympy.log(x, 2).")
    return binary


class _Printer(StrPrinter):  # type: ignore[misc]
    """SymPy calls the method that is named after a part's class."""

    def _print_Relational(self, relation: sympy.Basic) -> str:
        return self._joined(f" {relation.rel_op} ", relation.args, PRECEDENCE["Relational"])

    def _print_And(self, formula: sympy.Basic) -> str:
        return self._joined(" and ", formula.args, PRECEDENCE["And"])

    def _print_Or(self, formula: sympy.Basic) -> str:
        return self._joined(" or ", formula.args, PRECEDENCE["And"])

    def _print_Not(self, formula: sympy.Basic) -> str:
        return f"(not ({self._print(formula.args[0])}))"

    def _print_Mod(self, remainder: sympy.Basic) -> str:
        return f"({self._joined(' % ', remainder.args, PRECEDENCE['Mul'])})"

    def _print_Infinity(self, infinity: sympy.Basic) -> str:
        return "infinite"

    def _print_NegativeInfinity(self, infinity: sympy.Basic) -> str:
        return "(-infinite)"

    def _print_Function(self, call: sympy.Basic) -> str:
        name = type(call).__name__
        return f"{_FUNCTION_NAMES.get(name, name)}({self.stringify(call.args, ', ')})"

    # Min and Max are lattice operations. SymPy would print Xor as ^, which is a power in a claim.
    _print_LatticeOp = _print_Xor = _print_Function

    def _joined(self, sign: str, parts: tuple[sympy.Basic, ...], level: int) -> str:
        """The parts with the sign between them, each in brackets unless it binds tighter than `level`."""
        return sign.join(self.parenthesize(part, level) for part in parts)
