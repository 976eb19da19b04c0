"""Formulas as trees, and their text. Text is parsed, and never executed."""

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, reduce
from operator import add, mul
from typing import NamedTuple

from ..errors import Rejected, require

_MAX_LENGTH = 20_000  # Of a formula, in characters.

SIZE_KEYS = ("templates", "channels", "layers")  # A name may change these to formulas.

# How tightly each kind of term binds, as in Python.
_OR, _AND, _NOT, _COMPARISON, _SUM, _PRODUCT, _NEGATION, _POWER, _ATOM = range(9)


class _Sign(NamedTuple):
    text: str
    binds: int


_INFIXES = {
    "Or": _Sign(" or ", _OR),
    "And": _Sign(" and ", _AND),
    "Eq": _Sign(" == ", _COMPARISON),
    "NotEq": _Sign(" != ", _COMPARISON),
    "Lt": _Sign(" < ", _COMPARISON),
    "LtE": _Sign(" <= ", _COMPARISON),
    "Gt": _Sign(" > ", _COMPARISON),
    "GtE": _Sign(" >= ", _COMPARISON),
    "Add": _Sign(" + ", _SUM),
    "Sub": _Sign(" - ", _SUM),
    "Mult": _Sign("*", _PRODUCT),
    "Div": _Sign("/", _PRODUCT),
    "FloorDiv": _Sign("//", _PRODUCT),
    "Mod": _Sign(" % ", _PRODUCT),
    "Pow": _Sign("**", _POWER),
}
COMPARISONS = tuple(head for head, sign in _INFIXES.items() if sign.binds == _COMPARISON)
_PREFIXES = {"Not": _Sign("not ", _NOT), "USub": _Sign("-", _NEGATION), "UAdd": _Sign("+", _NEGATION)}
_FUNCTIONS = ("min", "max", "abs", "floor", "ceil", "sqrt", "log2", "comb")


@dataclass(frozen=True)
class Term:
    """An operation or a function with its arguments, or else a number or a name.

    Operations have the names that Python's `ast` gives them. Python's own signs build larger terms.
    """

    head: str | int | Fraction | float
    arguments: tuple["Term", ...] = ()

    def __add__(self, other: "Term | int") -> "Term":
        return self if other == 0 else apply("Add", self, other)

    def __sub__(self, other: "Term | int") -> "Term":
        return self if other == 0 else apply("Sub", self, other)

    def __mul__(self, other: "Term | int") -> "Term":
        if self == ONE:
            return _term(other)
        return self if _term(other) == ONE else apply("Mult", self, other)

    def __truediv__(self, other: "Term | int") -> "Term":
        return self if _term(other) == ONE else apply("Div", self, other)

    def __floordiv__(self, other: "Term | int") -> "Term":
        return self if _term(other) == ONE else apply("FloorDiv", self, other)

    def __pow__(self, other: "Term | int") -> "Term":
        return self if _term(other) == ONE else apply("Pow", self, other)

    def __le__(self, other: "Term | int") -> "Term":
        return apply("LtE", self, other)

    def __lt__(self, other: "Term | int") -> "Term":
        return apply("Lt", self, other)

    def __ge__(self, other: "Term | int") -> "Term":
        return apply("GtE", self, other)

    def equals(self, other: "Term | int") -> "Term":
        return apply("Eq", self, other)

    def unless(self, *exceptions: "Term") -> "Term":
        """The formula which says that this one is true, or else one of the exceptions is."""
        return apply("Or", *exceptions, self)

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash((self.head, self.arguments))

    def __reduce__(self) -> tuple[object, ...]:
        return Term, (self.head, self.arguments)  # Another process hashes text differently.

    @cached_property
    def names(self) -> frozenset[str]:
        if self.arguments:
            return frozenset().union(*(argument.names for argument in self.arguments))
        return frozenset([self.head] if isinstance(self.head, str) else [])

    @property
    def parts(self) -> Iterator["Term"]:
        """The term itself, and all terms within it."""
        yield self
        for argument in self.arguments:
            yield from argument.parts

    def substitute(self, values: Mapping[str, "Term"]) -> "Term":
        if self.arguments:
            return Term(self.head, tuple(argument.substitute(values) for argument in self.arguments))
        return values.get(self.head, self) if isinstance(self.head, str) else self

    def __str__(self) -> str:
        return show(self, {})


