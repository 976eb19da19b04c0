"""Polynomial and piecewise-linear expressions, read from a whitelisted syntax tree."""

import ast
import operator
import re
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from typing import TypeVar

from ..errors import ExpressiveError, quoted
from ..exact import Number, read_decimal, simplest

Value = TypeVar("Value")


@dataclass(frozen=True)
class Smooth:
    """A named function of z with irrational values. It is always a whole term."""

    name: str
    parameters: tuple[Number, ...] = ()


# A number, a variable's name, a smooth function, or ("add" | "mul" | "max" | "min", left, right).
Term = Number | str | Smooth | tuple[str, "Term", "Term"]

MAX_LENGTH = 200
MAX_DEGREE = 8
MAX_OPERATIONS = 200
MAX_CORNERS = 6

ON_NUMBERS: dict[str, Callable[[Number, Number], Number]] = {
    "add": operator.add,
    "mul": operator.mul,
    "max": max,
    "min": min,
}


def compute(
    term: Term,
    variables: Mapping[str, Value],
    operations: Mapping[str, Callable[..., Value]],
    constant: Callable[[Number], Value],
) -> Value:
    """The value of a term in any arithmetic, which has these `operations` and makes each `constant`."""
    if isinstance(term, str):
        return variables[term]
    if isinstance(term, tuple):
        name, left, right = term
        first = compute(left, variables, operations, constant)
        return operations[name](first, compute(right, variables, operations, constant))
    if not isinstance(term, Smooth):
        return constant(term)
    if term.name not in operations:
        raise ExpressiveError(
            f"{term.name} has irrational values, and this needs exact ones. "
            "Ask for the rank without weights, or for the spectrum, which is in floating point."
        )
    return operations[term.name](variables["z"], *term.parameters)


def degree(term: Term) -> int:
    """An upper bound on the degree of each piece. A smooth function counts as 1, by its growth."""
    if not isinstance(term, tuple):
        return int(isinstance(term, str | Smooth))
    name, left, right = term
    return degree(left) + degree(right) if name == "mul" else max(degree(left), degree(right))


def is_polynomial(term: Term) -> bool:
    """Whether the term is written with sums and products alone, so that it has a value modulo a prime."""
    return not isinstance(term, Smooth) and _count(term, ("max", "min")) == 0


def parse(text: str, variables: tuple[str, ...]) -> Term:
    """Read `+ - * / **`, `max`, `min`, `abs` and `relu` over the variables. Nothing is ever executed."""
    if len(text) > MAX_LENGTH or not text.isascii():
        raise ExpressiveError(f"an operator is written in at most {MAX_LENGTH} ASCII characters.")
    if "#" in text:
        raise ExpressiveError(f"{quoted(text)} has a comment. Remove the # and what follows it.")
    source = " ".join(text.split()).replace("^", "**")
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source, mode="eval")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise ExpressiveError(
            f"cannot read {quoted(text)}. Write it like max(z, z/10) or a + b + a*b."
        ) from None
    term = _read(tree.body, source, variables)
    corners = _count(term, ("max", "min"))
    if corners and degree(term) > 1:
        raise ExpressiveError(f"{quoted(text)} is neither a polynomial nor piecewise linear.")
    if corners > MAX_CORNERS or degree(term) > MAX_DEGREE:
        raise ExpressiveError(f"an operator has at most {MAX_CORNERS} max or min, and degree {MAX_DEGREE}.")
    return term


def _read(node: ast.expr, source: str, variables: tuple[str, ...]) -> Term:
    def read(child: ast.expr) -> Term:
        return _read(child, source, variables)

    piece = source[node.col_offset : node.end_col_offset]
    match node:
        case ast.Constant(value=int() | float()) if re.fullmatch(r"[\d._]+([eE][-+]?[\d_]+)?", piece):
            return read_decimal(piece)
        case ast.Name(id=name) if name in variables:
            return name
        case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
            return _join("mul", -1 if isinstance(sign, ast.USub) else 1, read(operand))
        case ast.BinOp(op=ast.Add() | ast.Mult() as sign, left=left, right=right):
            return _join("add" if isinstance(sign, ast.Add) else "mul", read(left), read(right))
        case ast.BinOp(op=ast.Sub(), left=left, right=right):
            return _join("add", read(left), _join("mul", -1, read(right)))
        case ast.BinOp(op=ast.Div(), left=left, right=right):
            divisor = read(right)
            if isinstance(divisor, int | Fraction) and divisor != 0:
                return _join("mul", simplest(1 / Fraction(divisor)), read(left))
        case ast.BinOp(op=ast.Pow(), left=left, right=right):
            exponent = read(right)
            if isinstance(exponent, int) and 1 <= exponent <= MAX_DEGREE:
                return reduce(lambda a, b: _join("mul", a, b), [read(left)] * exponent)
        case ast.Call(func=ast.Name(id="max" | "min" as name), args=[_, _, *_] as arguments, keywords=[]):
            return reduce(lambda a, b: _join(name, a, b), map(read, arguments))
        case ast.Call(func=ast.Name(id="abs" | "relu" as name), args=[argument], keywords=[]):
            inner = read(argument)
            return _join("max", inner, _join("mul", -1, inner) if name == "abs" else 0)
    raise ExpressiveError(
        f"{quoted(piece)} is not exact arithmetic. An operator is a polynomial or piecewise linear: "
        f"numbers, {' and '.join(variables)}, + - *, division by a number, small powers, max, min and abs."
    )


def _join(name: str, left: Term, right: Term) -> Term:
    """One operation on two terms. On two numbers it is carried out at once."""
    if isinstance(left, int | Fraction) and isinstance(right, int | Fraction):
        number = simplest(ON_NUMBERS[name](left, right))
        if max(abs(number.numerator), number.denominator) < 10**MAX_LENGTH:
            return number
    elif _count((name, left, right), tuple(ON_NUMBERS)) <= MAX_OPERATIONS:
        return (name, left, right)
    raise ExpressiveError("the operator is too large once its powers are multiplied out.")


def _count(term: Term, names: tuple[str, ...]) -> int:
    """How often the term uses these operations."""
    if not isinstance(term, tuple):
        return 0
    name, left, right = term
    return int(name in names) + _count(left, names) + _count(right, names)