ONE = Term(1)
N, M, L = Term("N"), Term("M"), Term("L")  # The numbers of patches, of templates and of layers.


def _term(value: Term | int) -> Term:
    return value if isinstance(value, Term) else Term(value)


def apply(head: str, *arguments: Term | int) -> Term:
    return Term(head, tuple(map(_term, arguments)))


def minimum(*terms: Term) -> Term:
    distinct = tuple(dict.fromkeys(terms))
    return Term("min", distinct) if len(distinct) > 1 else distinct[0]


def product(*terms: Term) -> Term:
    return reduce(mul, terms, ONE)


def total(*terms: Term) -> Term:
    return reduce(add, terms)


def show(term: Term, spelling: Mapping[str, str], outer: int = 0) -> str:
    """The term as text, with other spellings for some functions. `outer` is how tightly its place binds."""
    head, arguments = str(term.head), term.arguments
    if not arguments:
        text = "infinite" if isinstance(term.head, float) else head
        is_negative_or_fraction = not isinstance(term.head, str) and ("-" in text or "/" in text)
        binds = _SUM if is_negative_or_fraction else _ATOM
    elif head in ("And", "Or") and len(arguments) == 1:
        return show(arguments[0], spelling, outer)
    elif head in _PREFIXES:
        sign, binds = _PREFIXES[head]
        text = sign + show(arguments[0], spelling, binds)
    elif head in _INFIXES:
        sign, binds = _INFIXES[head]
        groups_from_the_left = binds not in (_COMPARISON, _POWER)
        first = show(arguments[0], spelling, binds if groups_from_the_left else binds + 1)
        text = sign.join([first, *(show(argument, spelling, binds + 1) for argument in arguments[1:])])
    else:
        listed = ", ".join(show(argument, spelling) for argument in arguments)
        text, binds = f"{spelling.get(head, head)}({listed})", _ATOM
    return f"({text})" if binds < outer else text


def parse(text: str) -> Term:
    """The term that `str` wrote. A name with changed keys, such as best_rank(kernel=3), is one name."""
    return _read(_syntax_tree(text))


def _syntax_tree(text: str) -> ast.expr:
    require(len(text) <= _MAX_LENGTH, "a formula is too long")
    try:
        return ast.parse(text, mode="eval").body
    except (SyntaxError, ValueError, MemoryError):  # The parser raises the last on deep nesting.
        raise Rejected("this is not a formula") from None


def _read(tree: ast.expr) -> Term:
    match tree:
        case ast.Constant(value=int() as number) if type(number) is int:
            return Term(number)
        case ast.Name() | ast.Call(func=ast.Name(), args=[], keywords=[_, *_]):
            return Term(ast.unparse(tree))
        case ast.Call(func=ast.Name(id=name), args=[_, *_] as arguments, keywords=[]) if name in _FUNCTIONS:
            return apply(name, *map(_read, arguments))
        case ast.BoolOp(op=sign, values=values):
            return apply(type(sign).__name__, *map(_read, values))
        case ast.UnaryOp(op=sign, operand=operand) if type(sign).__name__ in _PREFIXES:
            return apply(type(sign).__name__, _read(operand))
        case (
            ast.BinOp(left=left, op=between, right=right)
            | ast.Compare(left=left, ops=[between], comparators=[right])
        ) if type(between).__name__ in _INFIXES:
            return apply(type(between).__name__, _read(left), _read(right))
    raise Rejected("this is not a formula")


def changed_keys(name: str) -> tuple[str, dict[str, object]]:
    """A name without its changed keys, and those keys. The value of a size is a term."""
    tree = _syntax_tree(name) if "(" in name else None
    if not isinstance(tree, ast.Call):
        return name, {}
    try:
        changes = {
            str(each.arg): _read(each.value) if each.arg in SIZE_KEYS else ast.literal_eval(each.value)
            for each in tree.keywords
        }
    except (ValueError, TypeError):
        raise Rejected("a changed key is not a constant") from None
    require(len(changes) == len(tree.keywords), "a key is changed twice")
    return ast.unparse(tree.func), changes


def name_with(name: Term, /, **changes: object) -> Term:
    """A plain name with changed keys, as `changed_keys` reads it."""
    written = (f"{key}={value if isinstance(value, Term) else repr(value)}" for key, value in changes.items())
    return parse(f"{name}({', '.join(sorted(written))})") if changes else name
